from importlib.resources import files

import pytest
import yaml

from memgate.intake.lessons import extract
from memgate.trajectories.formats import load_runs
from review.demo.transcripts import transcript
from tests.support.runs import Script


def worked():
    return Script().edit("src/orders.py").agent("Done.")


@pytest.mark.parametrize(
    ("said", "reply", "sign"),
    [
        ("that cache is per worker", "You're right, so it would go stale.", "the agent conceded"),
        ("still red, hardcoded colours break theming", "I shouldn't hardcode them.", "the agent conceded"),
        ("shorter replies, skip the recap", "Understood.", "the agent conceded"),
        ("release notes are written by the PM", "Got it, I won't touch them.", "undertook to comply"),
        ("isn't there a helper for slugs?", "Switching to it.", "the agent changed course"),
        ("hier nehmen wir kein Axios", "You're right.", "the agent conceded"),
    ],
)
def test_the_agents_reaction_gives_away_a_correction_in_any_phrasing(said, reply, sign):
    (lesson,) = worked().person(said).agent(reply).lessons
    assert (lesson.text, lesson.needs_wording) == (said, True)
    assert sign in lesson.wording
    assert worked().person(said).agent("Looking.").texts == []


def test_words_given_with_a_rejection_are_quoted_beside_the_call():
    (lesson,) = worked().reject("git tag v2", "Releases happen through the bot").lessons
    assert [step.quote for step in lesson.steps] == ["Releases happen through the bot", "git tag v2"]


def test_an_interrupt_counts_only_with_another_sign():
    said = "that bucket holds customer uploads"
    assert worked().interrupt().person(said).agent("Reverting.").texts == [said]
    assert worked().interrupt().person("the footer too, same spacing").agent("Looking.").texts == []


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("the modal still flickers on close", "You're right, sorry."),
        ("I get a blank page after login", "Good catch."),
        ("the archive exists because we tagged it?", "Right, tags get one."),
        ("now add sorting to the invoices table", "Got it."),
    ],
)
def test_bug_reports_questions_and_orders_stay_out_however_the_agent_takes_them(said, reply):
    assert worked().person(said).agent(reply).texts == []


def test_a_long_run_keeps_its_likeliest_quotations_and_every_stated_rule():
    run = worked().person("Never log card numbers")
    for subject in ("alpha", "bravo", "delta", "gamma", "kappa", "omega", "sigma"):
        run.edit("a.py").person("ok").person(f"{subject} feeds {subject[::-1]}").agent("I should have known.")
    extraction = run.extract()
    assert [lesson.needs_wording for lesson in extraction.lessons] == [False] + [True] * 5
    assert extraction.left_out["less likely corrections in a long run"] == 2


def test_a_sub_agent_neither_answers_the_person_nor_explains_its_parents_failure():
    said = "that cache is per worker"
    assert worked().person(said).agent("You're right.", subagent="explorer").texts == []
    run = worked().person(said).agent("Found 3 files.", subagent="explorer").agent("Got it.")
    assert run.texts == [said]
    run = Script().run("pytest", "1 failed", 1)
    run.agent("The problem is that `Money.round` only accepts whole cents.", subagent="explorer")
    assert run.edit("src/cart.py").run("pytest", "1 passed in 1s").texts == []


@pytest.mark.parametrize(
    ("name", "opening", "needs_wording"),
    [
        ("seed-data", "why are we not just using", True),
        ("refund-tests", "Never mock the ledger in tests. Always use the `ledger` fixture", False),
        ("payout-column", "Pass `-x role=migrator` to `alembic upgrade`", False),
    ],
)
def test_demo_sessions_give_one_card_each(tmp_path, name, opening, needs_wording):
    sessions = yaml.safe_load((files("review.demo") / "sessions.yaml").read_text("utf-8"))
    path = tmp_path / "session.jsonl"
    path.write_bytes(transcript(next(session for session in sessions if session["name"] == name)))
    (run,) = load_runs(path)
    (lesson,) = extract(run.steps, run.info).lessons
    assert lesson.text.startswith(opening)
    assert lesson.needs_wording is needs_wording
