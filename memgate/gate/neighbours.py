"""Class two lessons as duplicate, conflict or related."""

import hashlib
import re
import unicodedata

from memgate.gate.types import Comparison, Relation

_TEMPORARY = re.compile(r"(?:/private)?(?:/tmp|/var/folders|/var/tmp)/[\w./-]+")
_NEGATIONS = {"not", "never", "no", "不"}


def _words(text: str) -> list[str]:
    plain = _TEMPORARY.sub("tmp", unicodedata.normalize("NFKC", text).casefold())
    return re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", plain)


def fingerprint(text: str) -> str:
    return hashlib.sha256(" ".join(_words(text)).encode()).hexdigest()


def compare(a: str, b: str, *, similarity: float | None) -> Comparison | None:
    if fingerprint(a) == fingerprint(b):
        return Comparison(Relation.DUPLICATE, True, "The wording is the same.")
    first, second = set(_words(a)), set(_words(b))
    overlap = len(first & second) / max(1, len(first | second))
    if overlap >= 0.5 and any(word.isdigit() or word in _NEGATIONS for word in first ^ second):
        return Comparison(Relation.CONFLICT, False, "A number or a negation differs.")
    if overlap >= 0.4 or (similarity or 0) >= 0.6:
        return Comparison(Relation.RELATED, False, "They are on the same subject.")
    return None
