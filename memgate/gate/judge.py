"""Turn a submission into a verdict."""

import math
from collections.abc import Mapping
from typing import Any

from memgate.gate.features import Vector
from memgate.gate.kinds import JUNK, LESSONS
from memgate.gate.model import shipped, sigmoid
from memgate.gate.project_fit import ProjectFit
from memgate.gate.reading import Reading, read
from memgate.gate.scores import is_a_persons_word, rejection_note, scope_of, six_scores, source_note
from memgate.gate.types import Score, Submission, Verdict

DEFAULT_THRESHOLD = 0.15

# Among texts that are equally surely lessons, these decide which a reviewer sees first.
_WORTH = {"rederivation_cost": 0.55, "verification": 0.15, "stability": 0.1, "confidence": 0.1, "scope": 0.1}
_SHORT_TERM_STABILITY = 0.5
_NOTABLE_SHIFT = 0.15


def judge(
    submission: Submission,
    *,
    vector: Vector | None,
    fit: Mapping[str, Any] | None = None,
    threshold: float | None = None,
) -> Verdict:
    """`vector` is the default embedder's, or None. `fit` is a project's own, or None for the shipped one."""
    project_fit = ProjectFit.load(fit)
    reading = read(submission.text, vector, project_fit)
    scores = six_scores(submission, reading)
    # A quotation's phrasing says nothing about the lesson in it.
    log_odds = max(reading.log_odds, 0.0) if submission.needs_wording else reading.log_odds
    if _is_a_persons_rule(submission, reading):
        log_odds = max(log_odds, -2.0)
    score = round(sigmoid(log_odds + _history(submission)) * worth(scores), 4)
    unjudged = submission.needs_wording or not reading.understood
    keep = unjudged or score >= (DEFAULT_THRESHOLD if threshold is None else threshold)
    passing = scores["stability"].value < _SHORT_TERM_STABILITY and not submission.needs_wording
    verified = any(support.checked for support in submission.evidence)
    return Verdict(
        should_remember=keep,
        score=score,
        scope=scope_of(submission),
        confidence=scores["confidence"].value,
        verified=verified,
        lifetime="short_term" if passing else "long_term",
        reason=_reason(submission, reading, keep=keep, verified=verified),
        scores=scores,
        gate_version=project_fit.version if project_fit else shipped().version,
    )


def worth(scores: Mapping[str, Score]) -> float:
    """The score of a text that is surely a lesson. The chance that it is one scales this down."""
    return 0.45 + 0.55 * sum(weight * scores[name].value for name, weight in _WORTH.items())


def _is_a_persons_rule(submission: Submission, reading: Reading) -> bool:
    """However generic it sounds, a rule that a person had to spell out deserves a reviewer's look."""
    commands = reading.features.signals.keys() & {"prohibition", "obligation", "instruction"}
    return bool(commands) and any(map(is_a_persons_word, submission.evidence))


def _history(submission: Submission) -> float:
    """Log-odds from what the server knows. Claims add none, and no history outweighs plain chatter."""
    checked = [support for support in submission.evidence if support.checked]
    backing = 2.0 if any(support.origin == "person" for support in checked) else 0.7 if checked else 0.0
    repeats = min(1.2, 0.6 * math.log2(max(submission.occurrences, 1)))
    return backing + repeats - min(1.5, 0.5 * submission.rejections)


def _reason(submission: Submission, reading: Reading, *, keep: bool, verified: bool) -> str:
    lesson = reading.describe(reading.likeliest(tuple(LESSONS)))
    junk = reading.describe(reading.likeliest(tuple(JUNK)))
    reads_as_lesson = reading.log_odds > 0
    if submission.needs_wording:
        sentences = ["A quotation that needs wording, so its phrasing is not held against it"]
    elif not reading.understood:
        sentences = ["Left to a reviewer: the gate reads English and Chinese only"]
    elif abs(reading.project_shift) > _NOTABLE_SHIFT and (reading.project_shift > 0) == keep:
        sentences = [f"This project's reviewers tend to {'approve' if keep else 'reject'} texts like it"]
    elif reads_as_lesson:
        sentences = [f"Reads like {lesson}" + ("" if keep else ", but scores under the project's threshold")]
    else:
        sentences = [f"May be {junk}, but not clearly enough to filter" if keep else f"Reads like {junk}"]
    if submission.occurrences > 1:
        sentences.append(f"{submission.occurrences} independent sessions met it")
    if submission.rejections:
        sentences.append(rejection_note(submission))
    if keep and not verified:
        sentences.append("Nothing checked backs it yet")
    if note := source_note(submission):
        sentences.append(note)
    return ". ".join(sentences) + "."
