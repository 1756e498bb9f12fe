"""What becomes of a memory file's lines on the server, and when the file changes."""

import pytest
from click.testing import CliRunner
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from memgate.cli.importing import import_
from memgate.core import jobs
from memgate.core.audit import digest_of
from memgate.intake.memoryfiles import FileLesson
from memgate.intake.report import Report
from memgate.intake.submitting import Submitter
from memgate.memory.models import Memory
from tests.memory.test_citations import Repository
from tests.support.callers import Caller
from tests.support.files import bullets, sender

TWO = "Always get two approvals before merging a pull request."
CARDS = "Never log card numbers."
TASK = "merge this pull request"


@pytest.fixture
def send(reviewer, run_jobs, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MEMGATE_HOME", str(tmp_path_factory.mktemp("home")))
    return sender(reviewer, run_jobs)


def waiting(reviewer):
    pending = reviewer.actor.project.proposals.filter(status="pending").order_by("pk")
    return [(each.title, [flag["code"] for flag in each.flags]) for each in pending]


def keep_all(reviewer):
    for proposal in reviewer.actor.project.proposals.filter(status="pending").values("id", "digest"):
        reviewer.approve(proposal)


@pytest.mark.parametrize(
    "now", [bullets(CARDS), bullets(f"~~{TWO}~~", CARDS), bullets(CARDS) + "## Dropped\n" + bullets(TWO)]
)
def test_a_line_that_leaves_its_file_is_withheld_and_reviewed_once(send, agent, reviewer, now):
    send(bullets(TWO, CARDS), approve=True)
    assert "up for review: 1" in send(now)["notices"][0]
    assert (TWO, ["left_file"]) in waiting(reviewer)
    assert agent.recall(TASK) == []
    keep_all(reviewer)
    send(now)
    assert waiting(reviewer) == []
    assert TWO in agent.recall(TASK, client="codex")


def test_an_agents_import_opens_the_review_and_withholds_nothing(send, agent, reviewer):
    send(bullets(TWO, CARDS), approve=True)
    send(bullets(CARDS), caller=agent)
    assert (waiting(reviewer), agent.recall(TASK)) == ([(TWO, ["left_file"])], [TWO])


def test_an_undecided_line_is_flagged_while_it_is_gone(send, reviewer):
    send(bullets(TWO, CARDS))
    send(bullets(CARDS))
    assert waiting(reviewer)[0] == (TWO, ["left_file"])
    send(bullets(TWO, CARDS))
    assert waiting(reviewer)[0] == (TWO, [])


@pytest.mark.parametrize("order", [1, -1])
def test_a_line_that_moves_to_another_file_is_still_served(send, agent, reviewer, order):
    send(bullets(TWO, CARDS), approve=True)
    for content, name in [(bullets(CARDS), "AGENTS.md"), (bullets(TWO), "CLAUDE.md")][::order]:
        send(content, name)
    assert (waiting(reviewer), agent.recall(TASK, client="codex")) == ([], [TWO])


def test_a_line_in_two_files_is_repeated_to_the_client_of_neither(send, agent, reviewer):
    def told():
        return [each for each in ("codex", "claude-code", "gemini") if TWO in agent.recall(TASK, client=each)]

    send(bullets(TWO, CARDS), caller=agent)
    send(bullets(TWO, CARDS), "CLAUDE.md", agent)
    keep_all(reviewer)
    assert told() == ["gemini"]
    send(bullets(TWO), "GEMINI.md", agent)  # an agent's word withholds nothing that is approved
    assert told() == ["gemini"]
    send(bullets(TWO), "GEMINI.md")
    assert told() == []
    send(bullets(CARDS))
    assert told() == ["codex"]
    send(bullets(CARDS), "CLAUDE.md")
    assert told() == ["codex", "claude-code"]


def test_an_agent_cannot_bring_back_what_a_reviewers_import_withheld(send, agent):
    send(bullets(TWO, CARDS), approve=True)
    send(bullets(CARDS))
    send(bullets(TWO, CARDS), caller=agent)
    assert agent.recall(TASK) == []


def test_another_file_of_the_same_name_takes_nothing_back(send, agent, project):
    send(bullets(TWO, CARDS), "MEMORY.md", approve=True)
    send(bullets(CARDS), "MEMORY.md", Caller(project, "teammate", "reviewer"))
    send(f"text\n{TWO}\n", "a.csv")
    send(f"text\n{CARDS}\n", "a.csv")
    send(bullets(TWO, "Never skip the linter.", "Never commit a key."))
    send(bullets("Never use floats for money.", "Never edit dist.", "Never rebase main."))
    assert agent.recall(TASK) == [TWO]


@pytest.mark.parametrize("now", [bullets(CARDS), bullets(f"~~{TWO}~~", CARDS), None])
def test_a_checkout_notices_a_deleted_line_without_an_import(send, agent, reviewer, tmp_path, now):
    repository, before = Repository(tmp_path), bullets(TWO.replace("two", "**two**"), CARDS)
    repository.commit({"AGENTS.md": before})
    send(before, approve=True)
    assert repository.states(reviewer) == ["valid", "valid"]
    repository.commit({"AGENTS.md": now})
    assert repository.states(reviewer)[0] == "stale"
    assert agent.recall(TASK) == []
    keep_all(reviewer)
    send(now or "# Shop")
    assert (waiting(reviewer), agent.recall(TASK)) == ([], [TWO])


@pytest.mark.parametrize("name", ["CLAUDE.local.md", "web/CLAUDE.local.md", "~/.claude/CLAUDE.md"])
def test_a_line_of_somebodys_own_file_reaches_the_others(send, agent, name):
    send(bullets(TWO), name, approve=True)
    assert agent.recall(TASK, client="claude-code") == [TWO]
    Memory.objects.update(loaded_from=name)  # as 0.1.0 stored it
    assert agent.recall(TASK, client="claude-code") == [TWO]


def test_lines_that_the_last_release_imported_are_known_and_followed(send, reviewer):
    earlier = Submitter(reviewer.actor, Report(""))
    for line, text in enumerate([TWO, CARDS, "Cache the catalogue in each worker."], 1):
        earlier.from_file("AGENTS.md", FileLesson(text, line, text), loaded=True)
    keep_all(reviewer)
    connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
    for target in ("0001_initial", None):
        executor = MigrationExecutor(connection)
        executor.migrate([("intake", target)] if target else executor.loader.graph.leaf_nodes())
    file = reviewer.actor.project.instruction_files.get(name="AGENTS.md")
    assert list(file.lines.order_by("number").values_list("number", "tokens")) == [(1, 14), (2, 6), (3, 9)]

    for _ in range(2):
        send(f"## Merging\n- {TWO}\n## Failed approaches\n- Cache the catalogue in each worker.")
    assert sorted(waiting(reviewer)) == [
        ("Cache the catalogue in each worker.", ["left_file"]),
        ("Failed approaches: Cache the catalogue in each worker.", []),
        (CARDS, ["left_file"]),
    ]


def test_advice_does_not_merge_into_the_failed_approach_that_quotes_it(send, agent):
    send(f"## Parked\n- {TWO}")
    assert agent.observe(TWO)["outcome"] == "new"


def test_a_private_row_stays_private_and_a_dated_one_ends(send, agent, reviewer, project):
    rows = f"text,visibility,sensitive,expires_at\n{TWO},private\n{CARDS},,yes,2090-01-31\n"
    rows += "Use npm.,,,2020-01-31\n"
    result = send(rows, "a.csv", approve=True)
    assert result["skipped"] == {"line 4 refused (expires_at is in the past.)": 1}
    teammate = Caller(project, "teammate", "reviewer")
    assert (reviewer.recall(TASK), teammate.recall(TASK)) == ([TWO], [])
    cards = Memory.objects.get(text=CARDS)
    assert (cards.sensitive, cards.expires_at.year) == (True, 2090)
    assert len(send(rows, "a.csv", teammate)["candidates"]) == 1  # their own private copy


def test_an_included_file_applies_where_the_file_that_names_it_does(
    live_server, agent, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MEMGATE_HOME", str(tmp_path / "server"))
    monkeypatch.setattr(jobs, "send", lambda job: jobs.run(job.pk))
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    files = {"CLAUDE.md": "@docs/all.md", "web/CLAUDE.md": "@../docs/all.md\n@../docs/web.md"}
    mask = "Mask card numbers with `web/mask.ts`."
    repository = Repository(tmp_path / "shop")
    repository.commit(files | {"docs/all.md": bullets(TWO), "docs/web.md": bullets(mask), "web/mask.ts": ""})
    repository.commit({"web/mask.ts": None})
    env = {"MEMGATE_URL": live_server.url, "MEMGATE_TOKEN": agent.token}
    assert "/p/shop/instruction-files" in CliRunner().invoke(import_, ["."], env=env).output
    assert dict(Memory.objects.values_list("text", "paths")) == {TWO: [], mask: ["web/**"]}
    assert agent.actor.project.instruction_files.get(name="docs/web.md").gone == [digest_of("web/mask.ts")]
