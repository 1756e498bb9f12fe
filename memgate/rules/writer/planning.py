"""Which lessons the writer is asked about, and in which assignments."""

import math
import re
from collections import defaultdict

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from memgate.core.access import Actor
from memgate.core.models import Project
from memgate.memory import known
from memgate.memory.models import Evidence, Memory, Observation
from memgate.repeats.meetings import lessons
from memgate.rules import escalation
from memgate.rules.models import WriterDraft
from memgate.writing import prompts
from memgate.writing.kinds import Budget
from memgate.writing.models import Assignment

KIND = "rules"
LESSONS_IN_ONE = 12
RUNS_FOR_A_LESSON = 2  # of the history, earn one more lesson a draft that nobody asked for
# Room is left for the lines of source that `memgate reflect next` adds in a checkout.
PROMPT_BYTES = prompts.PROMPT_BYTES - 2_500
_BYTES_OF_INSTRUCTIONS = 8_000
_BAN = (
    r"(?:\b(?:never|not|cannot|avoid|instead|rather than|otherwise|always|must|before)\b|n['’]t\b|[不禁别须])"
)
_RULES_OUT = re.compile(_BAN, re.IGNORECASE)
_RULES_OUT_CODE = re.compile(rf"{_BAN}[^.:;`]{{0,40}}`|`[^.:`]{{0,40}}{_BAN}", re.IGNORECASE)


def plan(actor: Actor, budget: Budget) -> int:
    made = Assignment.objects.filter(project=actor.project, kind=KIND)
    provisional, in_hand = made.provisional(), made.tried().unanswered().listed("lessons")
    held_back = _admit(actor, budget, in_hand)
    by_owner = defaultdict(list)
    for draft in waiting(Actor.system(actor.project)).exclude(pk__in=in_hand):
        by_owner[_owner(actor, draft)].append(draft.pk)
    wanted = [
        (owner, ids[start : start + LESSONS_IN_ONE])
        for owner, ids in by_owner.items()
        for start in range(0, len(ids), LESSONS_IN_ONE)
    ]
    if wanted != [(each.owner_id, each.material["lessons"]) for each in provisional.order_by("-promise")]:
        provisional.delete()
        for position, (owner, ids) in enumerate(wanted):
            lessons_bytes = (PROMPT_BYTES - _BYTES_OF_INSTRUCTIONS) * len(ids) // LESSONS_IN_ONE
            Assignment.objects.create(
                project=actor.project,
                kind=KIND,
                owner_id=owner,
                promise=-1 - position,  # last, when the lessons have been worded, grouped and counted
                tokens=prompts.tokens(_BYTES_OF_INSTRUCTIONS + lessons_bytes),
                material={"lessons": ids},
            )
    return math.ceil(held_back / LESSONS_IN_ONE)


def waiting(actor: Actor) -> QuerySet[WriterDraft]:
    """First answers come first, so that later rounds share assignments."""
    drafts = WriterDraft.objects.undecided().filter(
        state=WriterDraft.State.OPEN, memory__in=_without_a_rule(actor)
    )
    return drafts.select_related("memory__revision").order_by("rounds", "-memory__occurrences", "pk")


def _without_a_rule(actor: Actor) -> QuerySet[Memory]:
    return lessons(actor).exclude(rules__status="active")


def _admit(actor: Actor, budget: Budget, in_hand: set[str]) -> int:
    """Candidates too, so that one sitting of the writer is enough. Gives how many the budget left."""
    project: Project = actor.project
    current = _without_a_rule(Actor.system(project))
    drafts = WriterDraft.objects.filter(memory__project=project)
    unread = drafts.filter(rounds=0).exclude(pk__in=in_hand)
    unread.exclude(memory__in=current).delete()
    provisional = unread.filter(early=True)  # a more promising lesson may yet take the place of each
    settled = drafts.exclude(pk__in=provisional)
    weight = F("occurrences") + (escalation.RELAPSE_WEIGHT - 1) * F("relapses")
    unruled = current.filter(lifetime="long_term", rule_drafts=None).exclude(writer_draft__in=settled)
    ranked = unruled.alias(weight=weight).order_by("-weight", "pk")
    earned = list(ranked.filter(weight__gte=max(project.rule_threshold, 2)).values_list("pk", flat=True))
    allowed = LESSONS_IN_ONE + project.trajectories.count() // RUNS_FOR_A_LESSON
    room = max(allowed - settled.filter(asked=False).count(), 0)
    admitted = earned if budget is Budget.NONE else earned[:room]
    early = _most_mechanical(ranked.exclude(pk__in=earned), room - len(earned))
    provisional.exclude(pk__in=early).delete()
    rows = [WriterDraft(memory_id=pk, early=pk in early) for pk in admitted + early]
    WriterDraft.objects.bulk_create(rows, ignore_conflicts=True)
    return len(earned) - len(admitted)


def _most_mechanical(memories: QuerySet[Memory], most: int) -> list[str]:
    """Few sessions put a lesson into words, however many broke it. Only a check can count those."""
    from_history = Observation.objects.filter(memory=OuterRef("pk"), by_writer=True)
    rows = memories.filter(Exists(from_history), text__contains="`").values_list("pk", "text", "occurrences")
    promise = {
        pk: sessions + 2 * bool(_RULES_OUT_CODE.search(text))
        for pk, text, sessions in (rows if most > 0 else ())
        if _RULES_OUT.search(text)
    }
    return sorted(promise, key=lambda pk: -promise[pk])[:most]


def _owner(actor: Actor, draft: WriterDraft) -> str | None:
    """Whose transcripts the writer is shown. An approved lesson is for whichever agent asks first."""
    memory = draft.memory
    if draft.rounds and (memory.is_approved or not draft.owner_id):
        return draft.owner_id
    if not memory.is_approved:
        own = Memory.objects.filter(known.from_its_owners_runs(), pk=memory.pk).exists()
        return memory.owner_id if own else None
    if actor.is_agent:
        return actor.user_id
    cited = Evidence.objects.filter(~Q(step=None), observation__memory=memory)
    owners = cited.values_list("step__trajectory__owner").annotate(steps=Count("*")).order_by("-steps")
    return next((owner for owner, _ in owners), memory.owner_id)
