"""What a reviewer must be told, and give a reason for, before this wording of a lesson is served."""

from typing import Any

from django.db.models import Q, QuerySet, Value

from memgate.core.access import Actor
from memgate.core.prepared import Slot, prepared
from memgate.core.proposals.kinds import Approval, Caution
from memgate.gate.neighbours import fingerprint
from memgate.gate.types import Relation
from memgate.memory import flags, index, matching
from memgate.memory.choices import MemoryChoices
from memgate.memory.models import Evidence, Memory, Wording
from memgate.memory.schemas import MemoryContent
from memgate.trajectories.models import Revocation

MemoryApproval = Approval[Memory, MemoryContent, MemoryChoices]


def of(approval: MemoryApproval) -> list[Caution]:
    found = _revoked(approval)
    if approval.content.text != approval.proposal.content["text"]:
        found += [Caution(flag["code"], flag["message"]) for flag in flags.for_text(approval.content.text)]
    if approval.content.text != approval.subject.text:
        found += _new_conflicts(approval)
    return found


def is_revoked_as(actor: Actor, memory: Memory, text: str) -> bool:
    """Whether the memory itself is revoked, or one with these very words."""
    return bool(_revocations(actor, False).rows(memory=memory.pk, words=fingerprint(text)))


@prepared
def _revocations(actor: Actor, with_runs: bool) -> QuerySet[Memory, Any]:
    twins = Wording.objects.filter(fingerprint=Slot("words"), approved=True)
    revoked = Memory.objects.visible_to(actor).filter(status=Memory.Status.REVOKED)
    lessons = revoked.filter(Q(pk=Slot("memory")) | Q(pk__in=twins.values("memory")))
    found = lessons.values_list("status_reason", Value("This lesson"))
    if not with_runs:
        return found
    cited = Evidence.objects.visible_by_slots(actor).values("step__trajectory")
    runs = Revocation.objects.filter(trajectory__in=cited, trajectory__erased_at=None)
    return found.union(runs.values_list("reason", Value("A run that it cites")))


def _revoked(approval: MemoryApproval) -> list[Caution]:
    """The lesson, or a run that it cites. Erasing a run asks for a review of its own."""
    actor, memory, text = approval.actor, approval.subject, approval.content.text
    if memory.is_approved and text == memory.text:
        return []
    found = _revocations(actor, not memory.is_approved).rows(
        memory=memory.pk, served=memory.served_evidence, words=fingerprint(text)
    )
    reasons = {what: reason for reason, what in sorted(found)}
    return [Caution("revoked", f"{what} was revoked: {reason}") for what, reason in reasons.items()]


def _new_conflicts(approval: MemoryApproval) -> list[Caution]:
    """The card's neighbours are those of the words from before the edit."""
    actor, memory, choices = approval.actor, approval.subject, approval.choices
    known = [item.memory.pk for item in matching.related(actor, memory) if item.relation == Relation.CONFLICT]
    settled = {memory.pk, *known, *choices.supersedes, choices.keep_both and choices.keep_both.memory}
    [embedded] = index.embed([approval.content.text])
    return [
        Caution("conflict", f"As edited, it contradicts “{match.memory.text}”.")
        for match in matching.find(actor, embedded, approval.content)
        if match.current
        and match.comparison.relation == Relation.CONFLICT
        and match.memory.is_approved
        and match.memory.pk not in settled
    ]
