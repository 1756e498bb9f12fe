from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from memgate.core.models import Project


def lock(name: str) -> None:
    """Holds a named lock until the transaction ends."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])


@contextmanager
def changing(project: Project) -> Iterator[None]:
    """The transaction of every action. A project changes one action at a time, so do slow work first."""
    with transaction.atomic():
        lock(project.pk)
        yield
