from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from memgate.core.models import Project
from memgate.core.prepared import execute


def lock(name: str) -> None:
    """Holds a named lock until the transaction ends."""
    execute("SELECT pg_advisory_xact_lock(hashtextextended(%(name)s, 0))", {"name": name})


@contextmanager
def changing(project: Project) -> Iterator[None]:
    """The transaction of every action. A project changes one action at a time, so do slow work first."""
    with transaction.atomic():
        lock(project.pk)
        yield
