"""Erasing a sensitive memory when its date has passed. Ids, decisions and the audit chain stay."""

from django.db.models import Q
from django.utils import timezone

from memgate.core import audit, jobs
from memgate.core.access import Actor
from memgate.core.models import Decision, Job, Proposal, StoredReply
from memgate.core.transactions import changing
from memgate.memory.evidence import TEXT_FIELDS
from memgate.memory.models import Evidence, Memory, Neighbour
from memgate.trajectories.models import Step
from review import withdrawal

ERASED = "(erased)"


def erase_expired(job: Job) -> dict[str, int]:
    """Takes candidates too: the date holds whether or not anyone approved them."""
    actor, now = jobs.actor_of(job), timezone.now()
    with changing(job.project):
        sensitive = job.project.memories.filter(sensitive=True).exclude(status=Memory.Status.ERASED)
        ended = [each for each in sensitive if (each.expires_at or each.content().expiry(now) or now) <= now]
        for memory in ended:
            erase(actor, memory)
    return {"erased": len(ended)}


def erase(actor: Actor, memory: Memory) -> None:
    """Call inside `changing`. Blanks its words and, if it was approved, the steps that it cites."""
    withdrawal.withhold_derived(actor, memory, "Its memory was erased.")
    for merged in memory.supersedes.filter(revision=None).exclude(status=Memory.Status.ERASED):
        erase(actor, merged)
    evidence = Evidence.objects.filter(observation__memory=memory)
    if memory.revision:  # an agent's word alone blanks no transcript
        Step.objects.filter(citations__in=evidence).update(text="", arguments={}, command="", paths=[])
    evidence.update(**dict.fromkeys(TEXT_FIELDS, ""))
    memory.observations.update(text="")
    memory.feedback.update(note="")
    memory.revisions.update(content={})
    memory.wordings.all().delete()
    Neighbour.objects.filter(Q(memory=memory) | Q(other=memory)).delete()
    _erase_proposals(memory)
    memory.status, memory.status_reason, memory.text = Memory.Status.ERASED, "", ERASED
    memory.scope = "repository" if memory.scope == "path" else memory.scope
    memory.paths, memory.tags, memory.loaded_from = [], [], ""
    memory.save()
    audit.record(actor, "memory.erased", memory.pk)


def _erase_proposals(memory: Memory) -> None:
    proposals = Proposal.objects.filter(candidate__memory=memory)
    for subject in (memory.pk, *proposals.values_list("pk", flat=True)):
        StoredReply.objects.filter(token__project=memory.project_id, body__contains=subject).delete()
    Decision.objects.filter(proposal__in=proposals).update(edits={}, reason="", override="", digest="")
    undecided = proposals.exclude(status__in=[Proposal.Status.APPROVED, Proposal.Status.REJECTED])
    undecided.update(status=Proposal.Status.OUTDATED)
    proposals.update(title=ERASED, content={}, digest="", salt="", flags=[], why="")
    for candidate in memory.candidates.all():
        scores = {name: score | {"why": ""} for name, score in candidate.verdict["scores"].items()}
        candidate.verdict, candidate.wording = candidate.verdict | {"reason": "", "scores": scores}, ""
        candidate.save(update_fields=["verdict", "wording"])
