"""The shipped fit: a linear model from a text's features to the chance of each kind."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from memgate.gate.features import Features, Vector
from memgate.gate.kinds import JUNK, KINDS, LESSONS

PATH = Path(__file__).with_name("fit.npz")


@dataclass(frozen=True, slots=True)
class Head:
    """Weights with a column for each kind: a row for each term, then any for the vector, then the bias."""

    weights: Vector

    def logits(self, rows: list[int], values: list[float], vector: Vector | None) -> Vector:
        logits: Vector = np.asarray(values) @ self.weights[rows] + self.weights[-1]
        return logits if vector is None else logits + vector @ self.weights[-1 - len(vector) : -1]


@dataclass(frozen=True, slots=True)
class Model:
    version: str
    rows: dict[str, int]
    with_vector: Head
    words_only: Head

    def chances(self, features: Features) -> dict[str, float]:
        known = [term for term in features.terms if term in self.rows]
        logits = self._head(features).logits(
            [self.rows[term] for term in known], [features.terms[term] for term in known], features.vector
        )
        odds = np.exp(logits - logits.max())
        return dict(zip(KINDS, (odds / odds.sum()).tolist(), strict=True))

    def cues(self, features: Features, kind: str) -> list[str]:
        """The words of the text that point most to `kind`, signals first."""
        known = [term for term in features.quotable if term in self.rows]
        weights = self._head(features).weights[[self.rows[term] for term in known]]
        others = [KINDS.index(other) for other in (JUNK if kind in LESSONS else LESSONS)]
        leads = (weights[:, KINDS.index(kind)] - weights[:, others].mean(axis=1)).tolist()
        pulls = [
            (term.startswith("signal:"), pull, features.quotable[term])
            for term, lead in zip(known, leads, strict=True)
            if (pull := features.terms[term] * lead) > _NOTABLE_PULL
        ]
        cues: list[str] = []
        for *_, words in sorted(pulls, reverse=True):
            if not any(words.lower() in cue.lower() or cue.lower() in words.lower() for cue in cues):
                cues.append(words)
        return cues[:2]

    def _head(self, features: Features) -> Head:
        return self.words_only if features.vector is None else self.with_vector


_NOTABLE_PULL = 0.25


@cache
def shipped() -> Model:
    with np.load(PATH, allow_pickle=False) as stored:
        return Model(
            version=str(stored["version"]),
            rows={term: row for row, term in enumerate(stored["terms"].tolist())},
            with_vector=Head(stored["with_vector"].astype(np.float32)),
            words_only=Head(stored["words_only"].astype(np.float32)),
        )


def lesson_log_odds(chances: dict[str, float]) -> float:
    lesson, junk = (max(sum(chances[kind] for kind in kinds), 1e-9) for kinds in (LESSONS, JUNK))
    return math.log(lesson / junk)


def sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
