"""Carry an edit of one revision over to a newer one."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from skills.format.draft import SkillDraft, SkillFile

Change = tuple[int, int, list[str]]  # these lines of the base become these

CONFLICT_START = "<<<<<<< this edit"
CONFLICT_END = ">>>>>>> published since"
LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Merge:
    draft: SkillDraft  # a clash in a text is marked as git marks it; otherwise the edit's side stands
    conflicts: tuple[str, ...]


def merge(base: SkillDraft, edit: SkillDraft, newer: SkillDraft) -> Merge:
    conflicts: list[str] = []

    def combine(where: str, old: Any, ours: Any, theirs: Any) -> Any:
        if ours in (old, theirs):
            return theirs
        if theirs == old:
            return ours
        if isinstance(ours, dict):
            keys = dict.fromkeys([*theirs, *ours])
            merged = {key: combine(key, old.get(key), ours.get(key), theirs.get(key)) for key in keys}
            return {key: value for key, value in merged.items() if value is not None}
        if isinstance(ours, list):
            return [item for item in theirs if item in ours or item not in old] + [
                item for item in ours if item not in old and item not in theirs
            ]
        if isinstance(ours, str) and isinstance(theirs, str):
            text, clean = _merge_text(old if isinstance(old, str) else "", ours, theirs)
            if not clean:
                conflicts.append(where)
            return text
        conflicts.append(where)
        return theirs if ours is None else ours

    merged = combine("", *map(_as_tree, (base, edit, newer)))
    files = tuple(
        SkillFile(path, data.encode() if isinstance(data, str) else data)
        for path, data in merged["files"].items()
    )
    return Merge(SkillDraft.from_json(merged, files), tuple(conflicts))


def _as_tree(draft: SkillDraft) -> dict[str, Any]:
    files = {file.path: file.data if file.text is None else file.text for file in draft.files}
    return draft.as_json() | {"files": files}


def _merge_text(base: str, ours: str, theirs: str) -> tuple[str, bool]:
    old, *sides = (
        LINE.findall(text if text.endswith("\n") else f"{text}\n") for text in (base, ours, theirs)
    )
    changes = sorted((change, side) for side, lines in enumerate(sides) for change in _changes(old, lines))
    merged: list[str] = []
    position, clean = 0, True
    while changes:
        (start, end, _), _ = changes[0]
        group = [changes.pop(0)]
        while changes and (changes[0][0][0] < end or changes[0][0][0] == start):
            end = max(end, changes[0][0][1])
            group.append(changes.pop(0))
        mine, other = (_apply(old, start, end, [c for c, of in group if of == side]) for side in (0, 1))
        merged += old[position:start]
        if mine in (old[start:end], other):
            merged += other
        elif other == old[start:end]:
            merged += mine
        else:
            merged += [f"{CONFLICT_START}\n", *mine, "=======\n", *other, f"{CONFLICT_END}\n"]
            clean = False
        position = end
    text = "".join(merged + old[position:])
    return text if ours.endswith("\n") else text.removesuffix("\n"), clean


def _changes(old: list[str], new: list[str]) -> list[Change]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, new[first:last]) for kind, start, end, first, last in steps if kind != "equal"]


def _apply(old: list[str], start: int, end: int, changes: list[Change]) -> list[str]:
    lines: list[str] = []
    for first, last, replacement in changes:
        lines += old[start:first] + replacement
        start = last
    return lines + old[start:end]
