"""What a reviewer is shown of a candidate."""

from typing import Any

from django.db.models import QuerySet

from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.prepared import Slot, prepared
from memgate.gate.types import Relation
from memgate.memory import grouping, matching
from memgate.memory.evidence import evidence_in_order
from memgate.memory.models import Candidate, Observation
from memgate.rules.describe import describe
from memgate.rules.drafting import foreseen

SCORE_ORDER = ("reusability", "scope", "confidence", "verification", "stability", "rederivation_cost")


@prepared
def _reports(actor: Actor) -> QuerySet[Observation]:
    reports = Observation.objects.filter(actor.audience(), memory=Slot("memory"), project=actor.project)
    return reports.select_related("token", "owner").order_by("-pk")


@prepared
def _grouped() -> QuerySet[Candidate]:
    """The candidates of the other wordings on a card, with each one's latest last."""
    candidates = Candidate.objects.filter(memory__in=grouping.members(Slot("memory")))
    return candidates.select_related("proposal").order_by("memory", "proposal")


def card(actor: Actor, proposal: Proposal) -> dict[str, Any]:
    candidate = proposal.candidate
    memory = candidate.memory
    evidence = evidence_in_order(actor, memory)
    check, replayed = (
        foreseen(memory, evidence) if proposal.is_open and not candidate.needs_wording else (None, "")
    )
    related = matching.related(actor, memory)
    observations = _reports(actor).all(memory=memory.pk)
    grouped = _grouped().all(memory=memory.pk) if any(each.grouped_from_id for each in observations) else []
    conflicts = [item.memory for item in related if item.relation == Relation.CONFLICT]
    base = memory.revisions.filter(number=proposal.base_revision).first() if proposal.base_revision else None
    return {
        "candidate": candidate,
        "memory": memory,
        "content": proposal.content,
        "scores": [(name, candidate.verdict["scores"][name]) for name in SCORE_ORDER],
        "evidence": evidence,
        "last_evidence": max((item.pk for item in evidence), default=0),
        "observations": observations,
        "replaceable": [other for other in conflicts if other.project_id == actor.project.pk],
        "related": related,
        "wordings": list({each.memory_id: each for each in grouped}.values()),
        "grouped_under": grouping.leader_of(memory) if memory.superseded_by_id else None,
        "could_catch": describe(check) if check else [],
        "would_have_fired": replayed,
        "merge_target": next((item.memory for item in related if item.relation == Relation.DUPLICATE), None),
        "base": base.content if base else None,
        "base_changes": [
            (name, base.content.get(name, ""), value)
            for name, value in proposal.content.items()
            if base
            and base.content
            and name != "text"
            and (base.content.get(name) or None) != (value or None)
        ],
    }
