from collections import Counter

from django.apps import apps

from memgate.core.bootstrap import first_run
from memgate.core.models import Proposal, SignInLink
from memgate.memory.models import Memory
from memgate.writing.models import Assignment
from review import demo


def rows():
    return {model: model.objects.count() for model in apps.get_models() if model is not SignInLink}


def test_the_demo_tells_its_story_and_loads_once(db, client, run_jobs, monkeypatch):
    monkeypatch.setattr(demo.story.time, "sleep", lambda _: run_jobs())
    first_run()

    demo.load()
    before = rows()
    path = demo.load()

    assert rows() == before
    queue = client.post(path, follow=True)
    first = queue.context["rows"][0]
    assert ("do not mock the ledger" in first.title, first.sessions) == (True, 3)
    assert queue.context["related"][0].relation == "conflict"
    kinds = Counter(row.kind for row in queue.context["rows"])
    assert kinds["memory"] >= 12
    assert (kinds["skill"], kinds["rule"]) == (1, 1)
    assert Proposal.objects.filter(status="filtered").count() >= 12
    assert Proposal.objects.filter(kind="skill", status="pending", base_revision=1).exists()
    assert client.get("/p/payments/leads").context["tabs"]["waiting"] == 2
    dropped = Assignment.objects.filter(dropped__gt=0).values_list("kind", "dropped")
    assert list(dropped) == [("lessons", 1)]  # the one that is made up

    figures = client.get("/p/payments/dashboard").context["figures"]
    assert [(each.repeats, each.unread) for each in figures.repeats()] == [(1, 0), (7, 0), (2, 0)]
    assert client.get("/p/payments/repeats").context["job"].result["repeats"] == 10
    stopped = Memory.objects.get(text__contains="nullable", status="active")
    record = client.get(f"/p/payments/memories/{stopped.pk}").context["record"]
    assert "broken in 5 of 5 before approval, and in 0 of 5 since" in record.comparison()
    relapsed = Proposal.objects.get(kind="rule", status="pending").rule_draft.memory
    assert ("utcnow" in relapsed.text, relapsed.relapses) == (True, 2)
    assert figures.relapses().headline == "1 → 0"
    assert all(bar.value for bar in [*figures.ratings().bars, *figures.edits().bars])
    assert {bar.label: bar.value for bar in figures.staleness().bars}["Stale"] == 1
    tasks = client.get("/p/payments/tasks").context
    assert (len(tasks["tasks"]), len(tasks["handoffs"])) == (2, 1)
    for proposal in Proposal.objects.exclude(status="filtered"):
        assert client.get(f"/p/payments/proposals/{proposal.pk}", follow=True).status_code == 200
