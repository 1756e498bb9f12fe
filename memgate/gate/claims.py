"""A lesson as the terms that it speaks for and against, and the numbers that it states."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from memgate.gate import lexicon
from memgate.gate.rephrasing import rephrase
from memgate.gate.signals import CODE_NAME, plain
from memgate.text.tokenise import CJK, STOP_WORDS

_TOKEN = re.compile(
    rf"(?P<han>[{CJK}]+)|(?P<number>(?<![A-Za-z\d])v?\d+(?:[.:]\d+|,\d{{3}})*)"
    r"|(?P<word>[@.]?[A-Za-z_]\w*(?:[./]\w+|'[a-z]+)*|(?<= )-[A-Za-z]\b)"
    r"|(?P<stop>[.;!?。—–]| - |[()])|(?P<pause>[,:、])|%",
    re.ASCII,
)
_NEGATION = re.compile(r"not|never|no|nor|neither|none|nothing|nobody|cannot|dont|\w+n't|avoid\w*|skip|omit")
_BAN = re.compile(r"banned|forbidden|prohibited|disallowed|deprecated|discouraged|unsupported|unnecessary")
_AUXILIARY = re.compile(r"is|are|was|be|must|should|may|can|will|do|does|has|have|cannot|\w+n't|never")
_HARM = re.compile(
    r"breaks?|fails?|lost|loses?|overwritten|corrupts?|cause[sd]?|broke|crash(?:es)?|wipes?|rejected"
)
_ASIDES = frozenset(["because", "since", "otherwise", "unless", "if", "when", "whenever", "until", "except"])
_TURNS = frozenset(["but", "so", "instead", "use", "always"])
_ORDER = frozenset(["before", "after"])
_EMPTY = (STOP_WORDS | {"always", "may", "shall", "ever", "it's", "that's", "etc", "ok", "fine"}) - _ORDER
_NUMERALS = {word: str(n) for n, word in enumerate(["one", "two", "three", "four", "five", "six"], 1)}
_NAME = re.compile(CODE_NAME, re.ASCII)


class Stance(Enum):
    FOR = auto()
    AGAINST = auto()
    SUBJECT = auto()  # what a denial is about: "migrations" in "migrations are never edited"
    ASIDE = auto()  # in a reason, a condition or a warning, and not in what the lesson asks for


@dataclass(frozen=True, slots=True)
class Mention:
    term: str
    word: str
    weight: float
    stance: Stance
    named: bool = False


@dataclass(frozen=True, slots=True)
class Quantity:
    value: str
    unit: str
    about: frozenset[str]  # its unit's kind and the terms next to it

    def __str__(self) -> str:
        return f"{self.value} {self.unit}".strip()


@dataclass(frozen=True, slots=True)
class Claim:
    mentions: tuple[Mention, ...]
    quantities: tuple[Quantity, ...]
    weights: dict[str, float]
    affirmed: frozenset[str]
    denied: frozenset[str]
    denials: tuple[tuple[Mention, ...], ...]  # each clause that rules something out
    words: frozenset[str]  # every word as a term, stop words too
    permits: bool  # it says that something is allowed
    chinese: float  # its share of the letters

    def word(self, term: str) -> str:
        return next((mention.word for mention in self.mentions if mention.term == term), term)


@lru_cache(maxsize=1024)
def claim_of(text: str) -> Claim:
    quoted = {
        word.lower() for span in re.findall(r"`([^`]+)`", text) for word in re.findall(r"[\w./]+", span)
    }
    # A keyword in backticks is a name, though it spells a stop word: `any`, `this`.
    text = re.sub(r"`([a-z]+)`", lambda span: f"`{span[1]}_`" if span[1] in _EMPTY else span[0], text)
    text = plain(re.sub(r"`[^`]+`", lambda span: re.sub(r"[:,;()!?]", " ", span[0]), text))
    han = len(re.findall(f"[{CJK}]", text))
    if han:
        quoted |= set(re.findall("[a-z]+", text.lower()))  # in Chinese, Latin letters spell names
    chinese = 3 * han / max(1, 3 * han + len(re.findall("[A-Za-z]", text)))
    text = rephrase(lexicon.gloss(text) if han else text)
    tokens = list(_TOKEN.finditer(text))
    token_clauses = _clauses(tokens)
    clauses = [tuple(_mentions(clause, quoted, chinese=bool(han))) for clause in token_clauses]
    mentions = [mention for clause in clauses for mention in clause]
    weights: dict[str, float] = defaultdict(float)
    for mention in mentions:
        weights[mention.term] = max(weights[mention.term], mention.weight)
    return Claim(
        mentions=tuple(mentions),
        quantities=tuple(_quantities([token[0].lower() for token in tokens if not token["pause"]])),
        weights=dict(weights),
        affirmed=frozenset(m.term for m in mentions if m.stance is Stance.FOR),
        denied=frozenset(m.term for m in mentions if m.stance in (Stance.AGAINST, Stance.SUBJECT)),
        denials=tuple(clause for clause in clauses if any(m.stance is Stance.AGAINST for m in clause)),
        words=frozenset(lexicon.term(token[0]) for token in tokens if token["word"]),
        permits=any(_permits([token[0].lower() for token in clause]) for clause in token_clauses),
        chinese=chinese,
    )


def _permits(words: list[str]) -> bool:
    hedged = "only" in words or any(map(_NEGATION.fullmatch, words))
    return not hedged and not lexicon.PERMISSION.isdisjoint(words)


def _clauses(tokens: list[re.Match[str]]) -> list[list[re.Match[str]]]:
    """A negation reaches to the end of its clause, so a list stays in one: "not npm, yarn or bun"."""
    clauses: list[list[re.Match[str]]] = [[]]
    words = [token[0].lower() for token in tokens]
    for index, (token, word) in enumerate(zip(tokens, words, strict=True)):
        if token["stop"] or token["pause"]:
            if token["stop"] or not _continues_list(words, index):
                clauses.append([])
            continue
        joined = index > 0 and words[index - 1] == "and" and (word in _TURNS or _NEGATION.fullmatch(word))
        if joined or word in _ASIDES or word in {"but", "so", "without"}:
            clauses.append([])
        clauses[-1].append(token)
    return [clause for clause in clauses if clause]


def _continues_list(words: list[str], index: int) -> bool:
    if words[index] == ":":
        return any(_NEGATION.fullmatch(word) for word in words[max(0, index - 2) : index])
    ahead = words[index + 1 : index + 5]
    if ahead[:1] == ["or"] and set(ahead[1:2]) & {"the", "it", "they", "you", "else"}:
        return False  # a consequence: "never floats, or the ledger is off"
    if not ahead or ahead[0] in _TURNS or _NEGATION.fullmatch(ahead[0]):
        return False
    return words[index] == "、" or "or" in ahead[:3] or "," in ahead[1:]


def _stances(words: list[str], *, chinese: bool) -> list[Stance]:
    negation = next(
        (i for i, word in enumerate(words) if _NEGATION.fullmatch(word) or word == "without"), None
    )
    if words[0] in _ASIDES or (negation is None and any(map(_HARM.fullmatch, words[1:]))):
        return [Stance.ASIDE] * len(words)
    if negation is None:
        return [Stance.AGAINST if any(map(_BAN.fullmatch, words)) else Stance.FOR] * len(words)
    has_subject = chinese or any(map(_AUXILIARY.fullmatch, words[max(0, negation - 1) : negation + 1]))
    denied = next((word for word in words[negation + 1 :] if word not in _EMPTY), None)
    if has_subject and (denied is None or denied in lexicon.LEAVE):
        return [Stance.AGAINST] * negation + [Stance.SUBJECT] * (len(words) - negation)  # "X is not allowed"
    return [Stance.SUBJECT if has_subject else Stance.FOR] * negation + [Stance.AGAINST] * (
        len(words) - negation
    )


def _mentions(clause: list[re.Match[str]], quoted: set[str], *, chinese: bool) -> Iterator[Mention]:
    words = [token[0].lower() for token in clause]
    for token, word, stance in zip(clause, words, _stances(words, chinese=chinese), strict=True):
        if token["han"]:
            pieces = [*word, *map("".join, pairwise(word))]
            yield from (Mention(piece, word, 0.35, stance) for piece in pieces)
        elif token["number"]:
            yield Mention(word, word, 0.5, stance)
        elif token["word"] and not _is_grammar(word):
            named = word in quoted or (token is not clause[0] and token[0][0].isupper())
            yield from _word_mentions(token[0], stance, named=named)


@lru_cache(maxsize=20_000)
def _is_grammar(word: str) -> bool:
    listed = word in _EMPTY or word in _NUMERALS or word in _ASIDES or word == "without"
    return listed or bool(_NEGATION.fullmatch(word) or _BAN.fullmatch(word))


@lru_cache(maxsize=20_000)
def _word_mentions(word: str, stance: Stance, *, named: bool) -> tuple[Mention, ...]:
    code = bool(_NAME.fullmatch(word))
    term = lexicon.term(word)
    if (code or not word.isalpha()) and term not in lexicon.CHOICES:
        term = word.lower().lstrip("@.")
    word = word.removesuffix("_")
    if term in lexicon.COMMON or word.lower() in lexicon.LEAVE or term in _ORDER:
        return (Mention(term, word, 0.3, stance),)
    named = named or code or term in lexicon.CHOICES
    parts = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", word) if code else ()
    whole = Mention(term, word, 1.4 if named else 1.0, stance, named)
    return (whole, *(Mention(lexicon.term(part), part, 0.3, Stance.ASIDE) for part in parts))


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
