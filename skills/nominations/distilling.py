"""The job that approving a nomination starts: a skill draft, or the reason for none and any lessons."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from memgate.core import audit, jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Proposal
from memgate.core.rest import ProposalRef
from memgate.core.transactions import changing
from memgate.errors import Conflict
from memgate.memory.candidates import Source
from memgate.memory.observing import observe
from memgate.memory.schemas import EvidenceIn, ObservationIn
from memgate.trajectories.models import Trajectory
from skills.actions import latest_revision, propose_skill
from skills.distil import Draft, Refusal, distil
from skills.distil.words import counted, overlap, terms
from skills.format.draft import SkillDraft, Triggers
from skills.models import Revision
from skills.nominations import prose
from skills.nominations.models import Nomination
from skills.nominations.runs import evidence_for, nominated_runs

NEIGHBOURS = 3
UNDONE = "The approval was undone, or a trajectory withdrawn."


def distil_nomination(job: Job) -> dict[str, Any]:
    nomination = Nomination.objects.filter(job=job).select_related("proposal").first()
    if not nomination:
        return _no_skill(UNDONE)
    if nomination.draft:
        return _drafted(nomination.draft)
    # memgate is the draft's proposer, so the reviewer who approved the runs may also decide it.
    actor = Actor.system(job.project)
    runs = nominated_runs(nomination)
    jobs.report_progress(job, 0.3)
    result = distil(runs, name=nomination.name)
    if isinstance(result, Refusal):
        return _no_skill(result.reason, _lessons(actor, result))

    result, writer_note = prose.improved(result)
    try:
        latest = latest_revision(actor, result.name)
    except Conflict as taken:
        return _no_skill(f"{taken.message} To do so, nominate the runs again with a name.")
    draft = _as_skill(actor, result, latest)
    evidence = evidence_for((entry.text, entry.sources) for entry in result.support)
    with changing(job.project):
        if not Nomination.objects.filter(job=job).exists():
            return _no_skill(UNDONE)
        proposal = propose_skill(
            actor,
            draft,
            base_revision=latest.number if latest else None,
            sources=[nomination.proposal, *(run.info.key for run in runs)],
            evidence=evidence,
            why=f"Distilled from {counted(len(runs), 'approved run')}. {writer_note}".strip(),
        ).proposal
        Nomination.objects.filter(job=job).update(draft=proposal)
        audit.record(actor, "trajectory.distilled", nomination.pk, draft=proposal.pk)
    return _drafted(proposal)


def _reference(proposal: Proposal) -> dict[str, Any]:
    return ProposalRef.from_orm(proposal).model_dump(mode="json")


def _no_skill(reason: str, candidates: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
    return {"proposal": None, "name": None, "reason": reason, "candidates": list(candidates)}


def _drafted(proposal: Proposal) -> dict[str, Any]:
    return {
        "proposal": _reference(proposal),
        "name": proposal.content.get("name"),
        "reason": None,
        "candidates": [],
    }


def _as_skill(actor: Actor, result: Draft, latest: Revision | None) -> SkillDraft:
    """Distilling under a published skill's name proposes its next revision, and keeps its files."""
    triggers = Triggers(**asdict(result.triggers))
    triggers = replace(triggers, should_not=(*triggers.should_not, *_near_misses(actor, result)))
    if latest and not latest.is_revoked:
        return replace(latest.read(), description=result.description, body=result.body, triggers=triggers)
    return SkillDraft(result.name, result.description, result.body, triggers=triggers)


def _near_misses(actor: Actor, result: Draft) -> list[str]:
    """From each of the most similar published skills, the tasks that look most like this skill's."""
    own = terms(" ".join([result.description, *result.triggers.should]))
    taken = {*result.triggers.should, *result.triggers.should_not}
    nearest = []
    for revision in Revision.objects.visible_to(actor).published().light().exclude(skill__name=result.name):
        tasks = [
            (overlap(own, terms(task)), task)
            for task in revision.boundary.triggers.should
            if task not in taken
        ]
        if close := sorted((task for task in tasks if task[0]), reverse=True)[:2]:
            nearest.append(close)
    return list(
        dict.fromkeys(task for close in sorted(nearest, reverse=True)[:NEIGHBOURS] for _, task in close)
    )


def _lessons(actor: Actor, refusal: Refusal) -> list[dict[str, Any]]:
    """They pass the gate like any observation, so a repeat of the job merges with its first try."""
    candidates = []
    for lesson in refusal.lessons:
        cited = [EvidenceIn(**item) for item in evidence_for([("Where a run met it.", lesson.sources)])]
        session = Trajectory.objects.get(pk=lesson.sources[0].run).session
        observation = ObservationIn(text=lesson.text, evidence=cited, session=session[:255] or None)
        observed = observe(actor, observation, Source(wording="template (distilled from nominated runs)"))
        candidates.append(_reference(observed.proposal))
    return candidates
