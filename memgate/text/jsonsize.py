"""Measures JSON before it is parsed: `[],` takes three bytes to send and about seventy to hold."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{},]', re.DOTALL)


def depths(text: str, start: int = 0) -> Iterator[int]:
    """How deep each value lies within the one that opens at `start`. The text need not be valid."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        mark = text[token.start()]
        depth += (mark in "[{") - (mark in "]}")
        if depth <= 0:
            return
        if mark in "[{,":
            yield depth


def holds_over(most: int, text: str, start: int = 0) -> bool:
    """Whether the value that opens at `start` has more than `most` values in it."""
    return len(text) - start > most and any(count >= most for count, _ in enumerate(depths(text, start)))
