"""Undecided candidates that the writer took for one lesson share a card, until a reviewer splits them."""

from django.db.models import Q, QuerySet

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.prepared import Slot
from memgate.core.proposals import states
from memgate.core.proposals.states import Move
from memgate.gate.types import Relation, Verdict
from memgate.memory import candidates, flags, index, lifecycle, matching
from memgate.memory.models import Candidate, Evidence, Memory, Neighbour, Observation

SAME = "The writer judged them to be one lesson."
SPLIT = "A reviewer split them."


def is_undecided(memory: Memory) -> bool:
    """New, waiting, and untouched by any reviewer."""
    if memory.status != Memory.Status.CANDIDATE:
        return False
    proposal = memory.latest_candidate().proposal
    return proposal.status == Proposal.Status.PENDING and not proposal.decisions.exists()


def judge_same(actor: Actor, preferred: Memory, other: Memory) -> None:
    """Puts both on the card of `preferred`, or of `other` if only that applies widely enough.

    Call inside `changing`. If either has been decided, they stay apart and are shown as duplicates.
    """
    for memory in (preferred, other):
        memory.refresh_from_db()
    kept_apart = Neighbour.objects.between(preferred, other).filter(why=SPLIT).exists()
    if preferred == other or kept_apart:
        return
    relate(preferred, other, Relation.DUPLICATE, SAME)
    if is_undecided(preferred) and is_undecided(other):
        for leader, follower in ((preferred, other), (other, preferred)):
            if matching.covers(leader, follower.content()) and matching.reaches(follower, leader):
                _fold(actor, leader, follower)
                return


def judge_conflict(actor: Actor, first: Memory, second: Memory) -> None:
    """Call inside `changing`."""
    relate(first, second, Relation.CONFLICT, "The writer judged that they conflict.")
    for memory in filter(is_undecided, (first, second)):
        candidates.reconsider(actor, memory.latest_candidate(), _verdict(memory), [])


def _fold(actor: Actor, leader: Memory, follower: Memory) -> None:
    Memory.objects.filter(pk__in=members(follower)).update(superseded_by=leader)
    follower.observations.filter(grouped_from=None).update(grouped_from=follower)
    follower.observations.update(memory=leader)
    follower.wordings.update(memory=leader)
    follower.status, follower.superseded_by = Memory.Status.SUPERSEDED, leader
    follower.save(update_fields=["status", "superseded_by"])
    states.move(follower.latest_candidate().proposal, Move.OUTDATE, why=f"{SAME} They share a card.")
    lifecycle.recount(leader)
    found = flags.for_evidence(list(Evidence.objects.of(leader)))
    candidates.reconsider(actor, leader.latest_candidate(), _verdict(leader), found)
    audit.record(actor, "memory.grouped", follower.pk, into=leader.pk)


def members(leader: Memory | Slot) -> QuerySet[Memory]:
    """The other wordings on this memory's card."""
    grouped = Observation.objects.filter(memory=leader).values("grouped_from")
    return Memory.objects.filter(pk__in=grouped, status=Memory.Status.SUPERSEDED).order_by("pk")


def leader_of(memory: Memory) -> Memory | None:
    return Memory.objects.filter(observations__grouped_from=memory).first()


def split(actor: Actor, follower: Memory, leader: Memory) -> Candidate:
    """Gives a wording its evidence and a card of its own again. Call inside `changing`."""
    own = Q(grouped_from=follower) | Q(grouped_from=None, text=follower.text)
    Observation.objects.filter(own, memory=leader).update(memory=follower, grouped_from=None)
    leader.wordings.filter(text=follower.text, approved=False).update(memory=follower)
    follower.status, follower.superseded_by = Memory.Status.CANDIDATE, None
    follower.save(update_fields=["status", "superseded_by"])
    for memory in (leader, follower):
        lifecycle.recount(memory)
    relate(follower, leader, Relation.RELATED, SPLIT)
    if is_undecided(leader):
        candidates.reconsider(actor, leader.latest_candidate(), _verdict(leader), [])
    earlier = follower.latest_candidate()
    source = candidates.Source(
        earlier.proposal.batch, earlier.proposal.apart, earlier.needs_wording, earlier.wording
    )
    audit.record(actor, "memory.split", follower.pk, out_of=leader.pk)
    proposer = Actor(actor.project, actor.role, earlier.proposal.owner, earlier.proposal.token)
    return candidates.open_candidate(
        proposer,
        follower,
        follower.content(),
        _verdict(follower),
        flags=earlier.proposal.flags,
        source=source,
    )


def _verdict(memory: Memory) -> Verdict:
    unworded = memory.latest_candidate().needs_wording
    return candidates.score_again(memory, index.stored(memory), needs_wording=unworded)


def relate(first: Memory, second: Memory, relation: str, why: str) -> None:
    """Records a judgement of the pair, which is then not asked for again.

    A conflict with an approved memory stands, whatever the judgement.
    """
    links = Neighbour.objects.between(first, second)
    if (first.is_approved or second.is_approved) and links.filter(relation=Relation.CONFLICT).exists():
        links.update(judged=True)
        return
    judged = {"relation": relation, "why": why, "judged": True}
    if not links.update(**judged):
        Neighbour.objects.create(memory=first, other=second, **judged)
