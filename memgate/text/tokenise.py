"""Search terms for English, Chinese and code. Stored indexes depend on these, so a change needs a reindex."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

from memgate.text.stop_words import STOP_WORDS

# Han, kana and hangul, as the inside of a character class.
CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"

_STOP_CHARACTERS = frozenset("的了吗呢吧啊是在和与或把被也就都")
# A longer run is a hash or a blob. Nobody types it, and it would not fit an index entry.
_LONGEST_TERM = 120

_WORD = rf"[^\W_{CJK}]+"
_TOKEN = re.compile(rf"(?P<cjk>[{CJK}]+)|{_WORD}(?:(?:[_./\\-]+|::){_WORD})*(?:(?:\+\+|#)(?!\w))?")
_CONTRACTION = re.compile(r"(?:\b(?:ca|wo)n['’]t|n['’]t|(?<=\w)['’](?:s|re|ve|ll|d|m))\b", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_IDENTIFIER = re.compile(
    r"""\w_+\w | :: | [/\\].+[/\\.] | \w\w\.[a-zA-Z]\w  # snake_case, paths, file names, members
    | ^[a-z]{2,}[A-Z][a-z] | ^(?:[A-Z][a-z]+){3} | [a-z](?:Error|Exception)$  # getUser, KeyError
    | ^[A-Z]+-?\d{3} | ^E(?:[A-Z]{5,})$ | ^0x  # TS2345, ENOENT, 0x8007""",
    re.VERBOSE,
)
_NUMBERED_ERROR = re.compile(r"(?:code|error|errno|status|错误码)\W{0,3}(\d{3,})", re.IGNORECASE)
_stemmer = Stemmer.Stemmer("english")
_stemmer_lock = threading.Lock()


def index_terms(text: str) -> list[str]:
    """The terms to store for a text, in order and with repeats."""
    return list(_terms(text, single_characters=True))


def query_terms(text: str) -> list[str]:
    """The terms to look up for a text, in order and without repeats."""
    return list(dict.fromkeys(_terms(text, single_characters=False)))


def exact_terms(text: str) -> set[str]:
    """The query terms that are a whole identifier, path, file name or error code."""
    text = unicodedata.normalize("NFKC", text)
    found = set(_NUMBERED_ERROR.findall(text))
    for match in _TOKEN.finditer(text):
        token = match[0]
        if not match["cjk"] and len(token) <= _LONGEST_TERM and _IDENTIFIER.search(token):
            name = re.split(r"[/\\]", token)[-1]
            found.update(_token_terms(token)[:1], _token_terms(name)[:1] if "." in name else ())
    return found


def _terms(text: str, *, single_characters: bool) -> Iterator[str]:
    text = _CONTRACTION.sub("", unicodedata.normalize("NFKC", text))
    for match in _TOKEN.finditer(text):
        run = match["cjk"]
        if run is None:
            yield from _token_terms(match[0])
            continue
        yield from (run[start : start + 2] for start in range(len(run) - 1))
        if single_characters or len(run) == 1:
            yield from (character for character in run if character not in _STOP_CHARACTERS)


@lru_cache(maxsize=20_000)
def _token_terms(token: str) -> tuple[str, ...]:
    """`src/getUser.ts` gives the path, `getuser.ts`, `getuser`, and the words in them."""
    token = token.replace("\\", "/")
    terms = []
    if not token.isalnum():
        terms += [token.casefold(), *(part.casefold() for part in token.split("/") if not part.isalnum())]
        terms = list(dict.fromkeys(terms))
    for word in re.findall(_WORD, token):
        humps = _HUMP.split(word)
        for part in [word, *humps] if len(humps) > 1 else humps:
            if (folded := part.casefold()) not in STOP_WORDS:
                with _stemmer_lock:
                    terms.append(_stemmer.stemWord(folded))
    return tuple(term for term in terms if 0 < len(term) <= _LONGEST_TERM)
