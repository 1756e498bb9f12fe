"""The few passages of a long prompt that are most likely to be what is asked, and not what was pasted."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator

from memgate.text.stop_words import STOP_WORDS
from memgate.text.tokenise import CJK

MOST = 6
ONE_THOUGHT = 120  # characters, on one line
LONGEST = 400
FEWEST_WORDS = 2
MOSTLY_PLAIN = 0.6
ADDRESSED_WEIGHT = 2

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_WORD = re.compile(rf"[{CJK}]{{1,2}}|[^\W\d_{CJK}]+")
_PLAIN_WORD = rf"[{CJK}]++[，。！？]?|(?<!\S)[^\W\d_]++(?:['’-][^\W\d_]++)?[,.;:!?]?(?!\S)"
_PLAIN = re.compile(_PLAIN_WORD)
_PLAIN_RUN = re.compile(rf"(?:(?:{_PLAIN_WORD})\s*+){{4,}}|[{CJK}]{{6,}}")
_ADDRESSED = re.compile(r"[?？]$|\b(?:i|we|you|let|please)\b|[我你请]", re.IGNORECASE)


def passages(text: str) -> list[str]:
    """The likeliest first. A text that is one thought has none."""
    text = text.strip()
    if len(text) <= ONE_THOUGHT and "\n" not in text:
        return []
    pieces = list(_pieces(text))
    words = [set(_WORD.findall(piece.casefold())) for piece in pieces]
    holders = Counter(word for each in words for word in each)

    def promise(place: int) -> float:
        """People write in plain words, say a thing once, and put it before or after what they paste."""
        piece, own = pieces[place], words[place] - STOP_WORDS
        if len(own) < FEWEST_WORDS or piece == text:
            return 0
        novelty = math.sqrt(sum(1 / holders[word] for word in own) / len(own))
        near_an_end = 1 + 1 / (1 + min(place, len(pieces) - 1 - place))
        return (
            _plainness(piece) * novelty * near_an_end * (ADDRESSED_WEIGHT if _ADDRESSED.search(piece) else 1)
        )

    ranked = sorted(
        ((promise(place), piece) for place, piece in enumerate(pieces)), key=lambda each: -each[0]
    )
    return list(dict.fromkeys(piece for worth, piece in ranked if worth))[:MOST]


def abridged(text: str, characters: int) -> str:
    """Its opening and its end."""
    half = characters // 2
    return text if len(text) <= characters else f"{text[:half]}\n{text[-half:]}"


def _pieces(text: str) -> Iterator[str]:
    for line in text.splitlines():
        for sentence in _SENTENCE_END.split(line.strip()):
            # A request can share its line with what was pasted.
            mixed = len(sentence) > ONE_THOUGHT and _plainness(sentence) < MOSTLY_PLAIN
            for piece in (mixed and _PLAIN_RUN.findall(sentence)) or [sentence]:
                yield from textwrap.wrap(piece, LONGEST)


def _plainness(piece: str) -> float:
    """The share of it that is words, and not numbers, names from code or punctuation."""
    return sum(map(len, _PLAIN.findall(piece))) / len("".join(piece.split()))
