"""When a run is withdrawn, the memories that were approved on its evidence go back to review."""

from django.db.models import QuerySet

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.memory import candidates, flags, index
from memgate.memory.models import Evidence, Memory
from memgate.trajectories.models import Trajectory
from review.withdrawal import derived


def approved_on(run: Trajectory) -> QuerySet[Memory]:
    cited = Evidence.objects.filter(step__trajectory=run)
    return run.project.memories.filter(
        status__in=[Memory.Status.ACTIVE, Memory.Status.ENFORCED],
        revision__evidence_ids__overlap=cited.values("pk"),
    )


def withhold(actor: Actor, run: Trajectory, reason: str) -> None:
    """Call inside `changing`."""
    for memory in approved_on(run):
        send_back(actor, memory, f"Its source {run.pk} has been withdrawn: {reason}")


def send_back(actor: Actor, memory: Memory, reason: str, *, blocking: bool = False) -> None:
    """Proposes the memory as it stands. An approved one is not served meanwhile."""
    if memory.is_approved:
        memory.status, memory.status_reason = Memory.Status.STALE, reason
        memory.save(update_fields=["status", "status_reason"])
        derived.withhold(actor, memory, "A source of its memory was withdrawn.")
        audit.record(actor, "memory.stale", memory.pk, withheld=True)
    flag = flags.Flag(code="source_withdrawn", message=reason, blocking=blocking)
    verdict = candidates.score_again(memory, index.embed([memory.text])[0])
    why = "It is not served until it is approved again." if memory.revision else "Its source was withdrawn."
    found = [flag, *flags.for_text(memory.text)]
    reopened = candidates.open_candidate(
        Actor.system(memory.project), memory, memory.content(), verdict, flags=found, why=why
    )
    if memory.visibility != "shared":  # its owner must be able to see the proposal
        Proposal.objects.filter(pk=reopened.pk).update(owner=memory.owner)
