"""The opt-in policy that approves verified, low-risk memories. It never sees skills or rules."""

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Proposal, Visibility
from memgate.core.transactions import changing
from memgate.gate.types import Relation
from memgate.memory import matching
from memgate.memory.candidates import HIGH_SCORE
from memgate.memory.models import Candidate, Evidence
from review.actions import decide
from review.ruling import Ruling


def apply(job: Job) -> dict[str, bool]:
    actor = jobs.actor_of(job)
    with changing(job.project):
        candidate = Candidate.objects.select_related("proposal", "memory").get(pk=job.arguments["proposal"])
        approved = job.project.approves_by_policy and _is_low_risk(actor, candidate)
        if approved:
            reason = "Verified and low-risk."
            decide(
                actor, candidate.pk, Ruling(action="approve", digest=candidate.proposal.digest, reason=reason)
            )
    return {"approved": approved}


def _is_low_risk(actor: Actor, candidate: Candidate) -> bool:
    proposal, memory = candidate.proposal, candidate.memory
    # An agent can attach a real step to any claim, so a step counts only if an import cited it.
    extracted = Evidence.objects.of(memory).filter(checked=True, origin="person", observation__outcome="new")
    if actor.project.forbids_self_approval:
        extracted = extracted.exclude(step=None)  # or a reviewer would approve by vouching
    return (
        proposal.status == Proposal.Status.PENDING
        and not (proposal.flags or proposal.base_revision or proposal.decisions.exists())
        and candidate.verdict["score"] >= HIGH_SCORE
        and extracted.exists()
        and (bool(proposal.batch) or extracted.filter(step=None).exists())
        and memory.visibility == Visibility.SHARED
        and memory.scope in ("path", "repository")
        and memory.tier != "core"
        and not memory.sensitive
        and all(item.relation == Relation.RELATED for item in matching.related(actor, memory))
    )
