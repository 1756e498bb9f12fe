"""A failed command, a later attempt at it, and what the difference between them teaches."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from memgate.intake.lessons import output
from memgate.intake.lessons.commands import Invocation
from memgate.intake.lessons.events import Call
from memgate.intake.lessons.types import Citation


@dataclass
class Failure:
    call: Call
    between: list[Call] = field(default_factory=list)
    _lines: dict[re.Pattern[str], str] = field(default_factory=dict)

    def line(self, cue: re.Pattern[str]) -> str:
        """The first error line that shows `cue`. Every later call asks again, so the answer is kept."""
        if cue not in self._lines:
            self._lines[cue] = next((line for line in self.call.errors if cue.search(line)), "")
        return self._lines[cue]

    @cached_property
    def cause(self) -> str:
        telling = next(
            (line for line in self.call.errors if not output.is_summary(line)), self.call.errors[0]
        )
        return self.line(output.BLOCKED) or self.line(output.MISSING) or telling

    @property
    def is_about_setup(self) -> bool:
        """Neither a failing test nor a passing fault, both of which may go away whatever is tried."""
        return not (output.blames_a_test(self.cause) or output.PASSING.search(self.cause))

    @property
    def edits(self) -> list[Call]:
        return [call for call in self.between if call.edits]


@dataclass(frozen=True, slots=True)
class Remedy:
    name: str  # what makes two fixes the same lesson
    text: str
    how: str
    error: str
    subjects: tuple[str, ...]  # a later correction that names one of these cancels it
    cited: tuple[Citation, ...] = ()
    edits: tuple[Call, ...] = ()
    command: str = ""  # the opening words of the command that it concerns
    sessions: int = 1


@dataclass(frozen=True, slots=True)
class Retry:
    failure: Failure
    old: Invocation
    call: Call
    new: Invocation

    @property
    def repeats(self) -> bool:
        return self.old.head == self.new.head

    @property
    def added(self) -> list[str]:
        """The words put into the failed command, wherever they went. Empty if it changed in another way."""
        if self.old.words[0] != self.new.words[0] or not set(self.old.words) <= set(self.new.words):
            return []
        return [word for word in self.new.words if word not in self.old.words]

    @property
    def meanwhile(self) -> list[tuple[Call, Invocation]]:
        """What worked between the two attempts."""
        earlier = [(call, run) for call in self.failure.between if call.worked for run in call.runs]
        return earlier + [(self.call, run) for run in self.call.runs[: self.call.runs.index(self.new)]]

    @property
    def alone_fixed_it(self) -> bool:
        return not self.failure.edits and not self.old.only_looks
