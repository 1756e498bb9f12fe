"""Erasing a memory, or only the words that it took from an erased run."""

from itertools import chain

from django.db.models import Min, Q, QuerySet

from memgate.core import audit, jobs
from memgate.core.access import Actor
from memgate.core.erasure.ledger import ERASED, Ledger, holds, said_about, typed_reasons
from memgate.core.erasure.places import Place, in_proposals
from memgate.core.erasure.rights import require_admin
from memgate.core.erasure.words import GAP, Scrub, strings
from memgate.core.models import Decision, Proposal, Visibility
from memgate.core.proposals.withdrawal import withhold
from memgate.memory import grouping, index, learning, lifecycle
from memgate.memory.evidence import TEXT_FIELDS
from memgate.memory.models import (
    Candidate,
    CitationCheck,
    Evidence,
    Feedback,
    Memory,
    MemoryRevision,
    Neighbour,
    Observation,
    Wording,
)
from memgate.memory.withdrawal import send_back
from memgate.trajectories.erasure import copies, remaining
from memgate.trajectories.models import Step, Trajectory

MEMORY_COLUMNS = ("text", "paths", "tags", "loaded_from", "cues")
NOTE_COLUMNS = ("status_reason", "also_loaded_from")  # no part of what was approved
PLACES = (
    Place("memory", Memory, "", (*MEMORY_COLUMNS, *NOTE_COLUMNS)),
    Place("memory", MemoryRevision, "memory", ("content",)),
    Place("memory", Wording, "memory", ("text",)),
    Place("memory", Candidate, "memory", ("verdict", "wording")),
    Place("memory", Observation, "memory", ("text",)),
    Place("memory", Evidence, "observation__memory", TEXT_FIELDS),
    Place("memory", Feedback, "memory", ("note",)),
    *in_proposals("memory", "candidate__memory"),
)


def require_right(actor: Actor, memory: Memory) -> None:
    require_admin(actor, memory.scope if memory.revision_id else "")


def with_merged(memory: Memory) -> list[Memory]:
    """A candidate that was merged into a memory is the same lesson in other words."""
    merged = memory.supersedes.filter(revision=None).exclude(status=Memory.Status.ERASED)
    return [memory, *(each for other in merged for each in with_merged(other))]


def wordings_of(memory: Memory) -> set[str]:
    texts = (rows.values_list("text", flat=True) for rows in _history(memory))
    return {memory.text, *chain(*texts)}


def evidence_of(memory: Memory) -> QuerySet[Evidence]:
    return Evidence.objects.filter(observation__in=_history(memory)[0])


def erase(ledger: Ledger, memory: Memory) -> None:
    proposals, evidence = Proposal.objects.filter(candidate__memory=memory), evidence_of(memory)
    observations, wordings = _history(memory)
    ledger.sources.add(memory.pk)
    ledger.texts += [*wordings_of(memory), *memory.paths, *memory.tags, *strings(memory.cues)]
    ledger.texts += strings(list(evidence.values_list("quote")))
    ledger.notes |= typed_reasons(proposals) | {memory.status_reason} - {""}
    withhold(ledger.actor, memory, "Its memory was erased.")
    _unlearn(memory)
    evidence.update(**dict.fromkeys(TEXT_FIELDS, ""))
    observations.update(text="")
    wordings.delete()
    memory.feedback.update(note="")
    memory.revisions.update(content={})
    CitationCheck.objects.filter(subject=memory.pk).delete()
    _forget_neighbours(memory)
    _erase_candidates(ledger, memory.candidates.all())
    memory.status, memory.status_reason, memory.superseded_by = Memory.Status.ERASED, "", None
    memory.text, memory.paths, memory.tags, memory.loaded_from = ERASED, [], [], ""
    memory.cues = {}
    memory.reported_tags, memory.also_loaded_from = [], []
    memory.scope = "repository" if memory.scope == "path" else memory.scope
    memory.save()
    audit.record(ledger.actor, "memory.erased", memory.pk)


def erase_drawn(ledger: Ledger, run: Trajectory) -> None:
    reports = Observation.objects.filter(evidence__step__trajectory=run)
    citing = Q(pk__in=reports.values("memory")) | Q(pk__in=reports.values("grouped_from"))
    for memory in Memory.objects.filter(citing).exclude(status=Memory.Status.ERASED).order_by("pk"):
        _erase_drawn(ledger, memory, run)


def _erase_drawn(ledger: Ledger, memory: Memory, run: Trajectory) -> None:
    """What only the erased run said goes; the rest is kept for review."""
    evidence = evidence_of(memory)
    cited = evidence.filter(step__trajectory=run)
    proposals = Proposal.objects.filter(candidate__memory=memory)
    from_run = Q(pk__in=cited.values("observation")) | Q(session=f"session:{run.session or run.pk}")
    others, elsewhere = _history(memory)[0].exclude(from_run), evidence.exclude(pk__in=cited)
    if not (memory.revision or others.exists() or elsewhere.exclude(step=None).exists()):
        erase(ledger, memory)
        return
    kept = [*others.values_list("text"), *elsewhere.values_list(*TEXT_FIELDS)]
    if memory.revision and not memory.revisions.filter(evidence_ids__overlap=cited.values("pk")).exists():
        kept += memory.revisions.values_list("content")  # approved before the run came to confirm it
    notes = [*memory.candidates.values_list("verdict", "wording"), *memory.feedback.values_list("note")]
    scrub = copies(
        ledger,
        [*wordings_of(memory), *said_about(proposals), *strings(notes), memory.status_reason],
        chain(strings(kept), remaining(ledger, Step.objects.filter(citations__in=elsewhere))),
    )
    if not _says_anything(scrub(memory.text)):
        erase(ledger, memory)
        return
    ledger.sources.add(memory.pk)
    cited.update(checked=False, **dict.fromkeys(TEXT_FIELDS, ""))
    lifecycle.recount(memory)
    take_out_words(ledger, memory, scrub)


def erase_copies(ledger: Ledger) -> None:
    """Other memories' evidence quotes the steps that are blanked."""
    evidence = Evidence.objects.filter(step__in=Step.objects.filter(ledger.steps))
    quoted = chain(*evidence.values_list(*TEXT_FIELDS))
    ledger.scrub_rows(evidence, copies(ledger, quoted), *TEXT_FIELDS)


def erase_words(ledger: Ledger, memory: Memory, scrub: Scrub) -> None:
    require_right(ledger.actor, memory)
    if not _says_anything(scrub(memory.text)):
        erase(ledger, memory)
        return
    ledger.scrub_rows(Evidence.objects.filter(observation__memory=memory), scrub, *TEXT_FIELDS)
    take_out_words(ledger, memory, scrub)


def _says_anything(text: str) -> bool:
    return any(character.isalnum() for character in text)


def take_out_words(ledger: Ledger, memory: Memory, scrub: Scrub) -> None:
    ledger.scrub_rows(memory.observations.all(), scrub, "text")
    ledger.scrub_rows(memory.feedback.all(), scrub, "note")
    proposals = Proposal.objects.filter(candidate__memory=memory)
    copying = [
        pk for pk, *texts in proposals.values_list("pk", "content", "decisions__edits") if holds(texts, scrub)
    ]
    was_waiting = proposals.filter(pk__in=copying, status=Proposal.Status.PENDING).exists()
    if copying:
        _unlearn(memory)
    _erase_candidates(ledger, memory.candidates.filter(pk__in=copying))
    ledger.scrub_proposals(proposals, scrub)
    ledger.scrub_rows(memory.candidates.all(), scrub, "verdict", "wording")
    memory.revisions.filter(pk__in=[r.pk for r in memory.revisions.all() if holds(r.content, scrub)]).update(
        content={}
    )
    memory.wordings.filter(pk__in=[w.pk for w in memory.wordings.all() if holds(w.text, scrub)]).delete()
    reworded = holds([getattr(memory, name) for name in MEMORY_COLUMNS], scrub)
    ledger.scrub_rows(Memory.objects.filter(pk=memory.pk), scrub, *MEMORY_COLUMNS, *NOTE_COLUMNS)
    memory.refresh_from_db()
    if copying or reworded:
        _forget_neighbours(memory)
        index.ensure_wording(memory, memory.text, approved=memory.revision is not None)
        audit.record(ledger.actor, "memory.words_erased", memory.pk)
    if was_waiting or (reworded and memory.is_approved):
        reason = f"Erased words were replaced by {GAP}." if reworded else "Words of its proposal were erased."
        send_back(ledger.actor, memory, reason, blocking=reworded)


def _history(memory: Memory) -> tuple[QuerySet[Observation], QuerySet[Wording]]:
    """With what a merge or a grouping has moved to another memory."""
    merges = Decision.objects.filter(proposal__candidate__memory=memory, action="merge", undone_by=None)
    moved = merges.values_list("effects", flat=True).last() or {}
    own = Q(memory=memory)
    if leader := grouping.leader_of(memory):
        own |= Q(memory=leader, text=memory.text) & ~Q(text=leader.text)
    return (
        Observation.objects.filter(own | Q(grouped_from=memory) | Q(pk__in=moved.get("observations", []))),
        Wording.objects.filter(own | Q(pk__in=moved.get("wordings", []))),
    )


def _forget_neighbours(memory: Memory) -> None:
    Neighbour.objects.filter(Q(memory=memory) | Q(other=memory)).delete()


def _erase_candidates(ledger: Ledger, candidates: QuerySet[Candidate]) -> None:
    ledger.erase_proposals(Proposal.objects.filter(candidate__in=candidates))
    for candidate in candidates:
        scores = {name: score | {"why": ""} for name, score in candidate.verdict["scores"].items()}
        candidate.verdict, candidate.wording = candidate.verdict | {"reason": "", "scores": scores}, ""
        candidate.save(update_fields=["verdict", "wording"])


def _unlearn(memory: Memory) -> None:
    """A fit of the gate holds no words, but its weights were moved by them."""
    if memory.sensitive or memory.visibility != Visibility.SHARED:
        return  # never trained on
    decisions = Decision.objects.filter(proposal__candidate__memory=memory)
    decided = decisions.aggregate(at=Min("created_at"))["at"]
    if decided and memory.project.gate_fits.filter(fit__isnull=False, created_at__gte=decided).delete()[0]:
        jobs.enqueue(Actor.system(memory.project), learning.refit, long=True)
