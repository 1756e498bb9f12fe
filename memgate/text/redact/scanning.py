"""What the detectors share."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# JSON inside a string has `\n` for a line end and `\"` for a quote, with more backslashes at each depth.
QUOTE = r"""\\{0,7}["'`]"""
LINE_END = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
# A tool that prints a file may name it and number its lines, or mark them as a diff does.
_NUMBER = r"(?:[\w./-]{1,200}?[:-](?=\d{1,6}[:-])| {0,8})\d{1,6}(?:[→\t:|-]|\\t| (?=[ +-]))"
NEXT_LINE = rf"[ \t]{{0,20}}+{LINE_END}(?:{_NUMBER})?(?:[+>]|[#-](?=  ))?[ \t]{{0,80}}+"
WORD_START = r"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt]))"
# Runs are looked for in a copy that has `x` for each of their characters, since a literal is found fastest.
_AS_RUNS = re.sub(rb"[\w.~+/=:%|-]", b"x", bytes(range(256)))
_RUN = re.compile(b"x" * 18 + b"+")
_UNLIKE_A_NAME = re.compile(r"[0-9A-Z_](?:(?<=[0-9])|(?<=[A-Z])[a-z]?[A-Z]|(?<=hf_)|(?<=api_org_))")


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class Text:
    __slots__ = ("lowered", "raw", "runs")

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.lowered = raw.replace("İ", "I").lower()  # its lower case is longer, and would shift positions
        # Every generated value lies within one of these. They are few, so few places meet the long patterns.
        runs = _RUN.finditer(raw.encode("ascii", "replace").translate(_AS_RUNS))
        self.runs = [run.span() for run in runs if _UNLIKE_A_NAME.search(raw, *run.span())]

    def places(self, cues: Iterable[str]) -> Iterator[int]:
        """Where each lower-case cue stands. This is many times faster than one pattern for all of them."""
        lowered = self.lowered
        for cue in cues:
            if cue in lowered:
                place = -1
                while (place := lowered.find(cue, place + 1)) >= 0:
                    yield place
