"""A text as the numbers that the fit weighs. Any change here needs `python -m memgate.gate.training`."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memgate.gate.signals import CODE_NAME, find_signals, plain
from memgate.text.stop_words import STOP_WORDS
from memgate.text.tokenise import CJK

Vector = NDArray[np.floating[Any]]
DIMENSIONS = 384

# How hard each group of features pulls against the others, the vector being 1.
_SIGNAL_WEIGHT = 0.21
_WORDS_WEIGHT = 1.5
_TOKEN = re.compile(rf"(?P<code>(?a:{CODE_NAME}))|(?P<number>\d[\d.,]*)|[A-Za-z][A-Za-z']*|\S")
_HAN = re.compile(f"[{CJK}]")


@dataclass(frozen=True, slots=True)
class Features:
    signals: dict[str, str]
    terms: dict[str, float]
    quotable: dict[
        str, str
    ]  # the terms that would mean something to a reviewer, and the text's words for them
    vector: Vector | None


def extract(text: str, vector: Vector | None) -> Features:
    text = plain(text)
    signals = find_signals(text)
    tokens = [_shape(match) for match in _TOKEN.finditer(text.rstrip(".。"))]
    pairs = list(pairwise(["^", *tokens]))
    endings = [f"~{token[-3:]}" for token in tokens if len(token) > 5 and token.isalpha()]
    words = dict.fromkeys([*tokens, *map(" ".join, pairs), *endings])
    chinese = len(_HAN.findall(text))
    length = min(max(len(tokens) - 0.4 * chinese, 2), 40)
    names = sum(token.startswith("<code") for token in tokens) + len(re.findall(r"(?<=[a-z,] )[A-Z]", text))

    terms = dict.fromkeys(words, _WORDS_WEIGHT / math.sqrt(len(words) or 1))
    terms |= {f"signal:{name}": _SIGNAL_WEIGHT for name in signals}
    terms["shape:length"] = _SIGNAL_WEIGHT * math.log(length / 12)
    terms["shape:names"] = _SIGNAL_WEIGHT * math.sqrt(min(names, 3))

    quotable = {f"signal:{name}": words for name, words in signals.items() if len(words) <= 40}
    quotable |= {t: t for t in tokens if len(t) > 2 and t.isalpha() and t not in STOP_WORDS}
    quotable |= {f"{a} {b}": a + b for a, b in pairs if _HAN.match(a) and _HAN.match(b)}

    if vector is None or np.shape(vector) != (DIMENSIONS,) or not np.isfinite(vector).all():
        return Features(signals, terms, quotable, None)
    # The default embedder cannot read Chinese, so its vector counts for the rest of the text only.
    readable = max(0.0, 1 - chinese / max(len(tokens), 1))
    return Features(signals, terms, quotable, np.asarray(vector) * readable)


def _shape(match: re.Match[str]) -> str:
    """Names and numbers differ in every project, so only their shape is a feature."""
    if match["code"]:
        return "<code-path>" if re.search(r"/|\.[a-z]{1,4}$", match[0]) else "<code>"
    return "<number>" if match["number"] else match[0].lower()
