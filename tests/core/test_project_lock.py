"""A project changes one action at a time, so nothing slow may happen while its lock is held."""

import psycopg
import pytest
from django.db import OperationalError

from memgate.core import audit
from memgate.core.models import Decision, StoredReply
from memgate.memory import rewording
from memgate.memory.models import Candidate, Observation, Wording
from memgate.runtime.database import database_url
from review import batches
from skills.triggers import routing, similarity, testing
from tests.skills.helpers import proposed
from tests.support.callers import body
from tests.support.embedding import remote_embedder
from tests.support.writing import claim, corrected, send, written

pytestmark = pytest.mark.django_db(transaction=True)

KEY = {"Idempotency-Key": "one"}
LESSONS = [
    "Refund amounts must be integers in cents, because the ledger rejects floats.",
    "Never edit proto/gen by hand; regenerate it with make proto.",
    "Always run the migrations before the payment tests, because fixtures need the tables.",
]
BATCH = {"items": [{"text": text} for text in LESSONS]}


@pytest.fixture
def is_locked(project, settings):
    with psycopg.connect(
        database_url(), dbname=settings.DATABASES["default"]["NAME"], autocommit=True
    ) as other:
        ask = "SELECT NOT pg_try_advisory_xact_lock(hashtextextended(%s, 0))"
        yield lambda: other.execute(ask, [project.pk]).fetchone()[0]


@pytest.fixture
def model(is_locked, monkeypatch):
    """Fails the test if it is ever asked while the project is locked."""
    under_the_lock = []
    with remote_embedder(monkeypatch) as remote:
        remote.status = lambda texts: under_the_lock.extend(texts if is_locked() else []) or 200
        yield remote
    assert under_the_lock == []
    assert not Wording.objects.filter(vector=None).exists()


def losing_the_database_at(monkeypatch, event, number):
    seen = []

    def record(actor, name, *arguments, real=audit.record, **details):
        seen.append(name)
        if name == event and seen.count(name) == number:
            raise OperationalError
        return real(actor, name, *arguments, **details)

    monkeypatch.setattr(audit, "record", record)


def test_a_batch_with_a_key_lets_go_between_its_items(agent, model):
    first = body(agent.post("/observations/batch", BATCH, KEY))
    again = agent.post("/observations/batch", BATCH, KEY)

    assert set(LESSONS) <= set(model.taken)
    assert (body(again), again["Idempotent-Replayed"]) == (first, "true")
    assert [item["queue"]["pending"] for item in first["items"]] == [3, 3, 3]
    assert (Observation.objects.count(), StoredReply.objects.count()) == (3, 1)


def test_closing_a_task_with_a_key_lets_go_between_its_findings(agent, model):
    entries = [{"kind": "finding", "text": text} for text in LESSONS]
    task = body(agent.post("/tasks", {"goal": "Move to the new gateway", "entries": entries}), 201)

    first, again = (body(agent.post(f"/tasks/{task['id']}/close", {"version": 1}, KEY)) for _ in range(2))

    assert (first, Observation.objects.count()) == (again, 3)


def test_a_writers_answer_with_a_key_lets_go_between_its_observations(agent, run_jobs, model):
    send(agent, run_jobs, corrected(), corrected("two"))
    held = claim(agent)
    given = {"answer": {"lessons": [written(held["prompt"])]}}

    first, again = (body(agent.post(f"/assignments/{held['id']}/answer", given, KEY)) for _ in range(2))

    assert (first, first["kept"], Observation.objects.count()) == (again, 1, 2)


def test_a_batch_that_was_cut_off_goes_on_from_where_it_stopped(agent, monkeypatch):
    batch = {"items": [{"text": ""}, *BATCH["items"]]}
    losing_the_database_at(monkeypatch, "memory.proposed", 3)
    body(agent.post("/observations/batch", batch, KEY), 503)
    assert Observation.objects.count() == 2

    assert body(agent.post("/observations/batch", BATCH, KEY), 409)["error"]["code"] == "KEY_REUSED"
    items = body(agent.post("/observations/batch", batch, KEY))["items"]

    assert [item.get("outcome") for item in items] == [None, "new", "new", "new"]
    assert sorted(Observation.objects.values_list("text", flat=True)) == sorted(LESSONS)


def test_a_cut_off_batch_does_not_bring_back_what_was_erased_meanwhile(agent, admin, monkeypatch):
    losing_the_database_at(monkeypatch, "memory.proposed", 2)
    body(agent.post("/observations/batch", BATCH, KEY), 503)
    body(admin.post(f"/memories/{Observation.objects.get().memory_id}/erase"))

    erased, *others = body(agent.post("/observations/batch", BATCH, KEY))["items"]

    assert (erased["error"]["code"], [item["outcome"] for item in others]) == ("ERASED", ["new", "new"])
    assert not Observation.objects.filter(text=LESSONS[0]).exists()


def test_bulk_decisions_and_their_undoing_commit_turn_by_turn_and_go_on_as_one_batch(
    agent, reviewer, monkeypatch
):
    monkeypatch.setattr(batches, "DECISIONS_IN_A_TURN", 2)
    proposals = [agent.observe(text)["proposal"] for text in LESSONS]
    bulk = {"action": "reject", "items": [{"id": each["id"], "digest": each["digest"]} for each in proposals]}
    losing_the_database_at(monkeypatch, "memory.rejected", 3)
    body(reviewer.post("/decisions", bulk, KEY), 503)
    assert Decision.objects.count() == 2

    decided = body(reviewer.post("/decisions", bulk, KEY))

    assert [item["proposal"]["status"] for item in decided["items"]] == ["rejected"] * 3
    assert list(Decision.objects.values_list("batch", flat=True)) == [decided["batch"]] * 3
    undo = (f"/decisions/{decided['batch']}/undo", None, {"Idempotency-Key": "two"})
    losing_the_database_at(monkeypatch, "memory.undone", 2)
    body(reviewer.post(*undo), 503)
    assert Decision.objects.count() == 3  # a turn that is cut off leaves nothing
    assert [item["proposal"]["status"] for item in body(reviewer.post(*undo))["items"]] == ["pending"] * 3


def test_an_edit_is_embedded_before_the_lock(agent, reviewer, model):
    memory = reviewer.remember(LESSONS[0])
    edit = {"base_revision": 1, "text": f"  {LESSONS[1]} "}
    first = body(agent.post(f"/memories/{memory}/revisions", edit), 201)["proposal"]
    second = body(agent.post(f"/memories/{memory}/revisions", edit | {"text": LESSONS[2]}), 201)["proposal"]

    reviewer.approve(first)
    reviewer.approve(body(reviewer.decide(second, "restore"))["proposal"], text="Amounts are whole cents.")
    body(agent.post(f"/memories/{memory}/revisions", {"base_revision": 3, "tags": ["money"]}), 201)
    body(agent.post(f"/memories/{memory}/feedback", {"rating": "wrong"}))

    assert Wording.objects.count() == 3


def test_each_edit_in_a_batch_is_embedded_before_the_lock(agent, reviewer, model):
    edits = {"CI uses Node 18": LESSONS[0], "Deploys happen on Tuesdays": LESSONS[1]}
    proposals = [
        body(
            agent.post(f"/memories/{reviewer.remember(old)}/revisions", {"base_revision": 1, "text": new}),
            201,
        )
        for old, new in edits.items()
    ]
    proposals.insert(1, agent.observe(LESSONS[2]))
    items = [{name: each["proposal"][name] for name in ("id", "digest")} for each in proposals]

    decided = body(reviewer.post("/decisions", {"action": "approve", "items": items}))

    assert [item["proposal"]["status"] for item in decided["items"]] == ["approved"] * 3
    assert Wording.objects.filter(text__in=LESSONS, approved=True).count() == 3


def test_keeping_both_embeds_both_before_the_lock(agent, reviewer, model):
    old = reviewer.remember("CI uses Node 18")
    both = {"memory": old, "revision": 1, "condition": "On main", "other_condition": "On release branches"}

    reviewer.approve(agent.observe("CI uses Node 22")["proposal"], keep_both=both)

    assert {"On main: CI uses Node 22", "On release branches: CI uses Node 18"} <= set(model.taken)


def test_an_agents_wording_is_embedded_before_the_lock(agent, model):
    proposal = agent.observe(LESSONS[0])["proposal"]
    Candidate.objects.update(needs_wording=True)

    rewording.reword(agent.actor, proposal["id"], LESSONS[1])

    assert model.taken.count(LESSONS[1]) == 1


def test_a_skills_triggers_are_embedded_before_the_lock(agent, reviewer, model):
    proposal = proposed(agent, triggers={"should": ["publish release 2.0", "publish a new release"]})
    similarity.encode_example.cache_clear()  # as in another process
    for cached in (routing._model, routing._tasks, testing._tested):
        cached.cache_clear()
    model.taken.clear()

    reviewer.approve(proposal, override="Its tests are beside the point here.")

    assert "publish release 2.0" in model.taken
