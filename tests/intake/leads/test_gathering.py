import pytest

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.intake.leads import gathering, joining
from memgate.intake.leads.models import Gathered, Lead, Sighting
from memgate.memory.models import Memory
from memgate.trajectories.models import Step
from tests.support.callers import body
from tests.support.writing import ASKED, cards, claim, corrected, send
from tests.trajectories.logs import ClaudeLog


def leads(caller, **query):
    return {lead["text"]: lead["sessions"] for lead in body(caller.get("/leads", **query))["items"]}


def failing(session, error):
    return ClaudeLog(session).say("Go on").run("make seed", error, failed=True)


def test_a_raw_correction_waits_outside_the_queue(agent, reviewer, run_jobs):
    result = send(agent, run_jobs, corrected())
    assert (result["candidates"], reviewer.proposals()) == ([], [])
    assert leads(reviewer) == {ASKED: 1} and len(result["leads"]) == 1


def test_what_people_keep_asking_for_is_one_lead_across_sessions(agent, run_jobs):
    send(
        agent,
        run_jobs,
        corrected(),
        corrected("two", "why are we not using the retry helper for the upload?"),
    )
    send(agent, run_jobs, corrected("three", "no, invoices are numbered by the ledger"))
    assert sorted(sessions for text, sessions in leads(agent).items() if "Store" not in text) == [1, 2]


@pytest.mark.parametrize("at_once", [1, 200])
def test_a_turn_joins_the_lead_that_an_earlier_one_of_its_run_began(agent, run_jobs, monkeypatch, at_once):
    monkeypatch.setattr(joining, "_AT_ONCE", at_once)
    log = corrected()
    for said in (
        "no, invoices are numbered by the ledger",
        "why are we not using the retry helper for the upload?",
    ):
        log.run("python scripts/upload.py").say(said).reply("You're right.")
    send(agent, run_jobs, log)
    turns = Sighting.objects.exclude(step__text__startswith="Store").order_by("step__number")
    first, other, again = turns.values_list("lead", flat=True)
    assert first == again != other


def test_a_failure_is_a_lead_once_it_recurs(agent, run_jobs):
    send(agent, run_jobs, failing("one", "error: table orders_17 is locked"))
    assert leads(agent) == {}
    send(agent, run_jobs, failing("two", "error: table orders_93 is locked"))
    assert list(leads(agent).values()) == [2]


def test_a_fork_and_a_second_import_add_nothing(agent, run_jobs):
    log = corrected()
    send(agent, run_jobs, log)
    before = Sighting.objects.count()
    send(agent, run_jobs, log)
    log.records = [record | {"sessionId": "fork"} for record in log.records]
    send(agent, run_jobs, log)
    assert Sighting.objects.count() == before and leads(agent) == {ASKED: 1}


def test_a_run_that_grows_gives_its_lead_the_later_words(agent, run_jobs):
    log = corrected()
    send(agent, run_jobs, log)
    send(agent, run_jobs, log.say("scratch that, uploads are fine"))
    assert "person, later: scratch that" in claim(agent)["prompt"]


def test_an_agent_sees_only_its_owners_part_of_a_lead(agent, other_agent, reviewer, run_jobs):
    send(agent, run_jobs, corrected())
    send(other_agent, run_jobs, corrected("two", f"{ASKED} canary"))
    assert leads(agent) == {ASKED: 1} and 2 in leads(reviewer).values()
    assert "canary" not in claim(agent)["prompt"] and claim(agent) is None


def test_a_lint_rule_is_queued_when_it_recurs_as_one_card_with_every_session(agent, reviewer, run_jobs):
    def linted(session, name, fixed=True):
        error = f"{name}.go:9:2: Error return value of `{name}` is not checked (errcheck)"
        log = ClaudeLog(session).say("Go on").run("make lint", error, failed=True)
        return log.run("sed -i s/a/b/ a.go").run("make lint") if fixed else log

    assert send(agent, run_jobs, linted("one", "close"))["candidates"] == []
    send(agent, run_jobs, linted("two", "flush"), linted("three", "sync"), linted("four", "seek", False))
    [card] = cards(reviewer)
    assert len({item["trajectory"] for item in card["evidence"]}) == Memory.objects.get().occurrences == 4


def test_runs_from_before_there_were_leads_get_theirs(agent, project, run_jobs):
    send(agent, run_jobs, corrected())
    Lead.objects.all().delete()
    Gathered.objects.all().delete()
    jobs.enqueue(Actor.system(project), gathering.catch_up)
    run_jobs()
    assert leads(agent) == {ASKED: 1}


def test_erasing_a_run_leaves_nothing_of_it_in_leads_or_prompts(agent, admin, run_jobs):
    [run] = send(agent, run_jobs, corrected())["trajectories"]
    assert body(agent.post("/assignments/plans"))["assignments"] == 1
    body(admin.post(f"/trajectories/{run['id']}/erase"))
    assert (leads(admin), claim(agent), Sighting.objects.count()) == ({}, None, 0)


def test_cited_only_keeps_a_clear_correction_and_nothing_around_it(agent, run_jobs):
    send(agent, run_jobs, corrected(), cited_only=True)
    assert list(Step.objects.exclude(text="").values_list("text", flat=True)) == [ASKED]
    assert leads(agent) == {ASKED: 1} and "bucket" not in claim(agent)["prompt"]


def test_a_turn_that_was_rewound_gives_neither_lesson_nor_lead(agent, run_jobs):
    log = ClaudeLog().say("Add an export").reply("In which format?")
    log.say("Always use XML for exports").reply("You're right, I will.")
    log.say("Always use CSV for exports", parentUuid=log.records[1]["uuid"]).reply("Done.").link()
    send(agent, run_jobs, log)
    assert [memory.text for memory in Memory.objects.all()] == ["Always use CSV for exports."]
    assert list(leads(agent)) == ["Always use CSV for exports"]
