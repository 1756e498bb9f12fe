"""What extraction gives back."""

from dataclasses import dataclass, field
from typing import Literal

from memgate.gate.types import Origin
from memgate.trajectories.steps import Outcome

LessonKind = Literal["preference", "decision", "lesson", "fact", "event"]
Source = Literal["correction", "preference", "fix", "writer"]


@dataclass(frozen=True, slots=True)
class Citation:
    key: str  # the step's
    line: int | None
    summary: str
    quote: str
    origin: Origin


@dataclass(frozen=True, slots=True)
class Lesson:
    key: str  # the same when the transcript is read again after it has grown
    text: str
    kind: LessonKind
    source: Source
    wording: str  # how the text was arrived at, for the card
    steps: tuple[Citation, ...]  # the key step first
    needs_wording: bool = False  # the text is a quotation, and no sentence followed from the steps
    paths: tuple[str, ...] = ()
    after: str = ""  # what the rest of the run showed


@dataclass(frozen=True, slots=True)
class Extraction:
    lessons: tuple[Lesson, ...]
    outcome: Outcome
    left_out: dict[str, int] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
