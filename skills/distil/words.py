"""Reading requests and writing sentences."""

import re
from collections.abc import Iterable, Set
from functools import lru_cache

import Stemmer

from memgate.text.stop_words import STOP_WORDS

_SMALL_TALK = (
    "anything assist assistance d else get hello help hey hi i'd i'll i'm i've it's let let's like ll m may "
    "might need now ok okay once one out really s t thank thanks two up use ve want you're"
)
FILLER = STOP_WORDS | frozenset(_SMALL_TALK.split())
_WORD = re.compile(r"[a-z0-9]+(?:'[a-z]+)?|[\u3400-\u9fff]+")


def words(text: str) -> list[str]:
    """Lower-case words, with identifiers taken apart and Chinese as character pairs."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).replace("’", "'").lower()
    found: list[str] = []
    for word in _WORD.findall(spaced):
        found += [word] if word.isascii() else [word[i : i + 2] for i in range(max(len(word) - 1, 1))]
    return found


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    # A stemmer must not be shared between threads.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def terms(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in words(text) if word not in FILLER)


def with_synonyms(found: frozenset[str]) -> frozenset[str]:
    """Adds the verbs that people say for those that tools are named with."""
    groups = map(terms, ("update modify change edit", "create add new", "delete remove"))
    return found.union(*(group for group in groups if group & found))


def overlap(left: Set[str], right: Set[str]) -> float:
    return len(left & right) / len(left | right) if left or right else 0.0


def sentences(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text) if part.strip()]


def code(text: str) -> str:
    """A Markdown code span that nothing in `text` can close."""
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"


def code_spans(text: str) -> list[str]:
    return [span.strip() for _, span in re.findall(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", text, re.S)]


def listed(items: Iterable[str], joiner: str = "and") -> str:
    *rest, last = [*dict.fromkeys(items)] or [""]
    return f"{', '.join(rest)} {joiner} {last}" if rest else last


def shortened(text: str, length: int) -> str:
    """One line, with any omission marked."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[:length].rsplit(" ", 1)[0] + " [...]"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
