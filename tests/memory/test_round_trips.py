from concurrent.futures import ThreadPoolExecutor

from django.db import connection, connections

from memgate.memory.models import Serving

PNPM = "Use pnpm, never npm, to install dependencies: the lock file belongs to pnpm."
TASK = "add a dependency with npm"


def statements(call):
    made = []
    with connection.execute_wrapper(lambda run, sql, *rest: (made.append(sql), run(sql, *rest))[1]):
        call()
    return [sql for sql in made if "SAVEPOINT" not in sql]


def test_a_recall_takes_seven_with_its_token(agent, reviewer):
    reviewer.remember(PNPM)
    assert agent.recall(TASK) == [PNPM]

    assert len(statements(lambda: agent.recall(TASK))) <= 7


def test_an_observation_writes_in_one(agent, reviewer):
    reviewer.remember(PNPM)
    agent.observe("Refund amounts must be integers in cents, because the ledger rejects floats.")
    evidence = [{"kind": "test", "summary": "The install passed."}]

    made = statements(lambda: agent.observe("Pin the version of pnpm in package.json.", evidence=evidence))

    assert sum("INSERT" in sql for sql in made) == 1
    assert len(made) <= 12


def test_another_process_knows_what_was_served_before_the_reply(transactional_db, agent, reviewer):
    reviewer.remember(PNPM)

    def sessions_seen_elsewhere():
        try:
            return list(Serving.objects.values_list("session", flat=True))
        finally:
            connections.close_all()

    agent.recall(TASK, session="run-1")

    with ThreadPoolExecutor() as elsewhere:
        assert elsewhere.submit(sessions_seen_elsewhere).result() == ["session:run-1"]
    assert waits_for_the_disk()


def test_a_transaction_around_a_recall_still_waits_for_the_disk(agent, reviewer):
    reviewer.remember(PNPM)

    assert agent.recall(TASK) == [PNPM]
    assert waits_for_the_disk()


def waits_for_the_disk():
    with connection.cursor() as cursor:
        cursor.execute("SELECT source <> 'session' FROM pg_settings WHERE name = 'synchronous_commit'")
        return cursor.fetchone()[0]
