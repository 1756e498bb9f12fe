"""The job that approving a nomination starts: a draft by template or the reason for none, then the writer."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from django.db.models import QuerySet

from memgate.checks.portable.plurals import counted
from memgate.core import audit, jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Proposal, Visibility
from memgate.core.proposals import states
from memgate.core.rest import ProposalRef
from memgate.core.transactions import changing
from memgate.errors import Conflict
from memgate.memory.candidates import Source
from memgate.memory.models import Memory
from memgate.memory.observing import observe
from memgate.memory.schemas import EvidenceIn, ObservationIn
from memgate.trajectories.models import Trajectory
from memgate.trajectories.steps import Outcome, Run
from memgate.writing import endpoint
from skills.actions import latest_revision, propose_skill
from skills.distil import Draft, Refusal, distil
from skills.distil.outline import episodes_of, outline
from skills.distil.words import overlap, terms
from skills.format.draft import SkillDraft, Triggers
from skills.matching import trigger_tests
from skills.models import Revision
from skills.nominations import linking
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
    actor, current = Actor.system(job.project), Nomination.objects.filter(job=job)
    runs = nominated_runs(nomination)
    jobs.report_progress(job, 0.3)
    result = by_template(nomination, runs)
    jobs.when_ended(job, lambda: endpoint.wake(job.project))
    for_the_writer = {"awaits_writer": any(run.info.outcome is not Outcome.FAILURE for run in runs)}
    if isinstance(result, Refusal):
        lessons = _lessons(actor, result)
        current.update(**for_the_writer)
        return _no_skill(result.reason, lessons)
    memories = linking.cued(nomination, outline(episodes_of(runs)), result)
    try:
        proposal = propose_draft(current, result, memories, why="Worded by template.", **for_the_writer)
    except Conflict as taken:
        current.update(**for_the_writer)
        return _no_skill(f"{taken.message} To do so, nominate the runs again with a name.")
    return _drafted(proposal) if proposal else _no_skill(UNDONE)


def by_template(nomination: Nomination, runs: Sequence[Run]) -> Draft | Refusal:
    """Only whole runs give lessons instead: importing has drawn those of a session, in their context."""
    result = distil(runs, name=nomination.name)
    is_whole = all(member.is_whole for member in nomination.members.select_related("trajectory"))
    return (
        Refusal(result.reason)
        if isinstance(result, Refusal) and (nomination.discovered or not is_whole)
        else result
    )


def propose_draft(
    current: QuerySet[Nomination],
    result: Draft,
    memories: Sequence[Memory],
    *,
    why: str,
    tests_examples: bool = False,
    **columns: Any,
) -> Proposal | None:
    """`current` finds the nomination for as long as it wants this draft, which replaces an undecided one."""
    if not (nomination := current.first()):
        return None
    # memgate is the draft's proposer, so the reviewer who approved the runs may also decide it.
    actor = Actor.system(nomination.proposal.project)
    latest = latest_revision(actor, result.name)
    draft = _as_skill(actor, linking.with_memories(result, memories), latest)
    if tests_examples:
        draft = _without_failing_examples(actor, draft)
    evidence = evidence_for((entry.text, entry.sources) for entry in result.support)
    evidence += [{"kind": "memory", "summary": linking.quoted(each), "memory": each.pk} for each in memories]
    runs = list(nomination.members.values_list("trajectory", flat=True))
    trigger_tests(actor, draft, Visibility.SHARED)  # leaves the vectors at hand for when the lock is held
    with changing(actor.project):
        standing = linking.approved(actor.project).filter(pk__in=[memory.pk for memory in memories])
        if not current.exists() or standing.count() < len(memories):
            return None
        proposal = propose_skill(
            actor,
            draft,
            base_revision=latest.number if latest else None,
            sources=[nomination.proposal, *runs, *memories],
            evidence=evidence,
            why=f"Distilled from {counted(len(runs), 'approved episode')}. {why}",
        ).proposal
        current.update(draft=proposal, **columns)
        if nomination.draft:
            states.replace(nomination.draft, proposal)
        audit.record(actor, "trajectory.distilled", nomination.pk, draft=proposal.pk)
    return proposal


def _without_failing_examples(actor: Actor, draft: SkillDraft) -> SkillDraft:
    """A real request may be too terse to route. One that another skill wins stays, for the reviewer."""
    tests = trigger_tests(actor, draft, Visibility.SHARED)
    failing = {test["task"] for test in tests if not test["passed"] and test["kind"] == "should"}
    should = tuple(task for task in draft.triggers.should if task not in failing)
    return replace(draft, triggers=replace(draft.triggers, should=should or draft.triggers.should))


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
