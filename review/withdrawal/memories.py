from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Proposal, Visibility
from memgate.core.transactions import changing
from memgate.errors import Conflict, Forbidden, Invalid
from memgate.memory.actions import find_memory
from memgate.memory.models import Memory
from memgate.text.redact import redact
from review.withdrawal import derived


def revoke_memory(actor: Actor, memory_id: str, reason: str) -> Memory:
    if actor.is_agent:
        raise Forbidden("An agent token never revokes.")
    if not reason.strip():
        raise Invalid("A revocation needs a reason.")
    with changing(actor.project):
        memory = find_memory(actor, memory_id, own_project=True)
        if memory.visibility != Visibility.PRIVATE:
            actor.require_reviewer_of(memory.scope)
        if memory.status == Memory.Status.REVOKED:
            return memory
        if not memory.revision or memory.status == Memory.Status.ERASED:
            raise Conflict(f"This memory's status is {memory.status}, so there is nothing to revoke.")
        memory.status, memory.status_reason = Memory.Status.REVOKED, redact(reason.strip()).text
        memory.save(update_fields=["status", "status_reason"])
        edits = Proposal.objects.filter(candidate__memory=memory, status=Proposal.Status.PENDING)
        edits.update(status=Proposal.Status.OUTDATED)
        derived.withhold(actor, memory, f"Its memory was revoked: {memory.status_reason}")
        audit.record(actor, "memory.revoked", memory.pk, revision=memory.revision.number)
    return memory
