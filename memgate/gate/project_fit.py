"""A project's own fit: how far its reviewers' decisions move the shipped fit's weights."""

import zlib
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from memgate.gate.features import Features
from memgate.gate.model import shipped

TERM_SLOTS = 2**16


class ProjectFit(BaseModel):
    """Stored as JSON. Terms are hashed into slots, so that it keeps no words of an erased memory."""

    format: Literal[1] = 1
    base: str  # the version of the shipped fit that it adjusts
    version: str
    through: str  # the key of the latest decision that it has seen
    scale: float  # how much the shipped fit's own opinion counts
    bias: float
    slots: dict[str, float]
    vector: list[float]

    @classmethod
    def load(cls, stored: Mapping[str, Any] | None) -> Self | None:
        """None for a fit made by another release, which was never validated against this shipped fit."""
        if not stored or stored.get("base") != shipped().version:
            return None
        try:
            return cls.model_validate(stored)
        except ValidationError:
            return None

    def adjust(self, log_odds: float, features: Features) -> float:
        moved = sum(self.slots.get(str(slot(term)), 0.0) * value for term, value in features.terms.items())
        if features.vector is not None and len(self.vector) == len(features.vector):
            moved += float(features.vector @ self.vector)
        return self.scale * log_odds + self.bias + moved


def slot(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace")) % TERM_SLOTS
