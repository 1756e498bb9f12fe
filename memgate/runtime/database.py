"""The installation's database: the operator's own, or the embedded server."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from memgate.home import home, make_home
from memgate.runtime.cluster import Cluster
from memgate.runtime.console import say
from memgate.runtime.locks import is_held, locked

REVIVED = "PostgreSQL had stopped, and is running again."


def is_embedded() -> bool:
    return not os.environ.get("DATABASE_URL")


def database_exists() -> bool:
    """False when `running_database` would have to create one."""
    return not is_embedded() or Cluster(home()).data.exists()


def database_url() -> str:
    return os.environ.get("DATABASE_URL") or Cluster(home()).url()


@contextmanager
def running_database() -> Iterator[str]:
    """Yield the URL of a running database.

    Processes share the embedded server: the first one in starts it, and the last one out stops it.
    """
    if not is_embedded():
        yield database_url()
        return
    cluster = Cluster(make_home())
    users = cluster.home / "postgres-users.lock"
    with ExitStack() as membership:
        try:
            with locked(_control_lock(cluster)):
                died_in_use = is_held(users) and not cluster.is_alive()
                membership.enter_context(locked(users, shared=True))
                cluster.start()
                if died_in_use:
                    say(REVIVED, logging.WARNING)
            yield cluster.url()
        finally:
            with locked(_control_lock(cluster)):
                membership.close()
                if not is_held(users):
                    cluster.stop()


def revive_database() -> bool:
    """Start the embedded server again if it has died, and say whether it had."""
    if not is_embedded():
        return False
    cluster = Cluster(home())
    with locked(_control_lock(cluster)):
        cluster.link_socket()
        if cluster.is_alive() and cluster.pid():
            return False
        cluster.start()
        return True


def _control_lock(cluster: Cluster) -> Path:
    return cluster.home / "postgres-control.lock"
