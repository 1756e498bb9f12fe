"""When a lesson has earned a rule, and when a rule has earned another stage. Each step is a proposal."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import F, Max, Q, QuerySet

from memgate.checks.portable.plurals import counted
from memgate.checks.schema import stages_for
from memgate.core.access import Actor
from memgate.core.models import Job, Project, Proposal, Visibility
from memgate.core.transactions import changing
from memgate.memory import occurrences
from memgate.memory.models import Memory
from memgate.rules import actions, drafting
from memgate.rules.extensions import judged_slips
from memgate.rules.models import Rule, RuleDraft

RELAPSE_WEIGHT = 2


@dataclass(frozen=True)
class Recurrence:
    """Independent sessions that met a lesson, of which some were relapses."""

    sessions: int
    relapses: int
    judged: int = 0  # of the relapses, those that were judged to have broken it

    @property
    def weight(self) -> int:
        return self.sessions + (RELAPSE_WEIGHT - 1) * self.relapses

    def __str__(self) -> str:
        met = counted(self.sessions, "independent session")
        met += f", with {counted(self.relapses, 'relapse')}" * bool(self.relapses)
        return met + f" ({self.judged} judged to have broken it after being served it)" * bool(self.judged)


def consider(job: Job) -> dict[str, Any]:
    """Runs when an approved memory is met again. With `force`, a reviewer has asked for a rule."""
    actor, force = Actor.system(job.project), job.arguments.get("force", False)
    with changing(job.project):
        memory = job.project.memories.get(pk=job.arguments["memory"])
        outcome = _next_step(actor, memory, force=force)
    if isinstance(outcome, str):
        return {"proposal": None, "reason": outcome}
    return {"proposal": {name: getattr(outcome, name) for name in ("id", "kind", "status", "digest")}}


def _next_step(actor: Actor, memory: Memory, *, force: bool) -> Proposal | str:
    """A proposal, or the reason that there is none."""
    if not memory.is_approved or memory.visibility != Visibility.SHARED:
        return "Only a memory that is approved and shared becomes a rule."
    if memory.sensitive:
        return "A sensitive memory will be erased, and a rule would keep its words."
    earlier = Proposal.objects.filter(rule_draft__memory=memory).order_by("pk")
    if waiting := earlier.filter(status=Proposal.Status.PENDING).last():
        return waiting
    if rules := list(memory.rules.active()):
        climbs = [climb(rule, force=force) for rule in rules]
        return next(filter(None, climbs), "Its rule needs no higher stage now.")
    if not force and memory.rules.filter(status=Rule.Status.REVOKED).exists():
        return "Its rule was revoked, so only a person proposes another."
    if not force and memory.lifetime != "long_term":
        return "A lesson that will not last is made a rule only by a person."
    met = _recurrence(actor.project, memory, None, since=_last_judged(earlier))
    if not force and met.weight < actor.project.rule_threshold:
        return drafting.offer_early(memory) or f"Met in {met}, which is below the project's threshold."
    why = "A reviewer asked for it." if force else f"The lesson was met in {met}."
    return drafting.draft_rule(memory, why, asked=force)


def climb(rule: Rule, *, force: bool = False) -> Proposal | None:
    """Proposes the next stage when the lesson keeps coming up at this one. Call inside `changing`."""
    stage = _neighbouring_stage(rule, +1)
    proposals = Proposal.objects.filter(rule_draft__rule=rule)
    if not stage or proposals.filter(status=Proposal.Status.PENDING).exists():
        return None
    met = _recurrence(rule.project, rule.memory, rule, since=_last_judged(proposals))
    doubted = rule.false_hits.filter(revision=rule.number or 0).exists()
    if not force and (doubted or met.weight < rule.project.rule_threshold):
        return None
    why = "A reviewer asked for it." if force else f"Since the rule was last reviewed, it came up in {met}."
    return _restage(rule, stage, RuleDraft.Cause.CLIMB, why)


def step_down(rule: Rule) -> Proposal | None:
    """However many false hits are reported, they open one review. Call inside `changing`."""
    stage = _neighbouring_stage(rule, -1)
    if not stage or rule.open_proposals().filter(rule_draft__cause=RuleDraft.Cause.FALSE_HIT).exists():
        return None
    why = f"A false hit was reported on revision {rule.number}."
    return _restage(rule, stage, RuleDraft.Cause.FALSE_HIT, why)


def without_a_rule(actor: Actor) -> QuerySet[Memory]:
    """Lessons that have earned a rule, for which none has been proposed."""
    project: Project = actor.project
    memories = project.memories.filter(
        status=Memory.Status.ACTIVE, visibility=Visibility.SHARED, rule_drafts=None
    )
    wanted = Q(writer_draft__early=False)
    earned = Q(
        lifetime="long_term", occurrences__gte=project.rule_threshold - (RELAPSE_WEIGHT - 1) * F("relapses")
    )
    return memories.filter(wanted | earned).order_by("-occurrences", "pk")


def _neighbouring_stage(rule: Rule, step: int) -> str | None:
    if not rule.in_force:
        return None
    current = rule.in_force.parsed()
    stages = stages_for(current.check)
    position = stages.index(current.stage) + step
    return stages[position] if 0 <= position < len(stages) else None


def _restage(rule: Rule, stage: str, cause: RuleDraft.Cause, why: str) -> Proposal:
    assert rule.revision
    fields = {name: value for name, value in rule.revision.content.items() if name != "memory"}
    actor = Actor.system(rule.project)
    return actions.propose_rule(
        actor, fields | {"stage": stage}, base_revision=rule.number, cause=cause, why=why
    )


def _last_judged(proposals: QuerySet[Proposal]) -> datetime | None:
    """Evidence from before this has been before a reviewer, and does not count twice."""
    judged = proposals.exclude(status=Proposal.Status.OUTDATED)
    moments = judged.aggregate(proposed=Max("created_at"), decided=Max("decisions__created_at"))
    return max(filter(None, moments.values()), default=None)


def _recurrence(
    project: Project, memory: Memory | None, rule: Rule | None, *, since: datetime | None
) -> Recurrence:
    slips = judged_slips.get()(memory) if memory else []
    meetings = occurrences.meetings_of(memory) + slips if memory else []
    if rule:
        hits = rule.hits.filter(revision=rule.number or 0).values("session", "token", "token__owner")
        meetings += [
            occurrences.Meeting(hit["session"], hit["last"], hit["token"], hit["token__owner"])
            for hit in hits.annotate(last=Max("at"))
        ]
    met = occurrences.as_counted(project.pk, meetings)
    known = {meeting.session for meeting in met if since and meeting.at <= since}
    relapsed = {meeting.session for meeting in met if meeting.relapse and (not since or meeting.at > since)}
    judged = relapsed & {slip.session for slip in slips if slip.relapse}
    return Recurrence(
        len({meeting.session for meeting in met} - known | relapsed), len(relapsed), len(judged)
    )
