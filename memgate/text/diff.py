"""Differences for people to read: by line, then by word within changed lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from diff_match_patch import diff_match_patch

Change = Literal["same", "removed", "added"]

CONTEXT_LINES = 3
WORD_DIFF_CHARACTERS = 20_000  # a larger changed block is marked by whole lines
_CHANGES: dict[int, Change] = {0: "same", -1: "removed", 1: "added"}
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|[ \t]+|.", re.DOTALL)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, slots=True)
class Piece:
    change: Change
    text: str


@dataclass(frozen=True, slots=True)
class Line:
    change: Change
    pieces: Sequence[Piece]


@dataclass(frozen=True, slots=True)
class Block:
    folded: bool
    lines: Sequence[Line]


def _compare(old: str, new: str, unit: re.Pattern[str], seconds: float) -> list[Piece]:
    """diff-match-patch compares characters, so each distinct unit stands in as one."""
    symbols: dict[str, str] = {}
    encoded = [
        "".join(symbols.setdefault(part, chr(len(symbols) % 0x110000)) for part in unit.findall(text))
        for text in (old, new)
    ]
    if len(symbols) > 0x110000:
        return [Piece("removed", old), Piece("added", new)]
    engine = diff_match_patch()
    engine.Diff_Timeout = seconds
    changes = engine.diff_main(*encoded, checklines=False)
    if unit is _WORD:
        engine.diff_cleanupSemantic(changes)
    parts = list(symbols)
    return [Piece(_CHANGES[sign], "".join(parts[ord(symbol)] for symbol in run)) for sign, run in changes]


def words(old: str, new: str) -> list[Piece]:
    return _compare(old, new, _WORD, seconds=0.05)


def lines(old: str, new: str) -> list[Line]:
    result: list[Line] = []
    pieces = _compare(_ended(old), _ended(new), _LINE, seconds=0.5)
    for unchanged, group in groupby(pieces, key=lambda piece: piece.change == "same"):
        run = list(group)
        if unchanged:
            result += _split(run, "same")
            continue
        removed, added = ("".join(p.text for p in run if p.change == side) for side in ("removed", "added"))
        if removed and added and len(removed) + len(added) <= WORD_DIFF_CHARACTERS:
            marked = words(removed, added)
            result += _split([piece for piece in marked if piece.change != "added"], "removed")
            result += _split([piece for piece in marked if piece.change != "removed"], "added")
        else:
            result += _split([Piece("same", removed)], "removed")
            result += _split([Piece("same", added)], "added")
    return result


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _split(pieces: Sequence[Piece], change: Change) -> Iterator[Line]:
    current: list[Piece] = []
    for piece in pieces:
        for part in _LINE.findall(piece.text):
            if text := part.removesuffix("\n"):
                current.append(Piece(piece.change, text))
            if part.endswith("\n"):
                yield Line(change, current)
                current = []


def folded(all_lines: Sequence[Line]) -> list[Block]:
    """Folds unchanged runs, apart from a few lines on each side of a change."""
    runs = [list(run) for _, run in groupby(all_lines, key=lambda line: line.change == "same")]
    blocks = []
    for index, run in enumerate(runs):
        start = CONTEXT_LINES if index > 0 else 0
        end = len(run) - (CONTEXT_LINES if index < len(runs) - 1 else 0)
        if run[0].change == "same" and end - start > CONTEXT_LINES:
            blocks += [Block(False, run[:start]), Block(True, run[start:end]), Block(False, run[end:])]
        else:
            blocks.append(Block(False, run))
    return [block for block in blocks if block.lines]
