"""The `cues` assignment: lessons in, the commands, paths and errors that should hand them over out."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from pydantic import Field

from memgate.core.access import Actor
from memgate.core.models import Visibility
from memgate.memory import known
from memgate.memory.models import Memory, Observation
from memgate.memory.schemas import CUES_OF_A_KIND
from memgate.repeats import drawing, habits, history, meetings, tuning
from memgate.repeats.firing import Cue, Firings, as_cues, each_of, whole
from memgate.repeats.meetings import Meeting
from memgate.trajectories.models import Step, Trajectory
from memgate.trajectories.steps import Status
from memgate.writing import prompts
from memgate.writing.kinds import Budget, Kind, Outcome, Part
from memgate.writing.models import Assignment

LESSON_BYTES = 17_000  # of a prompt
CHARACTERS = 500
LEAD_UP_SHOWN = 4
BYTES_BESIDE_TEXT = 260  # an estimate, for planning
WORTH_ASKING = 5  # lessons

Names = Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=6)]


class Chosen(Part):
    lesson: str = Field(max_length=64)
    commands: Names
    paths: Names
    errors: Names


class Answer(Part):
    lessons: list[Chosen] = Field(max_length=200)


class Cueing(Kind[Answer]):
    name = "cues"
    answer = Answer

    def plan(self, actor: Actor, budget: Budget) -> int:
        uncued = _open_to_cues(actor).exclude(pk__in=self.made(actor).tried().listed("lessons"))
        packs = _packs(uncued if budget is Budget.NONE else uncued.filter(_met_in_a_stored_step(actor)))
        if budget is not Budget.NONE and sum(map(len, packs)) < WORTH_ASKING:
            packs = []
        wanted = [
            Assignment(
                token=actor.token if actor.is_agent else None,
                promise=-1,  # after those that may still add, reword or group lessons
                tokens=prompts.tokens(prompts.PROMPT_BYTES - LESSON_BYTES + sum(map(_bytes, pack))),
                material={"lessons": [memory.pk for memory in pack]},
            )
            for pack in packs
        ]
        self.offer(actor, "lessons", wanted)
        return 0

    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        asked = _open_to_cues(actor).filter(pk__in=assignment.material["lessons"]).order_by("pk")
        sessions = history.sessions(actor)
        met = meetings.meetings(actor, sessions, among=asked)
        blocks, room = {}, LESSON_BYTES + 1_000
        for memory in asked:
            block = _shown(memory, met.get(memory, []))
            if (room := room - prompts.size(block)) >= 0:
                blocks[memory.pk] = block
        assignment.material["lessons"] = list(blocks)
        if not blocks:
            return ""
        lessons, common = (
            prompts.data("".join(blocks.values())),
            prompts.data(habits.describe(whole(sessions))),
        )
        return prompts.fill(__package__, "cues.txt", habits=common, lessons=lessons)

    def take(self, actor: Actor, assignment: Assignment, answer: Answer) -> Outcome:
        asked = _open_to_cues(actor).filter(pk__in=assignment.material["lessons"])
        by_id = {known.short_id(memory): memory for memory in asked}
        firings, outcome = Firings.lately(actor), Outcome()
        written: dict[Memory, list[Cue]] = {}
        for chosen in answer.lessons:
            if not (memory := by_id.pop(chosen.lesson, None)):
                outcome.dropped.append(f"{chosen.lesson}: It was not asked about, or has changed since.")
                continue
            written[memory] = []
            for cue in each_of(chosen.model_dump(exclude={"lesson"})):
                if objection := _objection(cue, memory, written[memory], firings):
                    outcome.dropped.append(f"Part of {chosen.lesson}: `{cue.text}` {objection}")
                else:
                    written[memory].append(cue)
        kept = tuning.propose_cues(actor, firings, written, share=_share_asked(actor, assignment))
        for memory, cues in written.items():
            outcome.kept += any(cue in kept[memory] for cue in cues)
            outcome.dropped += [
                f"Part of {known.short_id(memory)}: `{cue.text}` would interrupt too often for what it saves."
                for cue in cues
                if cue not in kept[memory]
            ]
        return outcome


def _share_asked(actor: Actor, answered: Assignment) -> float:
    """Of all meetings, those of lessons that are not waiting for cues. The rest of the budget is theirs."""
    waiting = actor.project.assignments.filter(kind=Cueing.name).unanswered().exclude(pk=answered.pk)
    later = _open_to_cues(actor).filter(pk__in=waiting.listed("lessons"))
    met = Sum("occurrences", default=0)
    total = meetings.lessons(actor).aggregate(met=met)["met"]
    return float(1 - later.aggregate(met=met)["met"] / max(total, 1))


def _open_to_cues(actor: Actor) -> QuerySet[Memory]:
    """Cards drawn from the history, and memories that nothing announces and no edit is waiting for."""
    lessons = meetings.lessons(actor)
    announced = Q(cues__has_any_keys=["commands", "paths"]) | Q(scope="path")
    return tuning.open_cards(actor) | tuning.approved_and_at_rest(lessons).exclude(announced)


def _met_in_a_stored_step(actor: Actor) -> Exists:
    """One that the actor may read: a writer is asked once, and can choose little without it."""
    runs = Trajectory.objects.visible_to(actor).of_agents()
    return Exists(Observation.objects.filter(memory=OuterRef("pk"), evidence__step__trajectory__in=runs))


def _objection(cue: Cue, memory: Memory, taken: Sequence[Cue], firings: Firings) -> str:
    if not cue.text or (cue.kind == "paths" and not cue.text.strip("*/.!")):
        return "says nothing about when."
    if not firings.of(cue) and cue.text not in memory.text:
        return "would never have fired, and the lesson does not name it."
    if len(as_cues([*each_of(memory.cues), *taken, cue]).get("errors", ())) > CUES_OF_A_KIND:
        return f"does not fit: a memory has at most {CUES_OF_A_KIND} errors."
    return ""


def _bytes(memory: Memory) -> int:
    return prompts.size(memory.text[:CHARACTERS]) + BYTES_BESIDE_TEXT


def _packs(memories: QuerySet[Memory]) -> list[list[Memory]]:
    packs: list[list[Memory]] = []
    room = 0
    for memory in memories.only("text").order_by("-occurrences", "pk"):
        if (room := room - _bytes(memory)) < 0:
            packs.append([])
            room = LESSON_BYTES - _bytes(memory)
        packs[-1].append(memory)
    return packs


def _shown(memory: Memory, met: Sequence[Meeting]) -> str:
    """Only the first meeting, so that a replay does not credit a cue with what came later."""
    lines = [
        f"{known.short_id(memory)} (met in {max(len(met), 1)}): {prompts.one_line(memory.text, CHARACTERS)}"
    ]
    if now := [cue.text for cue in each_of(memory.cues)]:
        lines.append(f"  Cues so far: {prompts.one_line(', '.join(now), 200)}")
    if met and met[0].steps:
        before = [cue.text for cue in drawing.lead_up(met[0].steps[0])[:LEAD_UP_SHOWN]]
        lines += [f"  Before: {prompts.one_line(', '.join(before), 200)}"] if before else []
        errors = _errors(memory, met[0].steps)
        lines += [f"  Error: {prompts.one_line(quote, 160)}" for quote in errors[:1]]
    return "\n".join(lines) + "\n"


def _errors(memory: Memory, steps: Iterable[Step]) -> list[str]:
    failed = [step for step in steps if step.status == Status.ERROR]
    shared = memory.observations.filter(visibility=Visibility.SHARED, evidence__step__in=failed)
    return [quote for quote in shared.values_list("evidence__quote", flat=True) if quote]
