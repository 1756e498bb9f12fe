"""The hash-chained record of who changed what."""

import json
from datetime import UTC
from typing import Any

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from memgate.core import audit_chain
from memgate.core.access import Actor
from memgate.core.audit_chain import digest_of
from memgate.core.inserting import inserting
from memgate.core.models import AuditEvent, Project
from memgate.core.models.audit import ERASURES
from memgate.core.prepared import execute
from memgate.core.transactions import lock_unless_changing

__all__ = ["digest_of", "first_broken_event", "hashed_fields", "last_erasure", "record"]

# Reads the chain's end and appends to it in one statement. Its hash is that of `audit_chain.link`.
_APPEND = """
    WITH {rows} last AS (
        (SELECT number, hash FROM core_auditevent WHERE project_id = %(project)s ORDER BY number DESC LIMIT 1)
        UNION ALL SELECT 0, '' ORDER BY number DESC LIMIT 1
    )
    INSERT INTO core_auditevent
        (project_id, number, at, action, user_id, token_id, subject, details, salt, hash)
    SELECT %(project)s, number + 1, %(at)s::timestamptz, %(action)s,
        coalesce(%(user)s, ''), coalesce(%(token)s, ''), %(subject)s, %(details)s::jsonb, %(salt)s,
        encode(sha256(convert_to(hash || ':' || (number + 1) || ':' || %(digest)s, 'UTF8')), 'hex')
    FROM last
"""


def record(
    actor: Actor, action: str, subject: str, /, *new: Model, **details: str | int | bool | list[str] | None
) -> None:
    """Appends an event in the caller's transaction. Pass ids, numbers and salted digests, never content.

    The `new` rows that the event tells of are saved by the same statement, as `inserting.insert` does.
    """
    with transaction.atomic(savepoint=False):
        lock_unless_changing(actor.project)
        event = AuditEvent(
            project=actor.project,
            at=timezone.now(),
            action=action,
            user_id=actor.user_id or "",
            token_id=actor.token_id or "",
            subject=subject,
            details=details,
        )
        fields = hashed_fields(event)
        rows, values = inserting(new)
        values |= fields | {"details": json.dumps(details), "digest": digest_of(fields)}
        execute(_APPEND.format(rows=rows and f"{rows},"), values)


def last_erasure(project: Project) -> int:
    """The number of its event, or 0."""
    return project.audit_events.filter(ERASURES).values_list("number", flat=True).last() or 0


def first_broken_event(project: Project, *, after: int = 0) -> AuditEvent | None:
    """Checks the whole chain, or what follows the event numbered `after`."""
    events = project.audit_events
    previous_hash = events.filter(number=after).values_list("hash", flat=True).first() or ""
    for event in events.filter(number__gt=after).iterator():
        if event.hash != _hash(event, previous_hash):
            return event
        previous_hash = event.hash
    return None


def hashed_fields(event: AuditEvent) -> dict[str, Any]:
    return {
        "at": event.at.astimezone(UTC).isoformat(timespec="microseconds"),
        "project": event.project_id,
        "action": event.action,
        "user": event.user_id or None,
        "token": event.token_id or None,
        "subject": event.subject,
        "details": event.details,
        "salt": event.salt,
    }


def _hash(event: AuditEvent, previous_hash: str) -> str:
    return audit_chain.link(previous_hash, event.number, digest_of(hashed_fields(event)))
