"""A failed command, a later attempt at it, and what the difference between them teaches."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from memgate.intake.lessons import output
from memgate.intake.lessons.commands import Invocation
from memgate.intake.lessons.events import Call, Words
from memgate.intake.lessons.types import Citation


@dataclass
class Failure:
    call: Call
    between: list[Call] = field(default_factory=list)
    explanation: Words | None = None  # the agent's first words after it
    _lines: dict[re.Pattern[str], str] = field(default_factory=dict)

    def line(self, cue: re.Pattern[str]) -> str:
        """The first error line that shows `cue`. Every later call asks again, so the answer is kept."""
        if cue not in self._lines:
            self._lines[cue] = next((line for line in self.call.errors if cue.search(line)), "")
        return self._lines[cue]

    @cached_property
    def cause(self) -> str:
        return self.line(output.BLOCKED) or self.line(output.MISSING) or self.call.errors[0]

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
    def alone_fixed_it(self) -> bool:
        return self.call.worked and not self.failure.edits and not self.old.only_looks

    def got_past(self, error: str) -> bool:
        return not self.call.rejected and all(
            output.gist(line) != output.gist(error) for line in self.call.errors
        )
