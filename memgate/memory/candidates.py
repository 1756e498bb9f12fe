"""Scoring a memory, and giving its candidate a place in the queue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from django.db.models import Count, Model, QuerySet

from memgate.core import audit, jobs
from memgate.core.access import Actor
from memgate.core.models import Project, Proposal
from memgate.core.prepared import Slot, among, prepared
from memgate.core.proposals import Band, propose, states
from memgate.core.proposals.states import Move
from memgate.gate.judge import judge
from memgate.gate.types import Relation, Submission, Support, Verdict
from memgate.memory import flags as flagging
from memgate.memory import matching
from memgate.memory.evidence import verifies
from memgate.memory.extensions import approval_policy
from memgate.memory.index import Embedded
from memgate.memory.models import Candidate, Evidence, GateFit, Memory
from memgate.memory.schemas import MemoryContent

HIGH_SCORE = 0.75
NORMAL_SCORE = 0.5
CLEARLY_JUNK = 0.075  # from this score up, a candidate that contradicts another is not filtered
FAIR_SHARE = 25  # of one token's pending candidates, later ones queue behind everyone else's
SUPPORT_CONSIDERED = 50


@dataclass(frozen=True)
class Source:
    """What an import knows of an observation, which no API caller may claim."""

    batch: str = ""
    apart: bool = False
    needs_wording: bool = False
    wording: str = ""
    loaded_from: str = ""
    lifetime: str = ""  # as its author wrote it, in place of the gate's
    by_writer: bool = False
    why: str = ""  # set where the gate may not filter it


DIRECT = Source()


def score(
    project: Project,
    embedded: Embedded,
    content: MemoryContent,
    evidence: Sequence[Evidence],
    *,
    needs_wording: bool = False,
    confidence: float | None = None,
    occurrences: int = 1,
    rejections: int = 0,
) -> Verdict:
    support: list[Any] = sorted(evidence, key=lambda item: not item.checked)[:SUPPORT_CONSIDERED]
    submission = Submission(
        text=embedded.text,
        evidence=tuple(
            Support(e.kind, f"{e.summary}\n{e.quote}".strip(), verifies(e, embedded.text), e.origin)
            for e in support
        ),
        scope=content.scope,
        paths=tuple(content.paths),
        claimed_confidence=confidence,
        occurrences=max(occurrences, 1),
        rejections=rejections,
        needs_wording=needs_wording,
    )
    return judge(
        submission, vector=embedded.gate_vector, fit=current_fit(project), threshold=project.gate_threshold
    )


def score_again(memory: Memory, embedded: Embedded, *, needs_wording: bool = False) -> Verdict:
    return score(
        memory.project,
        embedded,
        memory.content(),
        list(Evidence.objects.of(memory).exclude(observation__outcome="echo")),
        needs_wording=needs_wording,
        occurrences=memory.occurrences,
        rejections=memory.candidates.filter(proposal__status=Proposal.Status.REJECTED).count(),
    )


def current_fit(project: Project) -> Mapping[str, Any] | None:
    newest = _newest_fit().rows(project=project.pk)
    return _load_fit(*newest[0]) if newest else None


@prepared
def _newest_fit() -> QuerySet[GateFit, Any]:
    fits = GateFit.objects.filter(project=Slot("project"), fit__isnull=False)
    return fits.order_by("-pk").values_list("pk")[:1]


@lru_cache(maxsize=32)
def _load_fit(pk: int) -> Mapping[str, Any] | None:
    fit: Mapping[str, Any] | None = GateFit.objects.get(pk=pk).fit
    return fit


def open_candidate(
    actor: Actor,
    memory: Memory,
    content: MemoryContent,
    verdict: Verdict,
    *,
    flags: Sequence[flagging.Flag] = (),
    source: Source = DIRECT,
    why: str = "",
    related: Sequence[matching.Related] | None = None,
    unsaved: Sequence[Model] = (),
) -> Candidate:
    """Proposes `content` for the memory. Given a `why`, it is a review that the gate may not filter.

    `unsaved` rows are saved in the same round trip.
    """
    candidate = Candidate(
        memory=memory,
        verdict=verdict.model_dump(),
        needs_wording=source.needs_wording,
        wording=source.wording,
    )

    def linked(proposal: Proposal) -> list[Model]:
        candidate.proposal = proposal
        return [candidate, *unsaved]

    related = _known_to_its_readers(memory, matching.related(actor, memory) if related is None else related)
    why = why or source.why
    place = _Place(Proposal.Status.PENDING, Band.HIGH, why) if why else _place(verdict, memory, related)
    if not source.batch:
        place = _held_to_fair_share(actor, place)
    leader = _group_leader(memory, related) if place.band != Band.OVERFLOW else None
    if leader and place.band < leader.band:
        Proposal.objects.filter(group=leader.group, project=memory.project_id).update(band=place.band)
    proposal = propose(
        actor,
        Proposal.Kind.MEMORY,
        title=content.text,
        content=content.model_dump(),
        base_revision=memory.revision.number if memory.revision else None,
        flags=flagging.combined([flagging.NEEDS_WORDING] if source.needs_wording else [], flags),
        status=place.status,
        band=min(place.band, leader.band) if leader else place.band,
        group=leader.group if leader else "",
        why=place.why,
        visibility=content.visibility,
        readers=content.readers,
        batch=source.batch,
        apart=source.apart,
        sessions=memory.occurrences,
        linked=linked,
    )
    _offer_to_policy(proposal, verdict)
    return candidate


def reconsider(actor: Actor, candidate: Candidate, verdict: Verdict, flags: Sequence[flagging.Flag]) -> None:
    """After a new occurrence or new evidence, a candidate can move up or return, but never drop out."""
    proposal = candidate.proposal
    related = _known_to_its_readers(candidate.memory, matching.related(actor, candidate.memory))
    place = _place(verdict, candidate.memory, related)
    if proposal.status != Proposal.Status.PENDING:
        place = _held_to_fair_share(actor, place)
    if place.status == Proposal.Status.PENDING:
        if proposal.status != Proposal.Status.PENDING:
            _requeue(actor, proposal, place)
        elif place.band <= proposal.band != Band.OVERFLOW:
            proposal.band, proposal.why = place.band, place.why
            Proposal.objects.filter(group=proposal.group, project=proposal.project_id).update(band=place.band)
    proposal.flags = flagging.combined(proposal.flags, flags)
    proposal.sessions = candidate.memory.occurrences
    proposal.save(update_fields=["band", "why", "flags", "sessions"])
    candidate.verdict = verdict.model_dump()
    candidate.save(update_fields=["verdict"])
    _offer_to_policy(proposal, verdict)


def requeue_contradicted(
    actor: Actor, memory: Memory, verdict: Verdict, match: matching.Match
) -> matching.Match:
    """Two reports that disagree are no clear case, so one that was narrowly filtered comes back."""
    other = match.memory
    disputes = match.current and match.comparison.relation == Relation.CONFLICT
    if match.standing or not (disputes and verdict.score >= CLEARLY_JUNK and matching.reaches(memory, other)):
        return match
    earlier = other.latest_candidate()
    by_gate = earlier.proposal.status == Proposal.Status.FILTERED and earlier.proposal.band == Band.LOW
    if by_gate and other.status == Memory.Status.CANDIDATE and earlier.verdict["score"] >= CLEARLY_JUNK:
        place = _held_to_fair_share(actor, _DISPUTED)
        if place.status == Proposal.Status.PENDING:
            _requeue(actor, earlier.proposal, place)
            return replace(match, standing=True)
    return match


def _requeue(actor: Actor, proposal: Proposal, place: "_Place") -> None:
    states.move(proposal, Move.QUEUE, why=place.why)
    proposal.band = place.band
    proposal.save(update_fields=["band"])
    audit.record(actor, "memory.requeued", proposal.pk)


def _known_to_its_readers(memory: Memory, related: Sequence[matching.Related]) -> list[matching.Related]:
    """All of a candidate's readers see its place, so it may rest only on what they can all see."""
    return [item for item in related if matching.reaches(item.memory, memory)]


@dataclass(frozen=True)
class _Place:
    status: Proposal.Status
    band: int
    why: str


_DISPUTED = _Place(Proposal.Status.PENDING, Band.LOW, "It scores low, but contradicts another candidate.")


def _place(verdict: Verdict, memory: Memory, related: Sequence[matching.Related]) -> _Place:
    pending = Proposal.Status.PENDING
    contradicts = any(item.relation == Relation.CONFLICT and item.memory.is_approved for item in related)
    if contradicts:
        return _Place(pending, Band.FIRST, "It contradicts a memory that agents are being served.")
    if not verdict.should_remember:
        if verdict.score >= CLEARLY_JUNK and any(item.relation == Relation.CONFLICT for item in related):
            return _DISPUTED
        return _Place(Proposal.Status.FILTERED, Band.LOW, verdict.reason)
    if memory.occurrences > 1:
        return _Place(pending, Band.HIGH, f"Met in {memory.occurrences} independent sessions.")
    if verdict.score >= HIGH_SCORE:
        return _Place(pending, Band.HIGH, verdict.reason)
    return _Place(pending, Band.NORMAL if verdict.score >= NORMAL_SCORE else Band.LOW, verdict.reason)


def _held_to_fair_share(actor: Actor, place: _Place) -> _Place:
    if not actor.token or place.status != Proposal.Status.PENDING:
        return place
    waiting = sum(count for (count,) in _pending_of(actor).rows())
    if waiting >= actor.token.pending_limit:
        why = f"'{actor.token.name}' has reached its limit of {actor.token.pending_limit} pending items."
        return _Place(Proposal.Status.FILTERED, Band.OVERFLOW, why)
    if waiting >= FAIR_SHARE and place.band != Band.FIRST:
        why = f"Behind other agents' items, as '{actor.token.name}' has {waiting} waiting. {place.why}"
        return _Place(place.status, Band.OVERFLOW, why)
    return place


@prepared
def _pending_of(actor: Actor) -> QuerySet[Proposal, Any]:
    own = Proposal.objects.filter(token=actor.token, status=Proposal.Status.PENDING, batch="")
    return own.order_by().values("token").annotate(count=Count("*")).values_list("count")


def _group_leader(memory: Memory, related: Sequence[matching.Related]) -> Proposal | None:
    alike = [item for item in related if matching.reaches(memory, item.memory)]  # a group moves as one
    similar = [item.memory.pk for item in alike if item.relation != Relation.RELATED]
    proposals = _proposals_of().all(memories=similar) if similar else []
    pending = [
        each
        for each in proposals
        if (each.status, each.project_id) == (Proposal.Status.PENDING, memory.project_id)
    ]
    return min(pending, key=lambda proposal: proposal.pk, default=None)


@prepared
def _proposals_of() -> QuerySet[Proposal]:
    """Of any status, which keeps PostgreSQL from reading the whole queue to find them."""
    proposals = Proposal.objects.filter(among("candidate__memory", "memories"), candidate__isnull=False)
    return proposals.only("project", "status", "band", "group")


def _offer_to_policy(proposal: Proposal, verdict: Verdict) -> None:
    is_pending = proposal.status == Proposal.Status.PENDING
    if proposal.project.approves_by_policy and verdict.verified and is_pending:
        jobs.enqueue(Actor.system(proposal.project), approval_policy.get(), {"proposal": proposal.pk})
