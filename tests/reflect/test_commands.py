"""`memgate reflect` against a real server, with scripted answers."""

import itertools
import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.agents.machine import Machine
from tests.support.server import Server, eventually

WRITER = [sys.executable, str(Path(__file__).with_name("scripted_writer.py"))]
PEOPLE = ("ada", "bo", "cy", "di")  # each person's history gets an assignment of its own
CORRECTIONS = iter(
    f"No, don't {correction}."
    for correction in (
        "edit the lock file by hand, because the resolver overwrites it",
        "mock the database in tests, since a mock hid a broken migration",
        "round prices before adding tax, as the invoices then differ by a cent",
        "log email addresses, because the logs go to an outside company",
        "squash a branch that somebody has already reviewed",
        "translate the error codes, since the mobile app matches on them",
        "resize photographs during a request, because the worker does that",
        "add a colour that is missing from the design palette",
        "cache the stock level, as the warehouse changes it every minute",
        "schedule the backup at midnight, when the payroll runs",
        "put passwords in the deployment chart, because it is public",
        "rename a column in one release, since old servers still read it",
        "send the newsletter from the web process, because the mail server is slow",
        "store dates as text, since the reports sort by them",
    )
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("reflect")).migrated() as running:
        yield running


class Team:
    def __init__(self, server):
        self.tokens = {name: server.add_token(name, "agent") for name in PEOPLE}
        self.reviewer_token = server.add_token("lin", "reviewer")
        self.server, self.reviewer = server, server.api(self.reviewer_token)
        self._sessions = itertools.count()

    def give_everyone_an_assignment(self):
        for agent in map(self.server.api, self.tokens.values()):
            listed = agent.get("/assignments", params={"kind": "lessons"}).json()["items"]
            if all(each["status"] == "answered" for each in listed):
                self._import(agent, next(CORRECTIONS))

    def _import(self, agent, correction):
        turns = ["Tidy the shop.", "I changed three files.", correction, "You are right. I undid it."]
        roles = itertools.cycle(["user", "assistant"])
        messages = [{"role": next(roles), "content": turn} for turn in turns]
        run = json.dumps({"session_id": f"s{next(self._sessions)}", "messages": messages})
        job = agent.post("/imports", files={"file": ("run.json", run)}).json()["job"]
        eventually(lambda: agent.get(f"/jobs/{job}").json()["state"] == "done", 90)

    def pass_over_other_kinds(self):
        """Earlier tests' cards may bring them, and a script counts on the kind that it gets."""
        for claimed in self.reviewer.post("/assignments/claims", json={"limit": 100}).json()["items"]:
            path = f"/assignments/{claimed['id']}"
            if claimed["kind"] != "lessons":
                nothing = {name: [] for name in claimed["schema"]["required"]}
                self.reviewer.post(f"{path}/answer", json={"answer": nothing}).raise_for_status()
            else:
                self.reviewer.post(f"{path}/release").raise_for_status()

    def count(self, status):
        listed = self.reviewer.get("/assignments", params={"kind": "lessons", "limit": 100}).json()["items"]
        return sum(each["status"] == status for each in listed)

    def cards(self):
        pending = self.reviewer.get("/proposals", params={"status": "pending", "limit": 100}).json()["items"]
        return [card["title"] for card in pending if card["title"].startswith("In this repository")]


@pytest.fixture(scope="module")
def team(server):
    return Team(server)


@pytest.fixture
def machine(tmp_path, server, team):
    """A reviewer's, with four assignments waiting."""
    team.give_everyone_an_assignment()
    team.pass_over_other_kinds()
    machine = Machine(tmp_path)
    machine.env |= {"MEMGATE_URL": server.url, "MEMGATE_TOKEN": team.reviewer_token}
    return machine


class Writer:
    def __init__(self, machine, *script):
        self.log = machine.home / f"{'-'.join(script)}.jsonl"
        self.command = [*WRITER, str(self.log), *script]
        self.arguments = ("reflect", "--with", shlex.join(self.command))

    @property
    def calls(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [json.loads(line) for line in lines]


def test_an_agent_with_a_shell_is_led_through_an_assignment(machine, team):
    machine.env["MEMGATE_TOKEN"] = team.tokens["ada"]
    overview = machine.run("reflect").stdout
    assert "Waiting: 1 assignment, about" in overview and "memgate reflect next" in overview

    assignment = machine.run("reflect", "next").stdout
    id = assignment.split()[1]
    assert f"memgate reflect answer {id}" in assignment
    assert "Leased: 1" in machine.run("reflect", "next").stdout

    for bad, cause in [("", "empty"), ('{"lessons": [', "not JSON"), ('{"lessons": 7}', "does not fit")]:
        refused = machine.run("reflect", "answer", id, input=bad, check=False)
        assert (
            refused.returncode == 1 and cause in refused.stderr and "send all of it again" in refused.stderr
        )

    answer = subprocess.check_output(Writer(machine, "answer").command, input=assignment, text=True)
    said = machine.run("reflect", "answer", id, input=f"\ufeff{answer}").stdout
    assert "1 kept, 1 dropped" in said and "quote is not in line" in said
    [card] = team.cards()
    assert "lock file" in card
    again = machine.run("reflect", "answer", id, input=answer, check=False)
    assert again.returncode == 1 and "finished" in again.stderr


def test_what_is_left_after_one_kind_counts_only_that_kind(machine, team):
    assignment = machine.run("reflect", "next", "--kind", "lessons").stdout
    command = re.search(r"^memgate (reflect answer .+) <<", assignment, re.MULTILINE)[1].split()
    said = machine.run(*command, input='{"lessons": []}').stdout
    assert "3 more to do. Run `memgate reflect next --kind lessons`." in said

    id = machine.run("reflect", "next").stdout.split()[1]
    said = machine.run("reflect", "answer", id, "--kind", "rules", input='{"lessons": []}').stdout
    assert "No assignment of kind rules waits. Of other kinds, 2 waiting." in said


def test_an_assignment_is_taken_and_given_back_as_json(machine, team):
    claimed = json.loads(machine.run("reflect", "next", "--json").stdout)
    assert set(claimed) == {"id", "kind", "prompt", "schema"} and team.count("leased") == 1
    machine.run("reflect", "release", claimed["id"])
    assert team.count("waiting") == 4


def test_the_cost_comes_first_and_a_no_starts_nothing(machine, team):
    writer = Writer(machine, "answer")
    shown = machine.at_a_terminal(*writer.arguments, typing="n\n", env={})
    assert shown.index("tokens of prompt") < shown.index("Start?")
    assert not writer.calls and team.count("waiting") == 4


def test_a_program_that_keeps_failing_is_stopped_and_loses_nothing(machine, team):
    writer = Writer(machine, "crash", "nonsense", "misfit", "nonsense")
    done = machine.run(*writer.arguments, "--json", check=False)
    report = json.loads(done.stdout)
    crash, misfit, nonsense = (result["error"] for result in report["results"])
    assert "out of memory" in crash and "does not fit the schema" in misfit and "no JSON" in nonsense
    assert done.returncode == 1 and report["stopped"]["cause"] == "failing"
    assert team.count("waiting") == 4


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_the_program_and_gives_the_lease_back(machine, team, how):
    writer = Writer(machine, "hang")
    with machine.spawn(*writer.arguments) as running:
        try:
            [call] = eventually(lambda: writer.calls, 60)
            assert team.count("leased") == 1
        finally:
            running.send_signal(how)
        _, errors = running.communicate(timeout=60)
    assert running.returncode == 130 and "Interrupted." in errors and "Traceback" not in errors
    assert team.count("waiting") == 4 and not psutil.pid_exists(call["pid"])


def test_a_run_stops_at_a_rate_limit_and_the_next_carries_on(machine, team):
    before, limited = len(team.cards()), Writer(machine, "misfit", "answer", "limit")
    stopped = machine.run(*limited.arguments, check=False)
    assert stopped.returncode == 75 and "rate limit" in stopped.stderr and "[2/" in stopped.stderr
    assert "1 assignment answered: 1 kept, 1 dropped" in stopped.stdout and team.count("waiting") == 3
    first, second, _ = limited.calls
    assert "does not fit the schema" in second["prompt"].removeprefix(first["prompt"])
    assert not first["files"]
    assert [name for name in first["env"] if name.startswith("MEMGATE_")] == ["MEMGATE_NO_SESSION"]

    writer = Writer(machine, "answer")
    machine.run(*writer.arguments, "--limit", "1")
    assert len(writer.calls) == 1
    machine.run(*writer.arguments)
    assert len(team.cards()) == before + 4

    calls = len(writer.calls)
    assert "No assignment waits" in machine.run(*writer.arguments).stdout and len(writer.calls) == calls
