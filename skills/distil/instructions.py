"""Finds the part of the runs' shared instructions that governs their state-changing tool."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from memgate.trajectories.steps import Kind
from skills.distil.align import Alignment
from skills.distil.attempts import headline
from skills.distil.draft import Source
from skills.distil.parameters import usual_arguments
from skills.distil.words import stem, terms, with_synonyms, words

_QUOTE_LENGTH = 1600


@dataclass(frozen=True, slots=True)
class Passage:
    heading: str
    paragraphs: list[str]
    source: Source

    @property
    def text(self) -> str:
        return "\n".join(self.paragraphs)


def governing_passage(alignment: Alignment) -> Passage | None:
    if not alignment.goal:
        return None
    sections = _shared_sections(alignment)
    named = terms(alignment.goal.sample.tool)
    verbs = with_synonyms(named)
    wanted = verbs | terms(" ".join(usual_arguments(alignment.goal)))
    spread = Counter(term for section in sections for term in terms(section.text))
    in_headings = Counter(term for section in sections for term in terms(section.heading))

    asked = Counter(term for attempt in alignment.basis for term in terms(headline(attempt.request)))
    weights = {
        **{term: count / len(alignment.basis) for term, count in asked.items()},
        **dict.fromkeys(wanted, 0.5),
        **dict.fromkeys(named, 2.0),
    }

    def relevance(section: Passage) -> float:
        """BM25 on the body, and a heading that names the tool's action counts for more than any word."""
        counts = Counter(map(stem, words(section.text)))
        length = len(section.text) * len(sections) / sum(len(other.text) for other in sections)
        body = sum(
            weight * math.log(1 + len(sections) / spread[term]) * counts[term] / (counts[term] + 0.3 + length)
            for term, weight in weights.items()
            if spread[term]
        )
        return body + sum(4 / in_headings[term] ** 2 for term in verbs & terms(section.heading))

    fitting = [section for section in sections if named & terms(f"{section.heading} {section.text}")]
    best = max(fitting, key=relevance, default=None)
    return _excerpt(best, wanted) if best else None


def _shared_sections(alignment: Alignment) -> list[Passage]:
    """Sections that every run was given. Those that name one run's user or date differ, and drop out."""
    per_run = [
        {
            (heading, body): Source(attempt.run.info.key, step.key)
            for step in attempt.run.steps
            if step.kind is Kind.CONTEXT
            for heading, body in _split(step.text)
        }
        for attempt in alignment.basis
    ]
    return [
        Passage(heading, [line.rstrip() for line in body.splitlines() if line.strip()], source)
        for (heading, body), source in per_run[0].items()
        if all((heading, body) in sections for sections in per_run)
    ]


def _split(text: str) -> list[tuple[str, str]]:
    parts = ["", *re.split(r"^#{1,6} +(.+)$", text, flags=re.M)]
    return [
        (h.strip(), body.strip()) for h, body in zip(parts[::2], parts[1::2], strict=True) if body.strip()
    ]


def _excerpt(section: Passage, wanted: frozenset[str]) -> Passage | None:
    """The whole section or, if it is long, its most relevant paragraphs with the gaps marked."""
    kept: set[str] = set()
    for paragraph in sorted(section.paragraphs, key=lambda text: -len(terms(text) & wanted)):
        if sum(map(len, kept)) + len(paragraph) <= _QUOTE_LENGTH:
            kept.add(paragraph)
    quoted: list[str] = []
    for paragraph in section.paragraphs:
        if paragraph in kept:
            quoted.append(paragraph)
        elif quoted[-1:] != ["[...]"]:
            quoted.append("[...]")
    return Passage(section.heading, quoted, section.source) if kept else None
