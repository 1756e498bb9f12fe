from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from django.db import DatabaseError, InterfaceError, transaction

from memgate.core.models import Project
from memgate.core.prepared import execute

_changing = ContextVar("changing", default="")  # the id of the project whose lock is held


def _advisory(function: str, name: str) -> None:
    execute(f"SELECT {function}(hashtextextended(%(name)s, 0))", {"name": name})


def lock(name: str) -> None:
    """Holds a named lock until the transaction ends."""
    _advisory("pg_advisory_xact_lock", name)


@contextmanager
def holding(name: str) -> Iterator[None]:
    """Holds a named lock across transactions."""
    _advisory("pg_advisory_lock", name)
    try:
        yield
    finally:
        with suppress(DatabaseError, InterfaceError):  # a lost session has lost its locks
            _advisory("pg_advisory_unlock", name)


@contextmanager
def changing(project: Project) -> Iterator[None]:
    """The transaction of every action. A project changes one action at a time, so do slow work first."""
    with transaction.atomic():
        lock_unless_changing(project)
        before = _changing.set(project.pk)
        try:
            yield
        finally:
            _changing.reset(before)


def is_changing() -> bool:
    return bool(_changing.get())


def lock_unless_changing(project: Project) -> None:
    if _changing.get() != project.pk:
        lock(project.pk)
