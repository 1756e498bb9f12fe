"""Publishing, undoing and rebasing, for every kind. Only `review` calls it, inside `changing`."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import BaseModel

from memgate.core.access import Actor
from memgate.core.models import Decision, Job, Proposal
from memgate.core.proposals import states, withdrawal
from memgate.core.proposals.kinds import Approval, Caution, kind_of
from memgate.core.proposals.states import Move
from memgate.errors import Conflict

AnyApproval = Approval[Any, Any, Any]
OUTDATED = "outdated"  # the key of a decision's effects that holds its rivals' earlier statuses


class OverrideNeeded(Conflict):
    code = "OVERRIDE_NEEDED"

    def __init__(self, cautions: list[Caution]) -> None:
        said = " ".join(dict.fromkeys(caution.message for caution in cautions))
        super().__init__(f"{said} Give a reason (`override`) to approve it anyway.")
        self.cautions = cautions


def approval_of(actor: Actor, proposal: Proposal, choices: BaseModel) -> AnyApproval:
    kind = kind_of(proposal)
    content = kind.edited(actor, proposal, kind.content.model_validate(proposal.content), choices)
    return Approval(actor, proposal, kind.subject_of(proposal), content, choices)


def edits_in(approval: AnyApproval) -> dict[str, Any]:
    proposed = kind_of(approval.proposal).content.model_validate(approval.proposal.content).model_dump()
    return {name: value for name, value in approval.content.model_dump().items() if value != proposed[name]}


def cautions(actor: Actor, proposal: Proposal) -> list[Caution]:
    """Those that approving it unedited would need a reason for."""
    if not (proposal.is_open and proposal.content):
        return []
    kind = kind_of(proposal)
    content = kind.content.model_validate(proposal.content)
    found = kind.cautions(Approval(actor, proposal, kind.subject_of(proposal), content, kind.choices()))
    flagged = {flag["code"] for flag in proposal.blocking_flags}
    return [caution for caution in found if caution.code not in flagged]


def blocking(proposal: Proposal) -> list[Caution]:
    return [Caution(flag["code"], flag["message"]) for flag in proposal.blocking_flags]


def check(approval: AnyApproval, *, overridden: bool, shown: Collection[str] | None) -> None:
    """A reason passes the cautions whose keys are in `shown`, or with None all."""
    proposal, kind = approval.proposal, kind_of(approval.proposal)
    if is_outdated(proposal):
        raise Conflict(kind.obstacle(proposal) or f"The {kind.noun} has changed since.", code="OUTDATED")
    kind.check(approval, overridden=overridden)
    if overridden and shown is None:
        return
    answered = shown if overridden and shown else ()
    found = blocking(proposal) + kind.cautions(approval)
    if unanswered := [caution for caution in found if caution.key not in answered]:
        raise OverrideNeeded(unanswered)


def effects_of(approval: AnyApproval) -> dict[str, Any]:
    """To be stored with the decision, before it is carried out."""
    kind = kind_of(approval.proposal)
    own = [] if getattr(approval.proposal, "is_alone", False) else [approval.subject]
    earlier = {}
    if contested := [*own, *kind.displaced(approval)]:
        rivals = kind.proposals_of(*contested).open().exclude(pk=approval.proposal.pk)
        earlier = dict(rivals.values_list("pk", "status"))
    return {**kind.effects_of(approval).model_dump(mode="json"), OUTDATED: earlier}


def publish(approval: AnyApproval, decision: Decision) -> Job | None:
    states.move(approval.proposal, Move.APPROVE)
    if rivals := decision.effects[OUTDATED]:
        states.outdate(Proposal.objects.filter(pk__in=rivals))
    return kind_of(approval.proposal).publish(approval, decision)


def unpublish(actor: Actor, proposal: Proposal, decision: Decision) -> None:
    kind = kind_of(proposal)
    subject = kind.subject_of(proposal)
    latest = kind.latest(subject)
    if latest and latest.decision_id != decision.pk:
        raise Conflict(f"This cannot be undone: revision {latest.number} is built on it. Revoke it instead.")
    if not kind.is_served(subject):
        raise Conflict(f"This cannot be undone: the {kind.noun} has been revoked or replaced since.")
    if built := withdrawal.built_on(subject):
        raise Conflict(f"This cannot be undone: {', '.join(built)} is built on it. Revoke that first.")
    withdrawal.withdraw(actor, kind, subject, f"The approval of its {kind.noun} was undone.")
    kind.unpublish(actor, proposal, kind.effects.model_validate(decision.effects))
    _revive(decision.effects.get(OUTDATED, {}))


def _revive(earlier: Mapping[str, str]) -> None:
    rivals = Proposal.objects.filter(pk__in=earlier, status=Proposal.Status.OUTDATED)
    for rival in rivals.exclude(content={}):
        if not is_outdated(rival):
            states.move(rival, Move.REVIVE, earlier[rival.pk])


def is_outdated(proposal: Proposal) -> bool:
    kind = kind_of(proposal)
    latest = kind.latest(kind.subject_of(proposal))
    overtaken = proposal.base_revision != (latest.number if latest else None)
    return overtaken or bool(proposal.successor_id or kind.obstacle(proposal))


def require_rebasable(actor: Actor, proposal: Proposal) -> None:
    if not proposal.content:
        raise Conflict("This proposal was erased.", code="ERASED")
    if proposal.successor_id:
        raise Conflict(
            f"It was already rebased or edited, as {proposal.successor_id}.", code="ALREADY_DECIDED"
        )
    if obstacle := kind_of(proposal).obstacle(proposal):
        raise Conflict(obstacle)
    kind_of(proposal).check_rebase(actor, proposal)


def rebase_refusal(actor: Actor, proposal: Proposal) -> str:
    """Why an outdated proposal cannot be rebased, and what to do instead. Empty if it can."""
    try:
        require_rebasable(actor, proposal)
    except Conflict as refusal:
        return refusal.message
    return ""


def propose_again(actor: Actor, proposal: Proposal, edits: Mapping[str, Any] | None = None) -> Proposal:
    """What the proposal changed, and the edits, on the latest revision. The new proposal takes its place."""
    kind = kind_of(proposal)
    number = proposal.base_revision
    before = kind.subject_of(proposal).revisions.get(number=number).content if number else {}
    own = {name: value for name, value in proposal.content.items() if (name, value) not in before.items()}
    successor = kind.propose_again(actor, proposal, own | dict(edits or {}))
    states.replace(proposal, successor)
    return successor
