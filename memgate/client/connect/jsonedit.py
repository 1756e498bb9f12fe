"""Edits a JSON settings file in place, so that its comments, spacing and order stay as they were."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}


@dataclass
class _Node:
    value: Any
    text: str
    children: list["_Child"] = field(default_factory=list)
    tail: str = ""  # between the last child and the closing bracket


@dataclass
class _Child:
    key: str | None
    lead: str  # from the comma or bracket before it, with its key
    node: _Node
    trail: str = ""  # up to the comma after it


class Document:
    """Takes comments and trailing commas. Raises `ValueError` for anything else that is not JSON."""

    def __init__(self, text: str) -> None:
        self._text = text if text.strip() else "{}\n"
        self._start = self._skip(0)
        self._root = self._parse(self._start)
        self._end = self._start + len(self._root.text)
        if (rest := self._skip(self._end)) < len(self._text):
            raise json.JSONDecodeError("Extra data", self._text, rest)
        self.value = self._root.value
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._unit = indented[1] if indented else "  "

    def rewritten(self, value: Any) -> str:
        return self._text[: self._start] + self._patch(self._root, value, 0) + self._text[self._end :]

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self._text, at)
        return gap.end() if gap else at

    def _parse(self, start: int) -> _Node:
        text = self._text
        closer = _CLOSERS.get(text[start : start + 1])
        if not closer:
            value, end = json.JSONDecoder().raw_decode(text, start)
            return _Node(value, text[start:end])
        children: list[_Child] = []
        mark = at = start + 1
        while not text.startswith(closer, self._skip(at)):
            if children:
                at = self._expect(",", at)
                if text.startswith(closer, self._skip(at)):
                    break
                children[-1].trail, mark = text[mark : at - 1], at
            at, key = self._skip(at), None
            if closer == "}":
                self._expect('"', at)
                name = self._parse(at)
                key, at = name.value, self._skip(self._expect(":", at + len(name.text)))
            children.append(_Child(key, text[mark:at], self._parse(at)))
            mark = at = at + len(children[-1].node.text)
        end = self._skip(at)
        value = {c.key: c.node.value for c in children} if closer == "}" else [c.node.value for c in children]
        return _Node(value, text[start : end + 1], children, text[mark:end])

    def _expect(self, character: str, at: int) -> int:
        at = self._skip(at)
        if not self._text.startswith(character, at):
            raise json.JSONDecodeError(f"Expecting {character!r}", self._text, at)
        return at + 1

    def _patch(self, node: _Node, value: Any, depth: int) -> str:
        if node.value == value:
            return node.text
        if type(node.value) is not type(value) or not isinstance(value, dict | list):
            return self._fresh(value, depth)
        wanted = list(value.items()) if isinstance(value, dict) else [(None, item) for item in value]
        unused, pieces, trail = list(node.children), [], ""
        for key, item in wanted:
            same = (c for c in unused if c.key == key and (key is not None or c.node.value == item))
            if child := next(same, None):
                unused.remove(child)
                pieces.append(trail + child.lead + self._patch(child.node, item, depth + 1))
            else:
                name = "" if key is None else f"{json.dumps(key)}: "
                pieces.append(f"{trail}\n{self._unit * (depth + 1)}{name}{self._fresh(item, depth + 1)}")
            trail = child.trail if child else ""
        comments = "".join(_comments(child.lead) for child in unused)
        tail = node.tail if node.children or node.tail.strip() else f"\n{self._unit * depth}"
        if not pieces:
            tail = tail.replace(",", "", 1) if tail.lstrip().startswith(",") else tail if tail.strip() else ""
        return node.text[0] + ",".join(pieces) + comments + tail + node.text[-1]

    def _fresh(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self._unit, ensure_ascii=False).replace(
            "\n", "\n" + self._unit * depth
        )


def _comments(lead: str) -> str:
    gap = _GAP.match(lead)
    return gap[0] if gap and gap[0].strip() else ""
