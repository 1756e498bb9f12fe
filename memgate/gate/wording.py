"""The words of a lesson, without the differences that never matter."""

import hashlib
import re
import unicodedata
from functools import lru_cache

from memgate.text.tokenise import CJK

_TEMPORARY_PATH = re.compile(
    r"(?<![\w./-])(?:(?:/private)?(?:/tmp|/var/tmp|/var/folders)|/dev/shm|\$\{?TMPDIR\}?|%TE?MP%"
    r"|[A-Z]:[\\/]+(?:Users[\\/]+[^\\/\n]{1,64}[\\/]+AppData[\\/]+Local[\\/]+|Windows[\\/]+)?Te?mp)"
    r"[\\/][\w./\\~+@=-]*\w[\\/]?",
    re.IGNORECASE | re.ASCII,
)
_LIST_MARK = re.compile(r"^[ \t]*(?:(?:[-*+•]|>(?! *\d)|#{1,6}|\d{1,3}[.)])[ \t]+)+", re.MULTILINE)
_EMPHASIS = re.compile(
    r"(?<![A-Za-z0-9/.*_])(\*{1,3}|_)(?=[\w`])([^*\n]{1,400}?)(?<=[^\s/_])\1(?![A-Za-z0-9_*])"
)
_LETTERS = rf"[^\W{CJK}]"
_TOKEN = re.compile(
    rf"""
    `(?P<symbols>[^\w\s`]+)`                                        # a span that is nothing but punctuation
    | [{CJK}]
    | (?<![A-Za-z0-9)])-?\d+(?:[.,:]\d+)*(?![A-Za-z]*[\d_])         # a number, apart from its unit
    | (?:(?<![A-Za-z0-9-])(?:--?|[./]{{1,3}}))?{_LETTERS}+(?:(?:[./\\']|\?\.|::){_LETTERS}+)*
    | [!?]?[<>=]+ | \?[?.] | !(?=[A-Za-z]) | (?<=[ ])\.{{1,2}}(?![^ `]) | ->
    | [^\w\s.,;:!?'"`()\[\]{{}}\-‐-―‘-‟…、。「-】《》·•\ufe0f]       # any other sign: + * % $ ✅
    """,
    re.VERBOSE,
)
# `-f` is not `-F`, and `userId` is not `userID`.
_CASE_MATTERS = re.compile(r"-[A-Za-z]{1,2}|[a-z][a-z0-9]+[A-Z][A-Za-z0-9]*")


def words(text: str) -> list[str]:
    """Words, names, numbers and the signs that carry meaning, in order."""
    return list(_words(text))


@lru_cache(maxsize=32)  # a comparison asks twice for each side
def _words(text: str) -> tuple[str, ...]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    text = _EMPHASIS.sub(r"\2", _LIST_MARK.sub("", _TEMPORARY_PATH.sub(" temporary_path", text)))
    return tuple([(match["symbols"] or "").casefold() or _word(match[0]) for match in _TOKEN.finditer(text)])


@lru_cache(maxsize=20_000)
def _word(token: str) -> str:
    token = re.sub(r"(?<=\d),(?=\d{3}\b)", "", token.replace("'", ""))
    return token if _CASE_MATTERS.fullmatch(token) else token.casefold()


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in case, punctuation, Markdown marks, spacing or temporary paths.

    Fingerprints are stored, so a change here needs them computed again.
    """
    return hashlib.sha256(" ".join(words(text) or text.split()).encode(errors="replace")).hexdigest()
