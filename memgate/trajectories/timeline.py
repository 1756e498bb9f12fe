"""A trajectory's steps, arranged for reading: each result under its call, corrections and failures marked."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import Q
from django.db.models.functions import Left

from memgate.core.access import Actor
from memgate.trajectories import extensions
from memgate.trajectories.models import Step, Trajectory
from memgate.trajectories.steps import Effect, Kind, Status

PAGE_STEPS = 200
SHOWN_CHARACTERS = 20_000  # past this, a link opens the whole step as text
SUMMARY_CHARACTERS = 140


@dataclass(frozen=True)
class Text:
    full: str
    folds_past: tuple[int, int]  # lines, characters

    @property
    def lines(self) -> int:
        return self.full.count("\n") + 1

    @property
    def is_folded(self) -> bool:
        return self.lines > self.folds_past[0] or len(self.full) > self.folds_past[1]

    @property
    def opening(self) -> str:
        return " ".join(self.full[: 4 * SUMMARY_CHARACTERS].split())[:SUMMARY_CHARACTERS]

    @property
    def shown(self) -> str:
        return self.full[:SHOWN_CHARACTERS]

    @property
    def rest(self) -> int:
        return max(len(self.full) - SHOWN_CHARACTERS, 0)


@dataclass
class Entry:
    step: Step
    folder: str
    mark: str = ""  # correction, failed or rejected
    results: list["Entry"] = field(default_factory=list)
    memories: Sequence[extensions.Lesson] = ()

    @property
    def text(self) -> Text:
        step = self.step
        if step.kind == Kind.CALL:
            paths = ", ".join(
                path.removeprefix(f"{self.folder}/") if self.folder else path for path in step.paths
            )
            return Text(step.command or paths or self._arguments(", "), (4, 400))
        folds_past = {Kind.HUMAN.value: (20, 2000), Kind.AGENT.value: (12, 1200)}.get(step.kind, (3, 300))
        return Text(step.text.strip(), (14, 1200) if self.mark == "failed" else folds_past)

    @property
    def arguments(self) -> Text | None:
        """What a call holds beyond the paths that stand for it, such as an edit's old and new text."""
        step = self.step
        if step.command or not step.paths or (step.effect == Effect.READ and len(step.arguments) < 2):
            return None
        return Text(self._arguments("\n"), (0, 0)) if step.arguments else None

    def _arguments(self, separator: str) -> str:
        return separator.join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in self.step.arguments.items()
        )


@dataclass(frozen=True)
class Moment:
    number: int
    mark: str
    words: str


def whole_text(step: Step) -> str:
    arguments = json.dumps(step.arguments, ensure_ascii=False, indent=2) if step.arguments else ""
    return "\n\n".join(filter(None, [step.text, step.command, arguments]))


def entries(actor: Actor, folder: str, steps: Sequence[Step], corrections: set[int]) -> list[Entry]:
    cited = extensions.citations.get().lessons_by_step(actor, steps)
    calls: dict[str, Entry] = {}
    timeline = []
    for step in steps:
        mark = "correction" if step.number in corrections else ""
        entry = Entry(step, folder, mark, memories=cited.get(step.pk, ()))
        call = calls.get(step.answers) if step.kind == Kind.RESULT else None
        if step.kind == Kind.RESULT:
            entry.mark = _trouble(step, call.step if call else None)
        if call:
            call.results.append(entry)
            call.mark = call.mark or entry.mark
            continue
        if step.kind == Kind.CALL:
            calls[step.key] = entry
        timeline.append(entry)
    return timeline


def _trouble(result: Step, call: Step | None) -> str:
    if result.status == Status.REJECTED:
        return "rejected"
    piped = call is not None and "|" in call.command and extensions.shows_failure.get()(result.text)
    return "failed" if result.status == Status.ERROR or piped else ""


def moments(trajectory: Trajectory) -> list[Moment]:
    """A person's turns and the calls that failed, from the whole run.

    A turn is a correction when it stops a call, when the agent concedes it, or when a lesson cites it.
    """
    cited, concedes = extensions.citations.get().cited_numbers(trajectory), extensions.concedes.get()
    wanted = Q(kind__in=[Kind.HUMAN, Kind.AGENT]) | Q(status__in=[Status.ERROR, Status.REJECTED])
    rows = trajectory.steps.filter(wanted).annotate(opening=Left("text", SUMMARY_CHARACTERS))
    found: list[Moment] = []
    previous_kind = previous_status = ""
    for number, kind, status, answers, opening in rows.values_list(
        "number", "kind", "status", "answers", "opening"
    ):
        if kind == Kind.HUMAN:
            corrects = answers or previous_status == Status.REJECTED or (found and number in cited)
            corrects = corrects and not trajectory.is_review
            found.append(Moment(number, "correction" if corrects else "person", opening))
        elif kind == Kind.AGENT:
            if previous_kind == Kind.HUMAN and len(found) > 1 and concedes(opening):
                found[-1] = Moment(found[-1].number, "correction", found[-1].words)
        elif status == Status.ERROR:
            found.append(Moment(number, "failed", opening))
        previous_kind, previous_status = kind, status
    return found
