"""Long-unused memories come up for review, a few at a time."""

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from memgate.core import jobs
from memgate.core.models import Job, Proposal
from memgate.core.proposals import Band
from memgate.core.transactions import changing
from memgate.memory import actions, flags
from memgate.memory.models import UNUSED_AFTER, Candidate, Memory

IN_THE_QUEUE = 5
UNUSED = flags.Flag(code="unused", message=f"No agent has recalled it for {UNUSED_AFTER.days} days.")


def raise_unused(job: Job) -> dict[str, int]:
    """Leaves out memories that are meant to be recalled rarely, and those that agents read from a file."""
    actor, now = jobs.actor_of(job), timezone.now()
    cutoff = now - UNUSED_AFTER
    asked = Candidate.objects.filter(
        Q(proposal__created_at__gt=cutoff) | Q(proposal__status=Proposal.Status.PENDING),
        memory=OuterRef("pk"),
    )
    with changing(job.project):
        waiting = job.project.proposals.filter(status=Proposal.Status.PENDING, flags__contains=[UNUSED])
        unused = Memory.objects.recallable(actor, now).filter(
            ~Exists(asked), project=job.project, used_at__lt=cutoff, tier="normal", loaded_from=""
        )
        chosen = unused.order_by("used_at")[: max(IN_THE_QUEUE - waiting.count(), 0)]
        raised = [actions.review_again(actor, memory, UNUSED).pk for memory in chosen]
        Proposal.objects.filter(pk__in=raised).update(band=Band.LOW)
    return {"raised": len(raised)}
