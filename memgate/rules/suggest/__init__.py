"""Drafts a check from a lesson that is worded in one of a few plain forms, with no model and no Django.

Other wording gets no draft, and is left to the writer: no draft is better than a wrong one.
"""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from memgate.checks.matching import prove
from memgate.checks.schema import Check, Sample, parse_check
from memgate.errors import Invalid
from memgate.rules.suggest import drafts, forms, vocabulary
from memgate.text.stop_words import STOP_WORDS

_MOST_DRAFTS = 10
NO_FORM = "This lesson is not worded as a plain ban or requirement, so only a writer can draft its check."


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


def suggest(lesson: str, language: str | None = None, *, files: Sequence[str] = ()) -> Suggestion:
    """`files` are globs to which the lesson is already limited."""
    language = vocabulary.language_of(language or "", lesson, files)
    found = [draft for said in forms.read(lesson) for draft in drafts.of(said, language, files)]
    # The kinds climb different stages, so one rule takes those of the first.
    alike = [draft for draft in found if draft.family == found[0].family][:_MOST_DRAFTS]
    checks = list({repr(draft.check): draft.check for draft in alike}.values())
    if checks:
        with suppress(Invalid):
            check = parse_check(checks[0] if len(checks) == 1 else {"kind": "any_of", "checks": checks})
            violations = list(dict.fromkeys(Sample(draft.violation) for draft in alike))
            allowed = list(dict.fromkeys(Sample(text) for draft in alike for text in draft.allowed))
            prove(check, violations, allowed)
            return Suggestion(check, violations, allowed, "Drafted from the wording.", _slug(alike[0].name))
    words = [word for word in re.findall(r"[a-z0-9]+", lesson.lower()) if word not in STOP_WORDS]
    subject = " ".join(words) or hashlib.sha256(lesson.encode(errors="replace")).hexdigest()[:6]
    return Suggestion(reason=NO_FORM, name=_slug(f"remember {subject}"), reminder=_reminder(lesson, files))


def _reminder(lesson: str, files: Sequence[str]) -> Check | None:
    quoted = re.findall(r"`([^`\n]+)`", lesson)
    commands = [drafts.plain_words(drafts.words_of(code)) for code in quoted if vocabulary.is_command(code)]
    paths = [*files, *filter(vocabulary.is_path, quoted)]
    try:
        return parse_check(
            {"kind": "reminder", "paths": paths, "commands": [words for words in commands if words[1:]]}
        )
    except Invalid:
        return None


def _slug(words: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", words.lower())[:6])[:56].rstrip("-")
