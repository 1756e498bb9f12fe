"""The hash-chained record of who changed what."""

import hashlib
import json
from typing import Any

from django.db import transaction
from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.models import AuditEvent, Project
from memgate.core.transactions import lock


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def record(actor: Actor, action: str, subject: str, **details: str | int | bool | list[str] | None) -> None:
    """Appends an event in the caller's transaction. Pass ids, numbers and salted digests, never content."""
    with transaction.atomic(savepoint=False):
        lock(actor.project.pk)
        last = actor.project.audit_events.values_list("number", "hash").last()
        number, previous_hash = last or (0, "")
        event = AuditEvent(
            project=actor.project,
            number=number + 1,
            at=timezone.now(),
            action=action,
            user_id=actor.user_id or "",
            token_id=actor.token_id or "",
            subject=subject,
            details=details,
        )
        event.hash = _hash(event, previous_hash)
        event.save()


def first_broken_event(project: Project) -> AuditEvent | None:
    previous_hash = ""
    for event in project.audit_events.iterator():
        if event.hash != _hash(event, previous_hash):
            return event
        previous_hash = event.hash
    return None


def _hash(event: AuditEvent, previous_hash: str) -> str:
    who = [event.project_id, event.user_id, event.token_id]
    what = [event.action, event.subject, event.details]
    return digest_of([previous_hash, event.number, event.at.isoformat(), *who, *what])
