"""Find the lessons in one run: what people corrected or laid down, and failures followed by a real fix."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from memgate.intake.lessons.corrections import Corrections
from memgate.intake.lessons.events import events
from memgate.intake.lessons.fixes import Fixes
from memgate.intake.lessons.outcome import FinalChecks
from memgate.intake.lessons.types import Citation, Extraction, Lesson
from memgate.trajectories.steps import Outcome, RunInfo, Step

__all__ = ["Citation", "Extraction", "Lesson", "extract"]


def extract(steps: Iterable[Step], info: RunInfo) -> Extraction:
    """Read `steps` once. A reader may still be filling in `info` while they stream."""
    left_out: Counter[str] = Counter()
    fixes = Fixes(left_out)
    corrections = Corrections(left_out, on_objection=fixes.cancel)
    checks = FinalChecks()
    for event in events(steps, info):
        corrections.see(event)
        fixes.see(event)
        checks.see(event)
    lessons = (_portable(lesson, info.cwd) for lesson in [*corrections.finish(), *fixes.finish()])
    outcome = checks.outcome if info.outcome is Outcome.UNKNOWN else info.outcome
    return Extraction(tuple(lessons), outcome, dict(left_out))


def _portable(lesson: Lesson, cwd: str) -> Lesson:
    """Paths relative to the checkout, so that the lesson holds on another machine."""
    root = cwd.rstrip("/") + "/"
    if lesson.needs_wording or root.count("/") < 3:
        return lesson
    return replace(lesson, text=lesson.text.replace(root, ""))
