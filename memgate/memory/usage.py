"""Noting what was served: for echoes, for ageing, and for the day's counts."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.prepared import Slot, among, execute, prepared
from memgate.memory.models import Memory, session_key

USE_PRECISION = timedelta(days=1)

# Rows are taken in one order, or skipped, so that no two calls deadlock. On its own, the statement commits
# without waiting for the disk: every process sees it before the reply goes out, so echoes are recognised,
# and PostgreSQL writes such commits in batches, within a second or with the next change of any other kind.
_NOTE = """
    WITH unhurried AS (
        SELECT set_config('synchronous_commit', 'off', true) WHERE %(alone)s
    ), served AS (
        INSERT INTO memory_serving (memory_id, revision, token_id, session, created_at)
        SELECT memory.id, (SELECT number FROM memory_memoryrevision WHERE id = memory.revision_id),
            %(token)s, %(session)s, %(now)s
        FROM memory_memory AS memory WHERE id = ANY(%(ids)s) AND revision_id IS NOT NULL ORDER BY id
        ON CONFLICT DO NOTHING
    ), used AS (
        UPDATE memory_memory SET used_at = %(now)s WHERE id = ANY(ARRAY(
            SELECT id FROM memory_memory WHERE id = ANY(%(ids)s) AND used_at < %(unused_since)s
            FOR NO KEY UPDATE SKIP LOCKED
        ))
    ), day AS (
        INSERT INTO memory_recallday AS counted (project_id, day, asked, found)
        SELECT %(project)s, %(day)s, 1, %(found)s::boolean::int
        FROM (SELECT count(*) FROM unhurried) AS evaluated WHERE %(found)s IS NOT NULL
        ON CONFLICT (project_id, day)
        DO UPDATE SET asked = counted.asked + 1, found = counted.found + excluded.found
    )
"""


def still_recallable(actor: Actor, ids: list[str]) -> list[Memory]:
    return _recallable(actor).all(now=timezone.now(), ids=ids) if ids else []


def serve(actor: Actor, ids: list[str], session: str | None, *, found: bool | None) -> list[Memory]:
    """The same, and notes them in that round trip. `found` says whether any was relevant to a task."""
    return _recallable(actor).beside(_NOTE).all(**_values(actor, ids, session, found))


def record_servings(actor: Actor, memories: Sequence[Memory], session: str | None) -> None:
    execute(f"{_NOTE} SELECT", _values(actor, [memory.pk for memory in memories], session, None))


@prepared
def _recallable(actor: Actor) -> QuerySet[Memory]:
    chosen = Memory.objects.recallable(actor, Slot("now")).filter(among("pk", "ids"))
    return chosen.annotate(revision_number=F("revision__number"), approver=F("revision__decision__user"))


def _values(actor: Actor, ids: list[str], session: str | None, found: bool | None) -> dict[str, Any]:
    now = timezone.now()
    return {
        "ids": ids,
        "project": actor.project.pk,
        "token": actor.token_id,
        "session": session_key(actor, session),
        "now": now,
        "unused_since": now - USE_PRECISION,
        "day": now.date(),
        "found": found,
        "alone": not connection.in_atomic_block,
    }
