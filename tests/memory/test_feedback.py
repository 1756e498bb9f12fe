from datetime import timedelta

from django.utils import timezone

from memgate.memory.models import Feedback, Memory
from tests.support.callers import body

CENTS = "Refund amounts must be integers in cents, because the ledger rejects floats."


def rate(caller, memory, rating, **fields):
    return caller.post(f"/memories/{memory}/feedback", {"rating": rating, **fields})


def test_wrong_opens_one_review_and_withdraws_nothing(agent, other_agent, reviewer):
    memory = reviewer.remember(CENTS)

    body(rate(agent, memory, "wrong", note="The ledger takes decimals now."))
    body(rate(other_agent, memory, "wrong"))

    [review] = reviewer.proposals(status="pending")
    assert "takes decimals" in body(reviewer.get(f"/proposals/{review['id']}"))["flags"][0]["message"]
    assert other_agent.recall("refund amounts") == [CENTS]


def test_helpful_renews_a_short_lifetime_only_for_who_was_served(agent, other_agent, reviewer):
    observed = reviewer.observe(CENTS)
    reviewer.approve(observed["proposal"], lifetime="short_term")
    tomorrow = timezone.now() + timedelta(days=1)
    Memory.objects.update(expires_at=tomorrow)
    agent.recall("refund amounts")

    body(rate(other_agent, observed["memory"], "helpful"))
    assert Memory.objects.get().expires_at == tomorrow
    body(rate(agent, observed["memory"], "helpful"))
    assert Memory.objects.get().expires_at > tomorrow + timedelta(days=28)


def test_a_session_has_one_rating(agent, reviewer):
    memory = reviewer.remember(CENTS)

    for rating in ("helpful", "irrelevant", "irrelevant"):
        body(rate(agent, memory, rating, session="one"))

    assert [each.rating for each in Feedback.objects.all()] == ["irrelevant"]


def test_only_a_served_memory_can_be_rated(agent, reviewer, outsider):
    memory = reviewer.remember(CENTS)
    candidate = agent.observe("Never edit the generated files in proto/gen.")["memory"]

    assert rate(agent, memory, "splendid").status_code == 422
    assert rate(outsider, memory, "wrong").status_code == 404
    assert rate(agent, candidate, "wrong").status_code == 409
