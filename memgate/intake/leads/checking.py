"""What code can know about a written lesson: that its quotations, names and cues are in the stored steps."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from memgate.intake.leads.citing import Cited
from memgate.intake.lessons import speech
from memgate.intake.lessons.events import without_served
from memgate.text.screen import screen
from memgate.text.tokenise import query_terms
from memgate.trajectories.models import Step
from memgate.trajectories.steps import REVIEW_FORMATS, Kind

_SHORTEST_QUOTE = 8  # characters, unless the step is shorter: a word or two can be found anywhere
_SHARE_OF_TERMS = 0.2
_ELLIPSIS = re.compile(r"…|\.{3}(?=\s|$)")
# Writers tidy these as they copy.
_DECORATION = re.compile(r"""[\s*_`"'“”‘’]+""")
_POINTS_AT_THE_PROMPT = re.compile(
    r"\[\d+\]|\b(this|that|the above|the previous) (session|transcript|conversation|lead|excerpt)\b", re.I
)
_PLACEHOLDER = re.compile(r"<[^<>]*>|\{[^{}]*\}")
_NAME = re.compile(r"\w[\w-]*\w")


class Unfounded(Exception):
    """Its text says why something was dropped, and repeats nothing that the writer may not read."""


def quotation(quote: str, step: Step) -> str:
    """The step's own words for the quote, with an ellipsis where the writer left some out."""
    source = without_served(f"{step.text}\n{step.command}\n{', '.join(step.paths)}")
    parts, searched = [], 0
    for part in _ELLIPSIS.split(quote):
        if pieces := [re.escape(piece) for piece in _DECORATION.split(part) if piece]:
            pattern = re.compile(_DECORATION.pattern.replace("]+", "]*+").join(pieces), re.I)
            if not (found := pattern.search(source, searched)):
                raise Unfounded(f"Its quote is not in line {step.pk}.")
            parts.append(" ".join(found[0].split()))
            searched = found.end()
    if step.rewound or max(map(len, parts), default=0) < min(_SHORTEST_QUOTE, max(len(source.strip()), 1)):
        raise Unfounded(f"Its quote from line {step.pk} is too short to show anything.")
    return " … ".join(parts)


def stands_alone(text: str) -> None:
    if len(query_terms(text)) < 2 or text.endswith(("?", "？")):
        raise Unfounded("Its text is not a statement.")
    if _POINTS_AT_THE_PROMPT.search(re.sub(r"`[^`]*`", "", text)):
        raise Unfounded("Its text points at a session or a line, and so does not stand alone.")
    if flags := screen(text):
        raise Unfounded(flags[0].message)


def follows_from(
    text: str, steps: Sequence[Step], *, known: str = "", share: float = _SHARE_OF_TERMS
) -> None:
    topic = speech.topic(text) | set(query_terms(text))
    shown = "\n".join([known, *(f"{step.text[:12_000]}\n{step.command}" for step in steps)])
    shared = topic & (speech.topic(shown) | set(query_terms(shown)))
    if len(shared) < max(1, share * len(topic)):
        raise Unfounded("It has too little in common with the steps that it cites.")


def has_a_person(cited: Sequence[Cited]) -> None:
    if all(each.step.kind != Kind.HUMAN for each in cited):
        raise Unfounded("It is a preference, and cites nothing that a person said.")


@dataclass(frozen=True)
class Vouching:
    """Whether the cited runs, anywhere, hold a name. `known` is the wording that a lesson improves on."""

    runs: Collection[str]
    known: str = ""

    def for_code_in(self, text: str) -> None:
        code = _PLACEHOLDER.sub(" ", " ".join(re.findall(r"`([^`]+)`", text)))
        addresses = re.findall(r"https?://([\w.-]+\w)", text)
        for name in dict.fromkeys([*_NAME.findall(code), *addresses]):
            if not self._holds(name):
                raise Unfounded(f"It names `{name}`, which is nowhere in the sessions that it cites.")

    def words(self, cues: Sequence[str], notes: list[str]) -> list[str]:
        return self._kept({cue: [cue] for cue in cues if cue}, notes)

    def globs(self, globs: Sequence[str], notes: list[str]) -> list[str]:
        literal = {glob: re.findall(r"[^*?{}\[\],/]+", glob) for glob in globs if glob}
        return self._kept(literal, notes)

    def _kept(self, pieces: dict[str, list[str]], notes: list[str]) -> list[str]:
        kept = [name for name, parts in pieces.items() if parts and all(map(self._holds, parts))]
        notes += [
            f"`{name}` is nowhere in the sessions that it cites." for name in pieces if name not in kept
        ]
        return kept

    def _holds(self, name: str) -> bool:
        steps = Step.objects.filter(trajectory__in=self.runs).alias(given=Cast("arguments", TextField()))
        anywhere = Q(text__icontains=name) | Q(command__icontains=name) | Q(given__icontains=name)
        anywhere |= Q(paths__icontains=name, trajectory__format__in=REVIEW_FORMATS)
        return name.lower() in self.known.lower() or steps.filter(anywhere).exists()
