"""Investigations that end in a cause: the agent's messages that explain why something is so."""

import re

from memgate.intake.lessons import speech
from memgate.intake.lessons.cues import any_of
from memgate.intake.lessons.events import Call, Words
from memgate.intake.lessons.types import Role, Sight, Sighting
from memgate.text.recent import Recent

PASSAGE_CHARACTERS = 700
_SHORTEST = 120
_LONG_INVESTIGATION = 8  # calls


def _from_a_word(*patterns: str) -> str:
    """One test for the start of a word spares trying each pattern at every letter."""
    return rf"\b(?=\w)(?:{'|'.join(patterns)})"


_NAMES_A_CAUSE = any_of(
    _from_a_word(
        r"root cause|turn(s|ed) out\b|found (it|the (\w+ )?(bug|issue|problem|cause))|culprit|gotcha",
        r"the (real |actual |underlying )?(issue|problem|cause|reason|bug|catch) (here )?(is|was)\b",
        r"(that|this|which)(['’]s| is| was) why\b|explains\b|caused by\b|i was wrong\b",
        r"by design|on purpose|deliberate|intentional",
    ),
    r"^\W*confirmed\b",
    r"根本?原因|根因|原因是|问题(在于|出在)|原来是",
)
_GIVES_A_REASON = any_of(
    _from_a_word(
        r"(because|otherwise|unless|silently|only|never|always|cannot|instead of|rather than|no longer)\b",
        r"(does|do|can|wo|is|are)(n['’]t| not)\b|(requires?|must|rejects?|ignores?|expects?|fails?)\b",
    ),
    r"因为|导致|否则|必须|只能|不支持|不会",
)
_NARRATES = re.compile(r"\W*(now )?(let me|let['’]s|i['’]ll|i['’]m|i will|i need|want me|if you)\b", re.I)
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")


def explains(text: str) -> int:
    return sum(_weights[sentence] for sentence in _sentences(text))


def passage(text: str, characters: int = PASSAGE_CHARACTERS) -> str:
    """The sentences that explain most, in their order, with an ellipsis for what is left out."""
    sentences = _sentences(text)
    weights = [_weights[sentence] for sentence in sentences]
    # "Found it." says nothing without the sentence after it, and an answer tends to come first.
    worth = [
        weight + (weights[place - 1] >= 3) * 2 + (place < 2) if place else weight + 1
        for place, weight in enumerate(weights)
    ]
    chosen, room = [], characters
    for place in sorted(range(len(sentences)), key=lambda place: -worth[place]):
        if len(sentences[place]) <= room and (worth[place] or room > characters / 2):
            chosen.append(place)
            room -= len(sentences[place])
    parts = [
        ("" if place - 1 in chosen or not place else "… ") + sentences[place] for place in sorted(chosen)
    ]
    return " ".join(parts) or text[:characters]


def _sentences(text: str) -> list[str]:
    prose = re.sub(r"(?s)```.*?(```|\Z)", "\n", text)
    return [part for piece in _BREAK.split(prose) if re.search(r"\w\w", part := piece.strip())]


def _weight(sentence: str) -> int:
    if _NARRATES.match(sentence):
        return 0
    reasons = len(_GIVES_A_REASON.findall(sentence))
    return 3 * bool(_NAMES_A_CAUSE.search(sentence)) + min(reasons, 2)


_weights = Recent(_weight)  # a message is weighed as it comes, as an answer, and when it is shown


class Findings:
    def __init__(self) -> None:
        self.sightings: list[Sighting] = []
        self._turn: Words | None = None
        self._calls = 0  # in this episode
        self._troubled = False  # something failed in this episode, or the person asked why
        self._last: Words | None = None  # weighed once it is known whether the person spoke next

    def see(self, event: Words | Call) -> None:
        by_person = isinstance(event, Words) and event.by_person
        if event.subagent:
            return
        if self._last and by_person:
            self._weigh(self._last, concludes=True)
        self._last = None
        if isinstance(event, Call):
            self._calls += 1
            self._troubled |= bool(event.errors)
        elif by_person:
            if event.opens_episode:
                self._calls, self._troubled = 0, False
            self._turn = event
            self._troubled |= speech.reports_failure(event.text) or speech.asks(event.text)
        else:
            self._last = event
            self._weigh(event, concludes=False)

    def _weigh(self, words: Words, *, concludes: bool) -> None:
        if len(words.text) < _SHORTEST or not (self._calls or self._troubled):
            return
        if self.sightings and self.sightings[-1].key == words.key:
            self.sightings.pop()
        gist = passage(words.text)
        signs = {
            "it explains": min(explains(gist), 10) * 0.05,
            "its phrasing cannot be read here": 0.15 * speech.is_foreign(gist),
            "there was trouble": 0.1 * self._troubled,
            "it took work": 0.05 * (self._calls >= _LONG_INVESTIGATION),
            "it is the answer": 0.05 * concludes,
        }
        if (promise := round(sum(signs.values()), 2)) >= 0.3:
            context = [(Role.REQUEST, self._turn.key)] if self._turn else []
            self.sightings.append(Sighting(Sight.FINDING, words.key, gist, promise, context))
