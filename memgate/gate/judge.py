"""Turn a submission into a verdict."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memgate.gate.types import Score, Submission, Verdict

DEFAULT_THRESHOLD = 0.2
_CHATTER = re.compile(r"^\W*(ok|thanks|heartbeat|let me|i have just|i just|i'll|好的|谢谢)", re.I)
_PASSING = re.compile(r"right now|currently|today|does not work|is down|目前|暂时", re.I)
_GUESS = re.compile(r"\b(might|maybe|probably|perhaps)\b|可能|也许", re.I)


def judge(
    submission: Submission,
    *,
    vector: NDArray[np.floating[Any]] | None,
    fit: Mapping[str, Any] | None = None,
    threshold: float | None = None,
) -> Verdict:
    chatter, passing, guess = (bool(p.search(submission.text)) for p in (_CHATTER, _PASSING, _GUESS))
    verified = any(support.checked for support in submission.evidence)
    scores = {
        "reusability": Score(value=0.1 if chatter else 0.7, why="Chatter." if chatter else "Not chatter."),
        "scope": Score(value=0.4 if submission.paths else 0.7, why=f"Its scope is {submission.scope}."),
        "confidence": Score(value=0.2 if guess else 0.6, why="A guess." if guess else "Stated plainly."),
        "verification": Score(value=0.9 if verified else 0.2, why="Checked." if verified else "Unchecked."),
        "stability": Score(
            value=0.2 if passing else 0.7, why="Passing." if passing else "No sign of passing."
        ),
        "rederivation_cost": Score(value=0.1 if chatter else 0.5, why="Judged from its wording."),
    }
    score = 0.05 if chatter else sum(s.value for s in scores.values()) / len(scores)
    keep = submission.needs_wording or score >= (DEFAULT_THRESHOLD if threshold is None else threshold)
    return Verdict(
        should_remember=keep,
        score=score,
        scope=submission.scope,
        confidence=scores["confidence"].value,
        verified=verified,
        lifetime="short_term" if passing else "long_term",
        reason="Worth a review." if keep else "Reads like chatter.",
        scores=scores,
        gate_version="0",
    )
