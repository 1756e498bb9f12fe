from memgate.client.reflect import messages


def test_the_cost_that_is_agreed_to_follows_all_and_limit():
    plan = {"assignments": 2, "tokens": 6_000, "beyond_budget": 3}

    within = messages.cost(plan)
    assert "2 assignments, about 6,000 tokens" in within
    assert "3 more assignments. `memgate reflect --all`" in within

    everything = messages.cost(plan, limit=4, everything=True)
    assert "5 assignments, about 30,000 tokens" in everything
    assert "the first 4, about 24,000 tokens" in everything
    assert "--all" not in everything
