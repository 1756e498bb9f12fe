"""What the gate makes of a text alone, before evidence and history."""

import re
from dataclasses import dataclass

from memgate.gate.features import Features, Vector, extract
from memgate.gate.kinds import DESCRIPTIONS, JUNK, LESSONS
from memgate.gate.model import lesson_log_odds, shipped, sigmoid
from memgate.gate.project_fit import ProjectFit

_LONG_NOTE_CHARACTERS = 300
_CLEAR_LESSON_LOG_ODDS = 2.0
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_A-Z\u4e00-\u9fff]+(?![^\s.,;])")


@dataclass(frozen=True, slots=True)
class Reading:
    features: Features
    chances: dict[str, float]  # of each kind
    log_odds: float  # that it is a lesson
    project_shift: float  # how much of that is owed to the project's own fit
    understood: bool = True

    def likeliest(self, kinds: tuple[str, ...]) -> str:
        return max(kinds, key=self.chances.__getitem__)

    def describe(self, kind: str) -> str:
        """Such as: a guess (“might”, “not sure”)."""
        cues = ", ".join(f"“{cue}”" for cue in shipped().cues(self.features, kind))
        return DESCRIPTIONS[kind] + (f" ({cues})" if cues else "")


def read(text: str, vector: Vector | None, fit: ProjectFit | None) -> Reading:
    features = extract(text, vector)
    if _in_another_language(text):
        even = {kind: 0.5 / len(kinds) for kinds in (LESSONS, JUNK) for kind in kinds}
        return Reading(features, even, 0.0, 0.0, understood=False)
    chances = shipped().chances(features)
    if len(text) > _LONG_NOTE_CHARACTERS and lesson_log_odds(chances) < 0:
        # A lesson buried in a long report of progress is still a lesson.
        sentences = [extract(part, None) for part in re.split(r"(?<=[.!?])\s|[。\n]", text) if len(part) > 20]
        best = max(map(shipped().chances, sentences), key=lesson_log_odds, default=chances)
        if lesson_log_odds(best) > _CLEAR_LESSON_LOG_ODDS:
            chances = {kind: (chances[kind] + best[kind]) / 2 for kind in chances}
    log_odds = lesson_log_odds(chances)
    if fit is None:
        return Reading(features, chances, log_odds, 0.0)
    adjusted = fit.adjust(log_odds, features)
    return Reading(features, chances, adjusted, sigmoid(adjusted) - sigmoid(log_odds))


def _in_another_language(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    foreign = sum(not (letter.isascii() or "\u4e00" <= letter <= "\u9fff") for letter in letters)
    if foreign >= max(6, 0.2 * len(letters)):
        return True
    words = _PLAIN_WORD.findall(text)
    return len(words) >= 5 and sum(word in shipped().rows for word in words) <= 0.25 * len(words)
