"""A run's outcome as its last checks show it. What the agent says about its work does not count."""

import re

from memgate.intake.lessons.events import Call, Words
from memgate.intake.lessons.speech import reports_failure
from memgate.trajectories.steps import Outcome

_PROSE_FILE = re.compile(r"\.(md|mdx|rst|txt)$", re.I)


class FinalChecks:
    def __init__(self) -> None:
        self._passed: dict[str, bool] = {}  # by kind of check, since the code last changed
        self._failing_tests = False
        self._bent_tests = False  # since tests failed, only tests have been edited

    def see(self, event: Words | Call) -> None:
        if isinstance(event, Words):
            if event.by_person and reports_failure(event.text):
                self._passed.clear()
        elif event.edits and not (event.paths and all(_PROSE_FILE.search(path) for path in event.paths)):
            self._passed.clear()
            self._bent_tests = event.edits_only_tests and (self._failing_tests or self._bent_tests)
            self._failing_tests = False
        if isinstance(event, Call) and not (event.rejected or event.inconclusive):
            kinds = [run.check for run in event.runs if run.check]
            # In a chain that failed, which link broke is not known; blame the last.
            for kind in kinds[-1:] if event.failed else kinds:
                self._passed[kind] = event.worked
            if "test" in kinds and event.failed:
                self._failing_tests = True

    @property
    def outcome(self) -> Outcome:
        if False in self._passed.values():
            return Outcome.FAILURE
        return Outcome.SUCCESS if self._passed.get("test") and not self._bent_tests else Outcome.UNKNOWN
