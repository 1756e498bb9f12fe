from datetime import timedelta

import pytest
from django.utils import timezone

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.memory.models import Memory
from tests.support.callers import body

CENTS = "Refund amounts must be integers in cents, because the ledger rejects floats."
PROTO = "Never edit the generated files in proto/gen; run `make proto` instead."
REGRESSION = "修改payment-sdk前先跑回归测试"


def test_recall_finds_by_meaning_and_is_silent_otherwise(agent, reviewer):
    for text in (CENTS, PROTO, "Run pnpm, never npm, to install packages."):
        reviewer.remember(text)

    assert agent.recall("add a yarn dependency with npm") == ["Run pnpm, never npm, to install packages."]
    assert agent.recall("write a limerick about herons") == []


@pytest.mark.parametrize("task", ["回归", "回归测试", "payment"])
def test_chinese_is_found_by_part_of_a_phrase(agent, reviewer, task):
    reviewer.remember(PROTO)
    reviewer.remember(REGRESSION)

    assert agent.recall(task) == [REGRESSION]


def test_a_budget_leaves_out_whole_memories_and_says_so(agent, reviewer):
    reviewer.remember(CENTS)

    assert body(agent.post("/recall", {"task": "refund amounts", "budget": 3})) == {
        "memories": [],
        "omitted": 1,
    }


def test_a_path_scope_holds(agent, reviewer):
    reviewer.remember(CENTS, paths=["api/**"])

    assert agent.recall("refund amounts", paths=["api/refunds.py"]) == [CENTS]
    assert agent.recall("refund amounts", paths=["web/App.vue"]) == []


def test_a_lifetime_ends_without_a_sweep(agent, reviewer):
    memory = reviewer.remember(CENTS, expires_at=(timezone.now() + timedelta(days=1)).isoformat())
    assert agent.recall("refund amounts") == [CENTS]

    Memory.objects.update(expires_at=timezone.now())

    assert agent.recall("refund amounts") == []
    assert body(agent.get(f"/memories/{memory}")) == {"id": memory, "status": "expired"}


def test_without_a_model_words_are_enough_and_vectors_follow_later(
    project, agent, reviewer, run_jobs, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setenv("MEMGATE_EMBEDDER", "none")
        reviewer.remember(CENTS)
        assert agent.recall("refund amounts") == [CENTS]

    jobs.enqueue(Actor.system(project), "memgate.memory.index.catch_up")

    assert run_jobs()[-1].result == {"embedded": 1}
