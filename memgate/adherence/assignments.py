"""The `adherence` assignment: whether sessions followed memories that have no check."""

from collections import Counter, defaultdict
from datetime import timedelta
from itertools import groupby, product
from typing import Any, Literal

from django.db.models import Max, Q, QuerySet, Sum
from django.utils import timezone
from pydantic import Field

from memgate.adherence import acting, counting
from memgate.adherence.excerpts import Reading
from memgate.adherence.models import CAME_UP, Judge, Judgement, Result
from memgate.adherence.surveying import watched
from memgate.core.access import Actor
from memgate.core.models import Project
from memgate.core.transactions import changing
from memgate.intake.models import FileLine
from memgate.repeats import history
from memgate.trajectories.models import Step
from memgate.writing import prompts
from memgate.writing.kinds import Budget, Kind, Outcome, Part
from memgate.writing.models import Assignment

KIND = "adherence"
CASES = 12  # in one assignment
CASE_BYTES = 2_040  # with its lesson
LESSON_CHARACTERS = 500
TOKENS_FOR_EACH_SESSION = 800  # about a quarter of what it earns for lessons
BEFORE_APPROVAL = 12  # sessions for each memory
FOR_A_BREACH = 1.5  # turns that a file's line gains, for each that the others get
QUIET = timedelta(hours=1)
LAST = -10  # as a promise: after the other kinds


class Judged(Part):
    case: int
    result: Literal["followed", "broken", "did_not_come_up", "cannot_be_judged"]
    step: int


class Answer(Part):
    cases: list[Judged] = Field(max_length=100)


class Adherence(Kind[Answer]):
    name = KIND
    answer = Answer

    def plan(self, actor: Actor, budget: Budget) -> int:
        owners = _due(actor).values_list("owner", flat=True).distinct()
        pools = product(list(owners), (False, True))
        return sum(_plan_for(actor.project, owner, budget, of_files) for owner, of_files in pools)

    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        due = _due(actor).filter(pk__in=assignment.material["cases"]).select_related("memory")
        rows = list(due.order_by("session"))
        sessions = {session.key: session for session in history.sessions(actor)} if rows else {}
        blocks, shown = defaultdict(list), {}
        for key, own in groupby((row for row in rows if row.session in sessions), lambda row: row.session):
            reading = Reading(sessions[key])
            for row in own:
                lesson = f"# Lesson: {_worded(row)}\n"
                excerpt = reading.excerpt(row.memory, CASE_BYTES - prompts.size(lesson) - 25)
                blocks[lesson].append(f"## Case {row.pk}\n{excerpt.text}\n")
                shown[str(row.pk)] = {"steps": excerpt.steps, "of": _state(row)}
        assignment.material["shown"] = shown
        material = prompts.data("\n".join(lesson + "".join(cases) for lesson, cases in blocks.items()))
        return prompts.fill(__package__, "adherence.txt", cases=material) if shown else ""

    def take(self, actor: Actor, assignment: Assignment, answer: Answer) -> Outcome:
        outcome, shown = Outcome(), assignment.material["shown"]
        with changing(actor.project):
            rows = _due(actor).filter(pk__in=shown).select_related("memory")
            waiting = {row.pk: row for row in rows if _state(row) == shown[str(row.pk)]["of"]}
            for judged in answer.cases:
                if not (row := waiting.get(judged.case)):
                    reason = "It was not asked about, or has been judged or changed since."
                elif judged.result in CAME_UP and judged.step not in shown[str(row.pk)]["steps"]:
                    reason = "It cites no step of the agent's that this case showed."
                else:
                    step = Step.objects.get(pk=judged.step) if judged.result in CAME_UP else None
                    row.settle(judged.result, step, Judge.WRITER)
                    waiting.pop(row.pk).save()
                    outcome.kept += 1
                    continue
                outcome.dropped.append(f"Case {judged.case}: {reason}")
            for row in waiting.values():  # one that the writer passes over is not paid for again
                row.settle(row.result or Result.CANNOT_BE_JUDGED, row.step, Judge.WRITER)
                row.save()
            acting.soon(actor.project)
        return outcome


def _worded(row: Judgement) -> str:
    where = f" (only for {', '.join(row.memory.paths)})" if row.memory.scope == "path" else ""
    return prompts.one_line(row.memory.text + where, LESSON_CHARACTERS)


def _state(row: Judgement) -> list[Any]:
    return [row.steps, row.memory.revision_id]


def _due(actor: Actor) -> QuerySet[Judgement]:
    due = actor.project.judgements.trusted().filter(due=True, trajectory__trimmed_at=None)
    return (due.filter(owner=actor.user) if actor.is_agent else due).filter(memory__in=watched(actor))


def plan_anew(project: Project) -> None:
    """Call under the planning lock, when there are new cases that may deserve the budget more."""
    project.assignments.filter(kind=KIND).provisional().delete()


def _plan_for(project: Project, owner: str | None, budget: Budget, of_files: bool) -> int:
    """The lines of instruction files have a budget of their own, or they would crowd out what was learned."""
    made = project.assignments.filter(kind=KIND, owner=owner)
    spent = made.filter(Q(material__has_key="of_files") if of_files else ~Q(material__has_key="of_files"))
    if of_files and (answered_at := spent.aggregate(last=Max("finished_at"))["last"]):
        # An answer changes which lines are next. What somebody asked for beyond the budget stays.
        spent.provisional().filter(material__extra=False, created_at__lt=answered_at).delete()
    loose = _due(Actor.system(project)).filter(owner=owner).exclude(pk__in=made.unanswered().listed("cases"))
    is_line = Q(memory__in=FileLine.objects.filter(file__project=project).values("memory"))
    loose = loose.filter(is_line if of_files else ~is_line)
    if budget is Budget.STRICT:  # a session that is still growing would be paid for again
        loose = loose.filter(trajectory__grown_at__lt=timezone.now() - QUIET)
    cases = _best_first(project, loose, of_files)
    runs = project.trajectories.of_agents().filter(owner=owner)
    sessions = runs.exclude(session="").values("session").distinct().count() + runs.filter(session="").count()
    earned = _tokens(CASES) + TOKENS_FOR_EACH_SESSION * sessions
    room = earned - spent.filter(material__extra=False).aggregate(sum=Sum("tokens", default=0))["sum"]
    packs = [cases[start : start + CASES] for start in range(0, len(cases), CASES)]
    for place, pack in enumerate(packs):
        room -= _tokens(len(pack))
        if room < 0 and budget is not Budget.NONE:
            return len(packs) - place
        material = {"cases": pack, "extra": room < 0} | ({"of_files": True} if of_files else {})
        project.assignments.create(
            kind=KIND, owner_id=owner, promise=LAST, tokens=_tokens(len(pack)), material=material
        )
    return 0


def _tokens(cases: int) -> int:
    return prompts.tokens(prompts.PROMPT_BYTES - (CASES - cases) * CASE_BYTES)


def _best_first(project: Project, loose: QuerySet[Judgement], of_files: bool) -> list[int]:
    """Memories take turns, the newest session first. Before approval, the most repeated get more turns.
    So does a file's line that has been broken.

    The order must not depend on how a session went, or the counts would lean that way.
    """
    chosen = dict(loose.values_list("pk", "memory__occurrences"))
    rows = project.judgements.filter(memory__in=loose.values("memory"))
    approvals = counting.approvals(loose.values("memory"))
    turns: Counter[tuple[str, bool]] = Counter()
    broken = Counter(rows.filter(result=Result.BROKEN).values_list("memory", flat=True))
    ranks = {}
    for row in rows.order_by("due", "-expected", "-started_at", "pk"):
        after = counting.is_after(row, approvals[row.memory_id])
        turns[row.memory_id, after] += 1
        turn = turns[row.memory_id, after]
        if row.pk in chosen and of_files and (after or turn <= BEFORE_APPROVAL):
            ranks[row.pk] = turn / (max(chosen[row.pk], 1) + FOR_A_BREACH * broken[row.memory_id])
        elif row.pk in chosen and after:
            ranks[row.pk] = turn / 10
        elif row.pk in chosen and turn <= BEFORE_APPROVAL:
            ranks[row.pk] = (turn + BEFORE_APPROVAL) / max(chosen[row.pk], 1)
    return sorted(ranks, key=ranks.__getitem__)
