"""What extraction gives back."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from memgate.gate.types import Origin
from memgate.trajectories.steps import Outcome

LessonKind = Literal["preference", "lesson"]


@dataclass(frozen=True, slots=True)
class Citation:
    key: str  # the step's
    summary: str
    quote: str
    origin: Origin
    path: str = ""


@dataclass(frozen=True, slots=True)
class Lesson:
    """One that code is sure of, and can word."""

    key: str  # the same when the transcript is read again after it has grown
    text: str
    kind: LessonKind
    wording: str  # how the text was arrived at, for the card
    steps: tuple[Citation, ...]  # the key step first
    name: str = ""  # the same for one lesson in any session, whatever example its text holds
    sessions: int = 1  # how many must have a sighting of that name before it is queued
    paths: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()  # its cues
    errors: tuple[str, ...] = ()


class Sight(StrEnum):
    CORRECTION = "correction"
    REQUEST = "request"
    FAILURE = "failure"
    FINDING = "finding"
    REVIEW = "review"


class Role(StrEnum):
    """Why a step is shown with a sighting. The value is its label."""

    SAID = "person"
    ERROR = "error"
    FINDING = "agent found"
    REQUEST = "person had asked"
    BEFORE = "agent had said"
    STOPPED = "person stopped"
    FAILED = "agent ran"
    REPLY = "agent"
    NEXT = "agent then ran"
    WORKED = "then this worked"
    OUTCOME = "agent concluded"
    LATER = "person, later"
    CODE = "code"
    COMMENT = "comment"
    RESOLUTION = "outcome"


@dataclass(slots=True)
class Sighting:
    """One session's part of a lead."""

    kind: Sight
    key: str  # of the step that it turns on
    gist: str  # what it is compared by
    promise: float  # about 0.3 where it is just worth a look, and 1 where a lesson is likely
    context: list[tuple[Role, str]] = field(default_factory=list)  # other steps, by key
    name: str = ""  # set where sameness is exact


@dataclass(frozen=True, slots=True)
class Extraction:
    lessons: tuple[Lesson, ...]
    sightings: tuple[Sighting, ...]
    outcome: Outcome
    left_out: dict[str, int] = field(default_factory=dict)
