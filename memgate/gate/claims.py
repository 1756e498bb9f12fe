"""A lesson as the terms that it speaks for and against, and the values that it sets."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache
from itertools import pairwise

from memgate.gate import lexicon
from memgate.gate.gist import gist_of
from memgate.gate.rephrasing import rephrase
from memgate.gate.signals import CODE_NAME, plain
from memgate.text.stop_words import STOP_WORDS
from memgate.text.tokenise import CJK, query_terms

_TOKEN = re.compile(
    rf"(?P<han>[{CJK}]+)|(?P<number>(?<![A-Za-z\d])v?\d+(?:[.:]\d+|,\d{{3}})*)"
    r"|(?P<word>[@.]?[A-Za-z_]\w*(?:[./]\w+|'[a-z]+)*|(?<!\S)(?:--\w[\w-]*|-[A-Za-z]\b))"
    r"|(?P<stop>[.;!?。—–]| - |[()])|(?P<pause>[,:、])|%",
    re.ASCII,
)
_NEGATION = re.compile(r"not|never|no|nor|neither|none|nothing|nobody|cannot|dont|\w+n't|avoid\w*")
_BAN = re.compile(r"banned|forbidden|prohibited|disallowed|deprecated|discouraged|unsupported|unnecessary")
_AUXILIARY = re.compile(r"is|are|was|be|must|should|may|can|will|do|does|has|have|cannot|\w+n't|never")
_HARM = re.compile(
    r"breaks?|fails?|lost|loses?|overwritten|corrupts?|cause[sd]?|broke|crash(?:es)?|wipes?|rejected"
    r"|bugs?|destroys?|incorrect(?:ly)?|wrong"
)
_SWEEPING = re.compile(r"\b(?:always|every|freely|fine|acceptable|welcome)\b", re.IGNORECASE)
_PLACES = frozenset(["in", "inside", "under", "for", "on", "during", *lexicon.ORDER])
_CONDITIONS = frozenset(["if", "when", "whenever"])
_EXCEPTIONS = frozenset(["unless", "until", "except"])
_ASIDES = _CONDITIONS | _EXCEPTIONS | {"because", "since", "otherwise"}
_TURNS = frozenset(["but", "so", "instead", "use", "always"])
_EMPTY = (
    STOP_WORDS | {"always", "may", "shall", "ever", "it's", "that's", "etc", "ok", "fine"}
) - lexicon.ORDER
_NUMERALS = {word: str(n) for n, word in enumerate(["one", "two", "three", "four", "five", "six"], 1)}
_NAME = re.compile(CODE_NAME, re.ASCII)
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+)=([\w./=-]*\w)")
_MAY_COUNT = re.compile("|".join([r"\d", *_NUMERALS]))
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "min": 60, "h": 3600, "hou": 3600, "day": 86400}
_SLIGHT = 0.3  # the weight of a word that says little about the subject


class Stance(IntEnum):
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
    place: bool = False  # it says where the lesson holds

    @property
    def telling(self) -> bool:
        return self.weight > _SLIGHT


@dataclass(frozen=True, slots=True)
class Value:
    kind: str  # the variable that it is given to, or what its unit measures
    amount: str
    text: str = field(compare=False)

    @property
    def terms(self) -> set[str]:
        return {lexicon.term(token[0]) for token in _TOKEN.finditer(self.text)}


@dataclass(frozen=True, slots=True)
class Claim:
    clauses: tuple[tuple[Mention, ...], ...]
    mentions: tuple[Mention, ...]
    values: tuple[Value, ...]
    weights: dict[str, float]
    affirmed: frozenset[str]
    denied: frozenset[str]
    heading: frozenset[str]
    conditions: frozenset[str]
    exceptions: frozenset[str]
    sweeping: bool  # it leaves no room for exceptions
    chinese: float  # its share of the letters

    def word(self, term: str) -> str:
        return next((mention.word for mention in self.mentions if mention.term == term), term)


@lru_cache(maxsize=1024)
def claim_of(lesson: str) -> Claim:
    gist = gist_of(lesson)
    text = gist.text
    quoted = {
        word.lower() for span in re.findall(r"`([^`]+)`", text) for word in re.findall(r"[\w./]+", span)
    }
    # A keyword in backticks is a name, though it spells a stop word: `any`, `this`.
    text = re.sub(r"`([a-z]+)`", lambda span: f"`{span[1]}_`" if span[1] in _EMPTY else span[0], text)
    text = plain(re.sub(r"`[^`]+`", lambda span: re.sub(r"[:,;()!?]", " ", span[0]), text))
    han = 0 if text.isascii() else len(re.findall(f"[{CJK}]", text))
    if han:
        quoted |= set(re.findall("[a-z]+", text.lower()))  # in Chinese, Latin letters spell names
    chinese = 3 * han / (3 * han + len(re.findall("[A-Za-z]", text))) if han else 0.0
    text = rephrase(lexicon.gloss(text) if han else text)
    token_clauses = _clauses(list(_TOKEN.finditer(text)))
    clauses = [tuple(_mentions(clause, quoted, chinese=bool(han))) for clause in token_clauses]
    mentions = [mention for clause in clauses for mention in clause]
    weights: dict[str, float] = defaultdict(float)
    for mention in mentions:
        weights[mention.term] = max(weights[mention.term], mention.weight)
    openings = [clause[0][0].lower() for clause in token_clauses]
    opened = [(opening, m.term) for opening, c in zip(openings, clauses, strict=True) for m in c if m.telling]
    return Claim(
        clauses=tuple(clauses),
        mentions=tuple(mentions),
        values=tuple(_values(text, token_clauses)),
        weights=dict(weights),
        affirmed=frozenset(m.term for m in mentions if m.stance is Stance.FOR),
        denied=frozenset(m.term for m in mentions if m.stance in (Stance.AGAINST, Stance.SUBJECT)),
        heading=frozenset(query_terms(gist.heading)),
        conditions=frozenset(term for opening, term in opened if opening in _CONDITIONS),
        exceptions=frozenset(term for opening, term in opened if opening in _EXCEPTIONS),
        sweeping=bool(_SWEEPING.search(text)),
        chinese=chinese,
    )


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
        if joined or word in _ASIDES or word in {"but", "so", "while", "without"}:
            clauses.append([])
        clauses[-1].append(token)
    return [clause for clause in clauses if clause]


def _continues_list(words: list[str], index: int) -> bool:
    if words[index] == ":":
        before = words[max(0, index - 12) : index]
        return any(map(_NEGATION.fullmatch, before[-2:])) or any(map(_BAN.fullmatch, before))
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
    place = False
    for token, word, stance in zip(clause, words, _stances(words, chinese=chinese), strict=True):
        place = word in _PLACES or (place and (word in ("the", "a", "an", "your") or not _is_grammar(word)))
        kind = token.lastgroup
        if kind == "han":
            pieces = [*word, *map("".join, pairwise(word))]
            yield from (Mention(piece, word, 0.35, stance) for piece in pieces)
        elif kind == "number":
            yield Mention(word, word, 0.5, stance)
        elif kind == "word" and not _is_grammar(word):
            named = word in quoted or (token is not clause[0] and token[0][0].isupper())
            folder = token.string.startswith("/", token.end())
            yield from _word_mentions(token[0], stance, named or folder, place or folder)


@lru_cache(maxsize=20_000)
def _is_grammar(word: str) -> bool:
    listed = word in _EMPTY or word in _NUMERALS or word in _ASIDES or word == "without"
    return listed or bool(_NEGATION.fullmatch(word) or _BAN.fullmatch(word))


@lru_cache(maxsize=20_000)
def _word_mentions(word: str, stance: Stance, named: bool, place: bool) -> tuple[Mention, ...]:
    code = bool(_NAME.fullmatch(word))
    term = lexicon.term(word)
    if (code or not word.isalpha()) and term not in lexicon.CHOICES:
        term = word.lower().lstrip("@.")
    word = word.removesuffix("_")
    if term in lexicon.COMMON or word.lower() in lexicon.LEAVE or term in lexicon.ORDER:
        return (Mention(term, word, _SLIGHT, stance, place=place),)
    named = named or code or term in lexicon.CHOICES
    parts = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", word) if code else ()
    whole = Mention(term, word, 1.4 if named else 1.0, stance, named, place)
    return (whole, *(Mention(lexicon.term(part), part, _SLIGHT, Stance.ASIDE) for part in parts))


def _values(text: str, clauses: list[list[re.Match[str]]]) -> Iterator[Value]:
    for assignment in _ASSIGNMENT.finditer(text) if "=" in text else ():
        yield Value(assignment[1], assignment[2], assignment[0])
    for clause in clauses if _MAY_COUNT.search(text.lower()) else ():
        words = [token[0].lower() for token in clause if not text.endswith("=", 0, token.start())]
        for word, following in pairwise([*words, ""]) if _ASIDES.isdisjoint(words) else ():
            number = _NUMERALS.get(word, word).removeprefix("v").replace(",", "")
            if number[:1].isdigit():
                unit = following if following in lexicon.UNITS else ""
                yield Value(lexicon.UNITS.get(unit, ""), _amount(number, unit), f"{number} {unit}".strip())


def _amount(number: str, unit: str) -> str:
    """So that 60 s and 1 minute agree."""
    if (factor := _SECONDS.get(unit[:3])) and number.replace(".", "", 1).isdecimal():
        return f"{float(number) * factor:f} s"
    return number + unit[:1]
