"""How long a user waits for `memgate import`, and for the jobs that follow from it."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psycopg

from benchmarks.speed.rows import Row
from benchmarks.speed.versions import CHECKOUT, Version
from memgate.runtime.cluster import Cluster
from tests.support.server import Server

SETTLED_SECONDS = 1.0  # a job's end is on record a moment before the job that follows from it
POLL_SECONDS = 0.1
TARGET = 0.5
DEFAULTS = {"MEMGATE_WEB_PROCESSES": ""}


def importing(release: Version, history: Path, turns: int) -> Iterator[Row]:
    taken = [[seconds(version.python, history) for version in (CHECKOUT, release)] for _ in range(turns)]
    ours, released = map(median, zip(*taken, strict=True))
    ratio, cells = ours / released, (f"{ours:.1f} s", f"{released:.1f} s", "")
    yield Row(f"Importing {history.name}", *cells, f"{ratio:.2f}×", f"at most {TARGET}×", ratio <= TARGET)


def seconds(python: Path, history: Path) -> float:
    """With a fresh `memgate serve` and the client, both of the release that `python` has installed."""
    program = (str(python), "-P", "-m", "memgate")
    with tempfile.TemporaryDirectory() as folder, Server(folder, program=program, env=DEFAULTS) as server:
        _wait_for_jobs(server)
        started = time.monotonic()
        command = [*program, "import", "--all", str(history.resolve())]
        subprocess.run(command, env=server.env, cwd=folder, capture_output=True, check=True)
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
