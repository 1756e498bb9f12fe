"""Deciding many proposals at once. Each gets its own decision or refusal, under one batch id."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from memgate.core import idempotency
from memgate.core.access import Actor
from memgate.core.models import Decision, Proposal, Role
from memgate.core.models.base import new_id
from memgate.core.transactions import changing
from memgate.errors import MemgateError, NotFound
from review import actions
from review.actions import Decided
from review.ruling import Ruling

Rulings = Sequence[tuple[str, Ruling]]  # each with its proposal's id

DECISIONS_IN_A_TURN = 10


@dataclass
class _Turn:
    """Decisions that share one wait for the project's lock, and one commit. Between turns, others get it."""

    prepare: Callable[[], None] | None
    rulings: list[tuple[str, Ruling]] = field(default_factory=list)


def decide_many(actor: Actor, rulings: Rulings) -> tuple[str, list[Decided | MemgateError]]:
    """Gives the batch id, which `undo_batch` takes."""
    actor.require(Role.REVIEWER)
    batch = idempotency.step(lambda: new_id("bat"))
    return batch, _decide_in_turns(actor, rulings, batch)


def undo_batch(actor: Actor, batch: str) -> list[Decided | MemgateError]:
    actor.require(Role.REVIEWER)
    made = Decision.objects.standing().filter(batch=batch, proposal__in=Proposal.objects.visible_to(actor))
    decisions = idempotency.step(lambda: list(made.reverse().values_list("pk", "proposal", "digest")))
    if not decisions:
        raise NotFound("There is no such batch, or it has been undone.")
    rulings = [
        (proposal, Ruling(action="undo", digest=digest, decision=pk)) for pk, proposal, digest in decisions
    ]
    return _decide_in_turns(actor, rulings)


def _decide_in_turns(actor: Actor, rulings: Rulings, batch: str = "") -> list[Decided | MemgateError]:
    results = []
    for turn in _turns(actor, rulings):
        if turn.prepare:
            turn.prepare()
        with changing(actor.project):
            results += [_attempt(actor, pk, ruling, batch) for pk, ruling in turn.rulings]
    return results


def _turns(actor: Actor, rulings: Rulings) -> list[_Turn]:
    """A decision that needs preparing begins a turn, since only what was prepared last is at hand."""
    visible = Proposal.objects.visible_to(actor).select_related("candidate__memory")
    found = visible.in_bulk([pk for pk, ruling in rulings if ruling.action in actions.MAY_NEED_PREPARING])
    turns: list[_Turn] = []
    for pk, ruling in rulings:
        prepare = actions.preparation(actor, found[pk], ruling) if pk in found else None
        if prepare or not turns or len(turns[-1].rulings) == DECISIONS_IN_A_TURN:
            turns.append(_Turn(prepare))
        turns[-1].rulings.append((pk, ruling))
    return turns


def _attempt(actor: Actor, proposal_id: str, ruling: Ruling, batch: str) -> Decided | MemgateError:
    decided = None  # stays so if an earlier try of this request made the decision

    def ids() -> list[str]:
        nonlocal decided
        decided = actions.decide(actor, proposal_id, ruling, batch=batch)
        return [decided.proposal.pk, decided.decision.pk]

    try:
        proposal, decision = idempotency.step(ids)
    except MemgateError as error:
        return error
    return decided or Decided(Proposal.objects.get(pk=proposal), Decision.objects.get(pk=decision))
