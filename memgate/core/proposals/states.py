"""The only code that changes a proposal's status. Call it inside `changing`."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from django.db.models import QuerySet
from django.utils import timezone

from memgate.core.models import Proposal
from memgate.core.prepared import execute

Status = Proposal.Status
OPEN = Proposal.OPEN

_MOVE = """
    UPDATE core_proposal SET status = %(status)s, snoozed_until = NULL,
        why = coalesce(%(why)s, why), queued_at = coalesce(%(queued_at)s, queued_at)
    WHERE id = %(id)s AND status = %(was)s RETURNING id
"""


@dataclass(frozen=True)
class _Allowed:
    verb: str
    sources: Collection[str]
    targets: tuple[str, ...]  # the first, unless the caller names another


class Move(_Allowed, Enum):
    APPROVE = "approve", OPEN, (Status.APPROVED,)
    REJECT = "reject", (*OPEN, Status.OUTDATED), (Status.REJECTED,)
    QUEUE = "queue", OPEN, (Status.PENDING,)
    LAPSE = "lapse", (Status.PENDING,), (Status.LAPSED,)
    OUTDATE = "outdate", OPEN, (Status.OUTDATED,)
    REVIVE = "revive", (Status.OUTDATED,), OPEN
    UNDO = "undo", (*OPEN, Status.APPROVED, Status.REJECTED), (*OPEN, Status.OUTDATED)


class IllegalMove(RuntimeError):
    """A fault in memgate: callers refuse what a user may not do before they ask for a move."""


def move(proposal: Proposal, how: Move, to: str = "", *, why: str | None = None) -> None:
    target = to or how.targets[0]
    if proposal.status not in how.sources or target not in how.targets:
        raise IllegalMove(f"Cannot {how.verb} {proposal.pk} from {proposal.status} to {target}.")
    is_queued = how is Move.QUEUE and proposal.status != Status.PENDING
    changes = {"status": target, "why": why, "queued_at": timezone.now() if is_queued else None}
    if not execute(_MOVE, changes | {"id": proposal.pk, "was": proposal.status}):
        raise IllegalMove(f"{proposal.pk} is no longer {proposal.status}.")
    vars(proposal).update({name: value for name, value in changes.items() if value is not None})
    proposal.snoozed_until = None


def move_all(proposals: QuerySet[Proposal], how: Move) -> list[str]:
    """Moves those that can move so, and gives their ids."""
    ids = list(proposals.filter(status__in=how.sources).values_list("pk", flat=True))
    if ids:
        Proposal.objects.filter(pk__in=ids).update(status=how.targets[0], snoozed_until=None)
    return ids


def outdate(proposals: QuerySet[Proposal]) -> None:
    move_all(proposals, Move.OUTDATE)


def replace(proposal: Proposal, successor: Proposal, *, why: str | None = None) -> None:
    """A proposal never changes, so an edit or a rebase of it is another, which takes its place."""
    proposal.refresh_from_db(fields=["status"])
    if proposal == successor or not (proposal.is_open or proposal.status == Status.OUTDATED):
        return
    if proposal.is_open:
        move(proposal, Move.OUTDATE, why=why)
    proposal.successor = successor
    proposal.save(update_fields=["successor"])


def snooze(proposal: Proposal, until: datetime) -> None:
    if proposal.status != Status.PENDING:
        raise IllegalMove(f"Cannot snooze {proposal.pk}, which is {proposal.status}.")
    proposal.snoozed_until = until
    proposal.save(update_fields=["snoozed_until"])
