"""A task's map: the goal, a node for each kind of entry, and under it the newest of that kind."""

from collections.abc import Sequence
from typing import Protocol

from memgate.taskmemory.maps.mermaid import Node, shorten

NEWEST = 8
GROUPS = {
    "next": "next",
    "finding": "findings",
    "decision": "decisions",
    "error": "errors",
    "file": "files",
    "output": "outputs",
}


class Entry(Protocol):
    @property
    def node(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def done(self) -> bool: ...


def map_task(goal: str, entries: Sequence[Entry]) -> list[Node]:
    nodes = [Node("goal", "goal", shorten(goal))]
    for kind, group in GROUPS.items():
        every = [entry for entry in entries if entry.kind == kind]
        shown = [entry for entry in every if not entry.done][-NEWEST:]
        if every:
            count = f" ({len(shown)} of {len(every)} shown)" if len(shown) < len(every) else ""
            nodes.append(Node(group, "group", group.capitalize() + count, "goal"))
            nodes += [Node(entry.node, kind, entry.label, group) for entry in shown]
    return nodes
