"""What the drafters hand to each other, and what `suggest` returns."""

from dataclasses import dataclass, field
from typing import Any

from memgate.checks.matching import hits, prove
from memgate.checks.schema import Check, Sample, parse_check
from memgate.errors import Invalid


@dataclass
class Draft:
    """A check on one banned thing, with samples that were written for it."""

    subject: str
    check: dict[str, Any]
    violations: list[str]
    allowed: list[str]

    def holds(self) -> bool:
        try:
            prove(parse_check(self.check), [*map(Sample, self.violations)], [*map(Sample, self.allowed)])
        except Invalid:
            return False
        return True

    def hits_any(self, texts: list[str]) -> bool:
        try:
            return any(hits(parse_check(self.check), Sample(text)) for text in texts)
        except Invalid:
            return True


@dataclass(frozen=True)
class Attempt:
    """From the evidence: a command that failed or was refused, and the one that worked in its place."""

    failed: str
    fixed: str


@dataclass
class Suggestion:
    check: Check | None = None
    violations: list[Sample] = field(default_factory=list)
    allowed: list[Sample] = field(default_factory=list)
    reason: str = ""
    name: str = ""
    reminder: Check | None = None  # offered when there is no check

    def as_json(self) -> dict[str, Any]:
        return {
            "check": self.check.as_json() if self.check else None,
            "violations": [sample.as_json() for sample in self.violations],
            "allowed": [sample.as_json() for sample in self.allowed],
            "reason": self.reason,
            "name": self.name or None,
            "reminder": self.reminder.as_json() if self.reminder else None,
        }


def family_of(language: str | None) -> str:
    return "javascript" if language == "typescript" else language or ""


def node_check(language: str, kinds: list[str], regex: str) -> dict[str, Any]:
    nodes = {"kind": kinds[0]} if len(kinds) == 1 else {"any": [{"kind": kind} for kind in kinds]}
    return {"kind": "code", "language": language, "rule": {**nodes, "regex": regex}}
