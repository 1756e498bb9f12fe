"""What judgements lead to: a rule, a cue, or a narrower memory. Each is a proposal, and is made once."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.template.defaultfilters import pluralize

from memgate.adherence import counting, surveying
from memgate.adherence.models import CAME_UP, Judgement, Result
from memgate.checks.portable.cues import cues_met
from memgate.checks.portable.plurals import counted
from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Project, Proposal
from memgate.core.proposals import Band
from memgate.core.transactions import changing
from memgate.memory import actions, flags, index, lifecycle, occurrences
from memgate.memory.models import Feedback, Memory
from memgate.memory.schemas import Cues
from memgate.repeats import history
from memgate.repeats.drawing import cues_of
from memgate.repeats.firing import Cue, as_cues, each_of
from memgate.text.redact import has_marker

MISSING_CUE, NEVER_RELEVANT = "missing_cue", "never_relevant"  # flags
OFTEN, LATEST_MISSES = 8, 10  # sessions
MOST_CUES, CUE_CHARACTERS = 20, 300


def soon(project: Project) -> None:
    jobs.run_soon(project, act)


def act(job: Job) -> dict[str, int]:
    actor, project = Actor.system(job.project), job.project
    own = surveying.watched(actor).filter(project=project)
    new = project.judgements.filter(result=Result.BROKEN, acted_on=False)
    cues = sum(_on_broken(actor, memory) for memory in own.filter(pk__in=new.values("memory")))
    served = own.exclude(tier="background").alias(times=Count("servings")).filter(times__gte=OFTEN)
    idle = project.judgements.filter(result=Result.DID_NOT_COME_UP).exclude(served_at=None)
    rated = project.feedback.filter(rating=Feedback.Rating.IRRELEVANT)
    doubted = served.filter(Q(pk__in=idle.values("memory")) | Q(pk__in=rated.values("memory")))
    return {"cues": cues, "narrowed": sum(_on_idle(actor, memory) for memory in doubted)}


def slips(memory: Memory) -> list[occurrences.Meeting]:
    """The sessions that were served it and broke it. Those that had it before the step are relapses."""
    return [
        occurrences.Meeting(row.session, row.served_at, None, row.owner_id, bool(row.served_first), True)
        for row in counting.record_of(memory.project, memory).after
        if row.served_at and row.result == Result.BROKEN
    ]


def _on_broken(actor: Actor, memory: Memory) -> bool:
    record = counting.record_of(actor.project, memory)
    new = [row for row in record.after if row.result == Result.BROKEN and not row.acted_on]
    unreached = [row for row in new if row.served_first is False]
    if _is_being_edited(memory):  # approving either edit would outdate the other
        new, unreached = [row for row in new if row not in unreached], []
    proposed = _propose_cue(actor, memory, unreached, record)
    with changing(actor.project):
        if any(row.served_at for row in new):
            lifecycle.consider_rule(memory)
        for row in new:
            memory.judgements.filter(pk=row.pk, step=row.step_id).update(acted_on=True)
        earlier = [row.pk for row in record.before if row.result == Result.BROKEN]
        memory.judgements.filter(pk__in=earlier, served_at=None).update(acted_on=True)
    return proposed


def _propose_cue(actor: Actor, memory: Memory, new: Sequence[Judgement], record: counting.Record) -> bool:
    if not new or memory.tier != "normal" or memory.loaded_from:
        return False
    cues = surveying.cues_in_force(memory)
    asked = _flagged(memory, MISSING_CUE).values_list("content__cues", flat=True)
    known = {cue for each in [cues, *asked] for cue in each_of(each or {})}
    full = Counter(cue.kind for cue in each_of(cues))
    came_up = [row for row in record.after if row.result in CAME_UP]
    missed = [row for row in came_up if row.result == Result.BROKEN and row.served_first is False]
    suggested = {row: _suggested(row, cues) for row in [*new, *missed[:LATEST_MISSES]]}
    steps = Counter(cue for each in suggested.values() for cue in each)
    # One step's file or command is mostly beside the point, unless the lesson speaks of it.
    fitting = {
        cue: row.step.trajectory_id
        for row in new
        for cue in suggested[row]
        if row.step
        and cue not in known
        and full[cue.kind] < MOST_CUES
        and steps[cue] + _names(memory, cue) > 1
    }
    if not fitting:
        return False
    best = max(fitting, key=lambda cue: (steps[cue], _names(memory, cue)))
    message = (
        f"Since approval it came up in {counted(len(came_up), 'judged session')}, and was broken in "
        f"{len(missed)} that had not been served it by then. The new cue fires at the step that broke it in "
        f"{steps[best]}."
    )
    flag = flags.Flag(code=MISSING_CUE, message=message, trajectory=fitting[best])  # for erasure
    return _propose(actor, memory, {"cues": as_cues([*each_of(cues), best])}, flag, Band.NORMAL)


def _suggested(row: Judgement, cues: Cues) -> list[Cue]:
    """None if a cue was met by then: such a session lacked the hook, or the lesson needs a rule."""
    assert row.step
    for call in history.calls(row.step.trajectory):
        if call.step > row.step.number or cues_met(cues, call.action, call.error):
            break
        if call.step == row.step.number:
            drawn = each_of(cues_of(call))
            return [cue for cue in drawn if 0 < len(cue.text) <= CUE_CHARACTERS and not has_marker(cue.text)]
    return []


def _names(memory: Memory, cue: Cue) -> bool:
    """By a command's last word, or a file's name."""
    last = re.split(r"[ /]", cue.text)[-1]
    return bool(re.search(rf"(?<![\w-]){re.escape(last)}(?![\w-])", memory.text, re.IGNORECASE | re.ASCII))


def _on_idle(actor: Actor, memory: Memory) -> bool:
    assert memory.revision
    decided = Q(status__in=[Proposal.Status.APPROVED, Proposal.Status.OUTDATED])
    asked = Q(base_revision=memory.revision.number) | (Q(content__text=memory.text) & ~decided)
    if _flagged(memory, NEVER_RELEVANT).filter(asked).exists() or memory.rules.active().exists():
        return False
    servings = memory.servings.filter(revision=memory.revision.number)
    since = memory.revision.decision.created_at
    ratings = memory.feedback.filter(revision=memory.revision.number, token__in=servings.values("token"))
    judged = memory.judgements.trusted().filter(Q(served_at__gte=since) | Q(started_at__gte=since))
    if (
        judged.filter(result__in=CAME_UP).exists()
        or ratings.filter(rating=Feedback.Rating.HELPFUL).exists()
        or memory.observations.filter(created_at__gte=since).exclude(outcome="echo").exists()
        or _is_being_edited(memory)
    ):
        return False
    idle = judged.filter(result=Result.DID_NOT_COME_UP, served_at__isnull=False)
    reports = ratings.filter(rating=Feedback.Rating.IRRELEVANT)
    meetings = [
        occurrences.Meeting(*row)
        for row in reports.values_list("session", "created_at", "token", "token__owner")
    ]
    rated = {meeting.session for meeting in occurrences.as_counted(memory.project_id, meetings)}
    sessions = rated.union(idle.values_list("session", flat=True))
    if len(sessions) < OFTEN:
        return False
    changes, effect = _narrower(actor, memory, sessions)
    message = (
        f"It was served in {servings.count()} sessions, and is not known to have mattered in any: "
        f"it was judged not to have come up in {idle.count()}, and reported irrelevant in {len(rated)}. "
        f"Approve this to {effect}, or revoke the memory to retire it."
    )
    return _propose(actor, memory, changes, flags.Flag(code=NEVER_RELEVANT, message=message), Band.LOW)


def _narrower(actor: Actor, memory: Memory, idle: set[str]) -> tuple[dict[str, Any], str]:
    """The edit that closes the way by which it reached those sessions."""
    if memory.tier == "core":
        return {"tier": "normal"}, "stop giving it to every session"
    cues, fired = each_of(memory.cues), Counter[Cue]()
    sessions = (
        [session for session in history.sessions(actor) if session.key in idle][-OFTEN:] if cues else []
    )
    for calls in map(surveying.calls_of, sessions):
        fired.update(
            cue for cue in cues if any(cues_met(as_cues([cue]), call.action, call.error) for _, call in calls)
        )
    if noisy := [cue for cue in cues if fired[cue] > 1]:
        kept = as_cues([cue for cue in cues if cue not in noisy])
        return {"cues": kept}, f"drop the cue{pluralize(noisy)} that fired there"
    return {"tier": "background"}, "serve it only when background memories are asked for"


def _propose(actor: Actor, memory: Memory, changes: dict[str, Any], flag: flags.Flag, band: Band) -> bool:
    assert memory.revision
    index.embed([memory.text])  # before the lock
    with changing(actor.project):
        unchanged = surveying.watched(actor).filter(pk=memory.pk, revision=memory.revision)
        if _is_being_edited(memory) or not unchanged.exists():
            return False
        why = "It follows from what sessions did with the memory, which the memory's page lists."
        base = memory.revision.number
        proposal = actions.propose_revision(actor, memory.pk, changes, base_revision=base, why=why).proposal
        proposal.flags, proposal.band = [flag, *proposal.flags], band
        proposal.save(update_fields=["flags", "band"])
    return True


def _is_being_edited(memory: Memory) -> bool:
    return memory.candidates.filter(proposal__status=Proposal.Status.PENDING).exists()


def _flagged(memory: Memory, code: str) -> QuerySet[Proposal]:
    return Proposal.objects.filter(candidate__memory=memory, flags__contains=[{"code": code}])
