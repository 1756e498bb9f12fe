"""Ways to look inside a running installation."""

import psutil
import psycopg

from memgate.runtime.cluster import Cluster
from tests.support.server import eventually

ENQUEUE = """
INSERT INTO core_job (id, project_id, task, arguments, queue, state, attempts, progress, error, created_at,
                      lease_until)
SELECT gen_random_uuid()::varchar(20), min(id), %s, '{}', %s, 'queued', 0, 0, '', now(), now()
FROM core_project
RETURNING id
"""
LESSON = (
    "Always run the database migrations before the payment tests, because the fixtures need the new tables."
)


def query(server, sql, *parameters):
    with psycopg.connect(Cluster(server.home).url()) as connection:
        cursor = connection.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else None


def run_jobs(server, *queues):
    """Leave a job on each queue for the sweep to send, and wait until the workers have done them."""
    jobs = [query(server, ENQUEUE, "builtins.str", queue)[0][0] for queue in queues]
    done = "SELECT id FROM core_job WHERE id = ANY(%s) AND state = 'done'"
    eventually(lambda: len(query(server, done, jobs)) == len(jobs))


def part(server, *arguments):
    """The supervisor's child that was started with these arguments."""
    for child in psutil.Process(server.process.pid).children():
        try:
            if set(arguments) <= set(child.cmdline()):
                return child
        except psutil.Error:
            continue
    return None


def observe(server, text=LESSON):
    reply = server.api().post("/observations", json={"text": text})
    assert reply.status_code == 201, reply.text
    return reply.json()["proposal"]
