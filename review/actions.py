"""Deciding proposals. Pages, the API and commands all come through `decide`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.inserting import insert
from memgate.core.models import Decision, Job, Proposal, Role, Visibility
from memgate.core.models.proposals import REASONS
from memgate.core.prepared import Slot, prepared
from memgate.core.proposals import cycle, salted_digest, states
from memgate.core.proposals.kinds import kind_of
from memgate.core.proposals.states import Move
from memgate.core.transactions import changing, is_changing
from memgate.errors import Conflict, Invalid, MemgateError, NotFound
from memgate.memory import merging
from memgate.memory.actions import propose_condition
from memgate.memory.models import Candidate
from memgate.text.redact import redact
from review import self_approval
from review.ruling import Ruling

Action, Status = Decision.Action, Proposal.Status
MAY_NEED_PREPARING = (Action.APPROVE, Action.REVISE, Action.RESTORE)


@dataclass(frozen=True)
class Decided:
    proposal: Proposal  # after a rebase or a revision, its successor
    decision: Decision
    job: Job | None = None


@dataclass(frozen=True)
class _Case:
    actor: Actor
    proposal: Proposal
    ruling: Ruling
    choices: BaseModel
    batch: str = ""
    part_of: Proposal | None = None  # whose "keep both" this is the other half of

    def record(self, *, effects: dict[str, Any] | None = None, **fields: Any) -> Decision:
        ruling = self.ruling
        preset = f"{REASONS[ruling.reason_code]}." if ruling.reason_code else ""
        decision = Decision(
            proposal=self.proposal,
            action=ruling.action,
            user=self.actor.user,
            token=self.actor.token,
            digest=ruling.digest,
            previous_status=self.proposal.status,
            reason_code=ruling.reason_code or "",
            reason=redact(f"{preset} {ruling.reason or ''}".strip()).text,
            override=redact(ruling.override or "").text,
            batch=self.batch,
            effects=(effects or {}) | ({"part_of": self.part_of.pk} if self.part_of else {}),
            **fields,
        )
        insert(decision)
        return decision

    def decide_companion(self, companion: Proposal, **fields: Any) -> None:
        ruling = Ruling(digest=companion.digest, **fields)
        choices = ruling.choices_for(kind_of(companion))
        _carry_out(_Case(self.actor, companion, ruling, choices, part_of=self.proposal))


@prepared
def _proposal(actor: Actor) -> QuerySet[Proposal]:
    related = ("candidate__memory__writer_draft", "token", "owner")
    visible = Proposal.objects.visible_to(actor).select_related(*related)
    decided = Exists(Decision.objects.filter(proposal=OuterRef("pk")))
    rivals = Candidate.objects.filter(memory=OuterRef("candidate__memory")).exclude(pk=OuterRef("pk"))
    is_alone = Q(~Exists(rivals), kind=Proposal.Kind.MEMORY)
    # Most have neither decisions nor rivals, and knowing so saves a query for each.
    return visible.annotate(has_decisions=decided, is_alone=is_alone).filter(pk=Slot("id"))


def find_proposal(actor: Actor, proposal_id: str) -> Proposal:
    proposal = _proposal(actor).first(id=proposal_id)
    if not proposal:
        raise NotFound(f"There is no proposal {proposal_id} in this project.")
    proposal.project = actor.project
    if hasattr(proposal, "candidate"):
        proposal.candidate.memory.project = actor.project
    return proposal


def may_decide(actor: Actor, proposal: Proposal) -> bool:
    own_private = proposal.visibility == Visibility.PRIVATE and proposal.owner_id == actor.user_id
    return actor.can_review or (own_private and not actor.is_agent)


def decide(
    actor: Actor, proposal_id: str, ruling: Ruling, *, batch: str = "", found: Proposal | None = None
) -> Decided:
    """`found` saves reading the proposal once more before the lock. Under the lock it is always read anew."""
    if ruling.action in MAY_NEED_PREPARING and not is_changing():
        prepare = preparation(actor, found or find_proposal(actor, proposal_id), ruling)
        if prepare:
            prepare()
    with changing(actor.project):
        return _carry_out(_case(actor, find_proposal(actor, proposal_id), ruling, batch))


def preparation(actor: Actor, proposal: Proposal, ruling: Ruling) -> Callable[[], None] | None:
    """The slow work, if any, to do just before the lock. A refusal is left to be raised under the lock."""
    kind = kind_of(proposal)

    def prepare() -> None:
        with suppress(MemgateError):
            kind.prepare(actor, proposal, choices)

    try:
        choices = _case(actor, proposal, ruling, "").choices
    except MemgateError:
        return None
    return prepare if kind.needs_preparing(proposal, choices) else None


def _case(actor: Actor, proposal: Proposal, ruling: Ruling, batch: str) -> _Case:
    if not may_decide(actor, proposal):
        actor.require(Role.REVIEWER)
    if not proposal.content:
        raise Conflict("This proposal was erased.", code="ERASED")
    if ruling.digest != proposal.digest:
        raise Conflict("This is not what you were shown. Look at it again.", code="DIGEST_MISMATCH")
    return _Case(actor, proposal, ruling, ruling.choices_for(kind_of(proposal)), batch)


def _carry_out(case: _Case) -> Decided:
    decided = _ACTIONS[case.ruling.action](case)
    audit.record(
        case.actor,
        f"{case.proposal.kind}.{decided.decision.verb}",
        case.proposal.pk,
        decision=decided.decision.pk,
        digest=salted_digest(case.proposal, decided.decision.edits),
        overridden=bool(case.ruling.override),
        batch=case.batch or None,
    )
    return decided


def standing_decision(proposal: Proposal) -> Decision | None:
    return proposal.decisions.standing().select_related("user").last()


def _require_open(case: _Case) -> None:
    proposal = case.proposal
    if proposal.status == Status.OUTDATED:
        why = cycle.rebase_refusal(case.actor, proposal) or "What it changes has changed since. Rebase it."
        raise Conflict(f"This is outdated. {why}", code="OUTDATED")
    if not proposal.is_open:
        decision = standing_decision(proposal)
        told = f"{decision.verb} by {decision.decider}" if decision else proposal.status
        raise Conflict(f"This was already {told}.", code="ALREADY_DECIDED")


def _approve(case: _Case) -> Decided:
    actor, proposal, ruling = case.actor, case.proposal, case.ruling
    _require_open(case)
    if case.batch and ruling.shown is None:  # else its page showed what keeps it out of a batch
        _require_fit_for_bulk(actor, proposal)
    is_last_approval = _is_last_approval(actor, proposal)
    approval = cycle.approval_of(actor, proposal, case.choices)
    cycle.check(approval, overridden=bool(ruling.override), shown=ruling.shown)
    edits = cycle.edits_in(approval)
    self_approval.check(actor, proposal, edits)
    effects = cycle.effects_of(approval)
    if ruling.keep_both:
        companion = propose_condition(actor, proposal.candidate.memory, ruling.keep_both)
        case.decide_companion(companion, action="approve", override=ruling.override, shown=ruling.shown)
        effects["companion"] = companion.pk
    decision = case.record(edits=edits, effects=effects)
    return Decided(proposal, decision, cycle.publish(approval, decision) if is_last_approval else None)


def _require_fit_for_bulk(actor: Actor, proposal: Proposal) -> None:
    if proposal.flags:
        raise Conflict(f"It is flagged: {proposal.flags[0]['message']}", code="NOT_IN_BULK")
    if refusal := kind_of(proposal).bulk_refusal(actor, proposal):
        raise Conflict(refusal, code="NOT_IN_BULK")


def _is_last_approval(actor: Actor, proposal: Proposal) -> bool:
    needed = kind_of(proposal).approvals_needed(proposal)
    if needed == 1:
        return True
    approvers = set(
        proposal.decisions.standing().filter(action=Action.APPROVE).values_list("user", flat=True)
    )
    if actor.user_id in approvers and len(approvers) < needed:
        raise Conflict("You have approved this already. It needs a second approver.", code="SECOND_APPROVER")
    return len(approvers | {actor.user_id}) >= needed


def _revise(case: _Case) -> Decided:
    """Hands the reviewer's edits on, as a proposal that somebody else can approve."""
    actor, proposal = case.actor, case.proposal
    _require_open(case)
    edits = cycle.edits_in(cycle.approval_of(actor, proposal, case.choices))
    if not edits:
        raise Invalid("Change something first: there is nothing to hand on.")
    decision = case.record(edits=edits)
    if case.ruling.keep_both:
        propose_condition(actor, proposal.candidate.memory, case.ruling.keep_both)
    return Decided(cycle.propose_again(actor, proposal, edits), decision)


def _reject(case: _Case) -> Decided:
    if case.proposal.status != Status.OUTDATED:
        _require_open(case)
    decision = case.record()
    states.move(case.proposal, Move.REJECT)
    return Decided(case.proposal, decision)


def _merge(case: _Case) -> Decided:
    _require_open(case)
    merge = merging.plan(case.actor, case.proposal, case.ruling.into)
    decision = case.record(effects=merge.model_dump())
    states.move(case.proposal, Move.REJECT)
    merging.carry_out(case.proposal.candidate.memory, merge)
    return Decided(case.proposal, decision)


def _snooze(case: _Case) -> Decided:
    proposal = case.proposal
    _require_open(case)
    if proposal.status != Status.PENDING:
        raise Conflict(f"Only a pending proposal can be snoozed; this one is {proposal.status}.")
    decision = case.record()
    states.snooze(proposal, timezone.now() + timedelta(days=case.ruling.snooze_days))
    return Decided(proposal, decision)


def _restore(case: _Case) -> Decided:
    proposal = case.proposal
    if proposal.status == Status.OUTDATED:
        return _rebase(case)
    if proposal.status == Status.REJECTED:
        raise Conflict(
            "This was decided, not set aside. Undo the decision to reopen it.", code="ALREADY_DECIDED"
        )
    _require_open(case)
    if proposal.status == Status.PENDING and not proposal.snoozed_until:
        raise Conflict("This is in the queue already.", code="ALREADY_DECIDED")
    decision = case.record()
    states.move(proposal, Move.QUEUE)
    return Decided(proposal, decision)


def _rebase(case: _Case) -> Decided:
    cycle.require_rebasable(case.actor, case.proposal)
    return Decided(cycle.propose_again(case.actor, case.proposal), case.record())


def _undo(case: _Case) -> Decided:
    proposal, undone = case.proposal, _decision_to_undo(case)
    if undone.action == Action.MERGE:
        merging.undo(proposal.candidate.memory, merging.Merge.model_validate(undone.effects))
    elif proposal.status == Status.APPROVED:
        cycle.unpublish(case.actor, proposal, undone)
    decision = case.record(undoes=undone)
    states.move(
        proposal, Move.UNDO, Status.OUTDATED if cycle.is_outdated(proposal) else undone.previous_status
    )
    if companion_id := undone.effects.get("companion"):
        companion = find_proposal(case.actor, companion_id)
        approved = standing_decision(companion)
        if approved and approved.action == Action.APPROVE:
            case.decide_companion(companion, action="undo", decision=approved.pk)
            case.decide_companion(companion, action="reject", reason="Keeping both was undone.")
    return Decided(proposal, decision)


def _decision_to_undo(case: _Case) -> Decision:
    """The standing one, if it is the one that the reviewer means."""
    last, meant = standing_decision(case.proposal), case.ruling.decision
    if not last:
        raise Conflict("There is no decision to undo.")
    if meant != last.pk and (meant or last.user_id != case.actor.user_id):
        raise Conflict(
            f"The decision that stands is another: this was {last.verb} by {last.decider}. "
            f"To undo that, name it as `decision`: {last.pk}.",
            code="OTHER_DECISION",
        )
    if case.proposal.status == Status.OUTDATED:
        raise Conflict("This has become outdated since, so the decision cannot be undone.", code="OUTDATED")
    if (whole := last.effects.get("part_of")) and not case.part_of:
        raise Conflict(f"This is half of keeping both. It is undone with {whole}.", code="PART_OF_ANOTHER")
    return last


_ACTIONS: dict[str, Callable[[_Case], Decided]] = {
    Action.APPROVE: _approve,
    Action.REVISE: _revise,
    Action.REJECT: _reject,
    Action.MERGE: _merge,
    Action.SNOOZE: _snooze,
    Action.RESTORE: _restore,
    Action.UNDO: _undo,
}
