"""How long a user waits for `memgate import`, and for the jobs that follow from it."""

import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

from memgate.runtime.cluster import Cluster
from tests.support.server import Server

SETTLED_SECONDS = 1.0  # a job's end is on record a moment before the job that follows from it
POLL_SECONDS = 0.1


def seconds(python: Path, history: Path) -> float:
    """With a fresh `memgate serve` and the client, both of the release that `python` has installed."""
    program = (str(python), "-P", "-m", "memgate")
    with tempfile.TemporaryDirectory() as folder, Server(folder, program=program) as server:
        _wait_for_jobs(server)
        started = time.monotonic()
        command = [*program, "import", "--all", str(history.resolve())]
        subprocess.run(command, env=server.env, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return _wait_for_jobs(server) - started


def _wait_for_jobs(server: Server) -> float:
    """Gives the moment since which no job has been left."""
    with psycopg.connect(Cluster(server.home).url(), autocommit=True) as database:
        idle_since = time.monotonic()
        while time.monotonic() - idle_since < SETTLED_SECONDS:
            left = database.execute("SELECT 1 FROM core_job WHERE state IN ('queued', 'running')").fetchone()
            time.sleep(POLL_SECONDS)
            if left:
                idle_since = time.monotonic()
        if failed := database.execute("SELECT task, error FROM core_job WHERE state = 'failed'").fetchall():
            raise RuntimeError(f"Jobs failed: {failed}")
        return idle_since
