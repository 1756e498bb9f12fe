"""A lesson as the terms that it speaks for and against, and the numbers that it states."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from memgate.gate import lexicon
from memgate.gate.signals import CODE_NAME, plain
from memgate.text.tokenise import CJK, STOP_WORDS

_TOKEN = re.compile(
    rf"(?P<han>[{CJK}]+)|(?P<number>(?<![A-Za-z\d])v?\d+(?:[.:]\d+|,\d{{3}})*)"
    r"|(?P<word>[@.]?[A-Za-z_]\w*(?:[./]\w+|'[a-z]+)*)|(?P<stop>[.;!?。—–]| - |[()])|(?P<pause>[,:、])|%",
    re.ASCII,
)
_REPHRASINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\b(?:do not|don't|never) (?:forget|fail|skip|omit)(?: to)?\b", "always"),
        (r"\b(?:no|not) (?:more|longer|larger) than\b|\b(?:not|never) exceed\b|\bat most\b|\bup to\b", "max"),
        (r"\b(?:instead of|rather than|in place of|as opposed to)\b|❌", ", not"),
        (r"\b(prefer\w*\b[^.;]{1,80}?) (?:over|to)\b", r"\1, not"),
        (r"\bnot only\b", ""),
        (r"\bpull requests?\b", "PR"),
        (r"\b(?:e\.g|i\.e)\.", ""),
    )
]
_NEGATIONS = re.compile(
    r"not|never|no|nor|neither|none|nothing|nobody|cannot|dont|\w+n't|avoid\w*|skip|omit|stop"
)
# These deny what comes before them: "moment is banned".
_BANS = re.compile(r"banned|forbidden|prohibited|disallowed|deprecated|discouraged|unsupported|unnecessary")
_LEAVE = re.compile(
    r"allowed|permitted|needed|required|necessary|supported|used|available|accepted|ok|okay|fine"
)
_ASIDES = frozenset(["because", "since", "otherwise", "unless", "if", "when", "whenever", "until", "except"])
_TURNS = frozenset(["but", "so", "instead", "use", "always"])
_ORDER = frozenset(["before", "after"])
_EMPTY = (STOP_WORDS | {"always", "may", "shall", "ever", "it's", "that's", "etc", "ok", "fine"}) - _ORDER
_NUMERALS = {word: str(n) for n, word in enumerate(["two", "three", "four", "five", "six"], 2)} | {
    "ten": "10"
}
_NAME = re.compile(CODE_NAME, re.ASCII)


@dataclass(frozen=True, slots=True)
class Mention:
    term: str
    word: str
    weight: float
    denied: bool
    aside: bool  # in a reason or a condition, and not in what the lesson asks for
    named: bool = False


@dataclass(frozen=True, slots=True)
class Quantity:
    value: str
    unit: str
    about: frozenset[str]  # its unit's kind and the terms next to it


@dataclass(frozen=True, slots=True)
class Claim:
    mentions: tuple[Mention, ...]
    quantities: tuple[Quantity, ...]
    weights: dict[str, float]
    affirmed: frozenset[str]
    denied: frozenset[str]
    words: frozenset[str]  # every word as a term, stop words too
    chinese: float  # its share of the letters

    def word(self, term: str) -> str:
        return next((mention.word for mention in self.mentions if mention.term == term), term)


@lru_cache(maxsize=2048)
def claim_of(text: str) -> Claim:
    quoted = {
        word.lower() for span in re.findall(r"`([^`]+)`", text) for word in re.findall(r"[\w./]+", span)
    }
    text = plain(text)
    han = len(re.findall(f"[{CJK}]", text))
    chinese = 3 * han / max(1, 3 * han + len(re.findall("[A-Za-z]", text)))
    text = lexicon.gloss(text) if han else text
    for pattern, replacement in _REPHRASINGS:
        text = pattern.sub(replacement, text)
    tokens = list(_TOKEN.finditer(text))
    mentions = _mentions(tokens, quoted)
    weights: dict[str, float] = defaultdict(float)
    for mention in mentions:
        weights[mention.term] = max(weights[mention.term], mention.weight)
    stances = [mention for mention in mentions if not mention.aside]
    return Claim(
        mentions=tuple(mentions),
        quantities=tuple(_quantities([token[0].lower() for token in tokens if not token["pause"]])),
        weights=dict(weights),
        affirmed=frozenset(mention.term for mention in stances if not mention.denied),
        denied=frozenset(mention.term for mention in stances if mention.denied),
        words=frozenset(lexicon.term(token[0]) for token in tokens if token["word"]),
        chinese=chinese,
    )


def _mentions(tokens: list[re.Match[str]], quoted: set[str]) -> list[Mention]:
    """A negation reaches to the end of its clause, and on through a list: "not npm, yarn or bun"."""
    mentions: list[Mention] = []
    denied = aside = False
    clause = 0
    words = [token[0].lower() for token in tokens]
    for index, (token, word) in enumerate(zip(tokens, words, strict=True)):
        if token["stop"] or token["pause"]:
            listed = word == "、" or (token["pause"] and _continues_list(words, index))
            if not listed:
                denied, aside, clause = False, False, len(mentions)
        elif word in _ASIDES:
            denied, aside, clause = False, True, len(mentions)
        elif word == "without":
            denied = not denied
        elif _NEGATIONS.fullmatch(word):
            denied = True
        elif _BANS.fullmatch(word) or (denied and _LEAVE.fullmatch(word)):
            mentions[clause:] = [
                Mention(m.term, m.word, m.weight, True, m.aside, m.named) for m in mentions[clause:]
            ]
        elif word in {"but", "so"} or (word in _TURNS and words[index - 1] == "and"):
            denied, clause = False, len(mentions)
        elif token["han"]:
            pieces = [*word, *map("".join, pairwise(word))]
            mentions += [Mention(piece, word, 0.35, denied, aside) for piece in pieces]
        elif token["word"] and word not in _EMPTY and word not in _NUMERALS:
            mentions += _word_mentions(token[0], word in quoted, denied, aside, first=len(mentions) == clause)
    return mentions


def _continues_list(words: list[str], index: int) -> bool:
    if words[index] == ":":
        return index > 0 and any(_NEGATIONS.fullmatch(word) for word in words[max(0, index - 2) : index])
    ahead = words[index + 1 : index + 5]
    if not ahead or ahead[0] in _TURNS or _NEGATIONS.fullmatch(ahead[0]):
        return False
    return "or" in ahead[:3] or "," in ahead[1:]


def _word_mentions(word: str, quoted: bool, denied: bool, aside: bool, *, first: bool) -> Iterator[Mention]:
    term = lexicon.term(word) if word.isalpha() and not _NAME.fullmatch(word) else word.lower().lstrip("@.")
    code = bool(_NAME.fullmatch(word))
    named = (
        quoted or code or (not first and word[0].isupper()) or any(term in group for group in lexicon.RIVALS)
    )
    common = term in lexicon.COMMON or term in _ORDER
    yield Mention(term, word, 0.3 if common else 1.4 if named else 1.0, denied, aside, named and not common)
    if code:
        for part in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", word):
            yield Mention(lexicon.term(part), part, 0.3, denied, aside=True)


def _quantities(words: list[str]) -> Iterator[Quantity]:
    for index, word in enumerate(words):
        value = _NUMERALS.get(word, word).removeprefix("v").replace(",", "")
        if not value[:1].isdigit():
            continue
        following = words[index + 1] if index + 1 < len(words) else ""
        unit = following if following in lexicon.UNITS else ""
        before = [word for word in words[max(0, index - 4) : index] if word not in _EMPTY][-1:]
        about = {
            lexicon.term(word) for word in [*before, following] if word[:1].isalpha() and word not in _EMPTY
        }
        yield Quantity(value, unit, frozenset(about | ({f"unit:{lexicon.UNITS[unit]}"} if unit else set())))
