"""What the queue asks of the database."""

from functools import partial

import pytest
from django.db import connection

from tests.review.test_browser import LESSONS


def queries(send):
    made = []
    with connection.execute_wrapper(lambda execute, sql, *rest: made.append(sql) or execute(sql, *rest)):
        assert send().status_code == 200
    # Savepoints stand in for BEGIN and COMMIT inside a test's transaction.
    return [sql for sql in made if "SAVEPOINT" not in sql]


def observe(agent, lesson):
    return agent.observe(lesson, evidence=[{"kind": "doc", "quote": "From the handbook"}])["proposal"]


@pytest.mark.parametrize("button", ["approve", "reject", "snooze"])
def test_a_decision_with_its_next_card(agent, other_agent, reviewer, web, button):
    """The next card is a full one: two reports with evidence, and a conflict with an approved memory."""
    reviewer.approve(observe(agent, "Always use pnpm to install packages in this repository."))
    first = observe(agent, LESSONS[0])
    for caller in (agent, other_agent):
        second = observe(caller, "Never use pnpm to install packages in this repository.")
    form = {"do": button, "digest": first["digest"], "next": second["id"]}
    answers = []

    def decide():
        answers.append(
            web.post(f"/p/shop/proposals/{first['id']}/decision", form, headers={"HX-Request": "true"})
        )
        return answers[0]

    made = queries(decide)

    assert all(words in answers[0].text for words in ("Keep both", "Reports", f"Undo {button}"))
    assert len(made) <= 21, "\n".join(made)


def test_the_list_makes_no_query_for_each_row(agent, web):
    address = f"/p/shop/queue?open={observe(agent, LESSONS[0])['id']}"
    with_one = len(queries(lambda: web.get(address)))
    for lesson in LESSONS[1:]:
        observe(agent, lesson)

    assert len(queries(lambda: web.get(address))) == with_one


def test_a_batch_takes_the_lock_once_for_several_decisions(agent, reviewer):
    items = [
        {name: proposal[name] for name in ("id", "digest")}
        for proposal in map(partial(observe, agent), LESSONS)
    ]
    items.insert(2, items[0])
    answers = []

    def decide():
        answers.append(reviewer.post("/decisions", {"action": "approve", "items": items}))
        return answers[0]

    made = queries(decide)

    refused = [item.get("error", {}).get("code") for item in answers[0].json()["items"]]
    assert refused == [None, None, "ALREADY_DECIDED", None, None, None]
    assert sum("pg_advisory_xact_lock" in query for query in made) == 1
    assert len(made) <= 10 * len(items), "\n".join(made)
