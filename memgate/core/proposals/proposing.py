"""Putting something in the queue."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from itertools import starmap
from typing import Any

from django.db.models import Count, Min, Model, QuerySet
from django.utils import timezone

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Proposal, Visibility
from memgate.core.prepared import Slot, prepared


class Band(IntEnum):
    """The queue is ordered by band, then the most repeated first, then the oldest."""

    FIRST = 0
    HIGH = 1
    NORMAL = 2
    LOW = 3
    OVERFLOW = 4


def propose(
    actor: Actor,
    kind: Proposal.Kind,
    *,
    title: str,
    content: Mapping[str, Any],
    why: str,
    base_revision: int | None = None,
    flags: Sequence[Mapping[str, Any]] = (),
    status: Proposal.Status = Proposal.Status.PENDING,
    band: int = Band.NORMAL,
    group: str = "",
    visibility: str = Visibility.SHARED,
    readers: Sequence[str] = (),
    batch: str = "",
    apart: bool = False,
    sessions: int = 1,
    linked: Callable[[Proposal], Iterable[Model]] | None = None,
) -> Proposal:
    """Call inside `changing`, with redacted content, and link the caller's own row to the result.

    Rows that `linked` makes are saved in the same round trip.
    """
    actor.require_contributor()
    proposal = Proposal(
        project=actor.project,
        kind=kind,
        status=status,
        title=title,
        content=content,
        base_revision=base_revision,
        digest=audit.digest_of([kind, content, base_revision]),
        flags=list(flags),
        owner=actor.user,
        token=actor.token,
        visibility=visibility,
        readers=list(readers),
        band=band,
        why=why,
        batch=batch,
        apart=apart,
        sessions=sessions,
    )
    proposal.group = group or proposal.pk
    rows = [proposal, *(linked(proposal) if linked else ())]
    audit.record(actor, f"{kind}.proposed", proposal.pk, *rows, status=status, digest=salted_digest(proposal))
    return proposal


def salted_digest(proposal: Proposal, edits: Mapping[str, Any] | None = None) -> str:
    return audit.digest_of([proposal.salt, proposal.digest, edits or {}])


@dataclass(frozen=True)
class Backlog:
    pending: int
    oldest_at: datetime | None

    @property
    def oldest_days(self) -> int:
        return (timezone.now() - self.oldest_at).days if self.oldest_at else 0


def backlog(actor: Actor) -> Backlog:
    return next(starmap(Backlog, _backlog(actor).rows(now=timezone.now())), Backlog(0, None))


@prepared
def _backlog(actor: Actor) -> QuerySet[Proposal, Any]:
    waiting = Proposal.objects.visible_to(actor).waiting(Slot("now")).daily().order_by().values("project")
    return waiting.annotate(pending=Count("*"), oldest_at=Min("queued_at")).values_list(
        "pending", "oldest_at"
    )
