"""A run's map. Each node is a stretch of steps, and together they cover the run: `s4` or `s5_19`."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memgate.taskmemory.maps.mermaid import Node, flowchart, shorten
from memgate.trajectories.steps import Effect, Kind, Status, Step

MOST_NODES = 60
SHARE_OF_TEXT = 0.04
SMALLEST_BUDGET = 300  # characters, so that a short run still has a few nodes

# What starts a node, when there is no room for everything.
_PRIORITY = ("person", "answer", "failed", "edit", "agent", "call")
_STRETCH = re.compile(r"s([1-9][0-9]{0,8})(?:_([1-9][0-9]{0,8}))?")


@dataclass(slots=True)
class _Mark:
    kind: str
    words: str


def map_run(steps: Iterable[Step]) -> list[Node]:
    marks, characters = _read(steps)
    if not marks:
        return []
    budget = max(characters * SHARE_OF_TEXT, SMALLEST_BUDGET)
    starts = _best_starts(marks)[: MOST_NODES - 1]
    while len(flowchart(nodes := _nodes(marks, sorted([0, *starts])))) > budget and starts:
        starts.pop()
    return nodes


def stretch(node_id: str) -> range:
    """The step numbers behind a node; none if it is not a node's id."""
    match = _STRETCH.fullmatch(node_id)
    return range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)


def source(number: int, step: Step) -> str:
    heading = " ".join(filter(None, [f"[step {number}]", step.kind, step.tool, step.status]))
    arguments = json.dumps(step.arguments, ensure_ascii=False) if step.arguments else ""
    return "\n".join(filter(None, [heading, step.text, step.command, arguments]))


def _read(steps: Iterable[Step]) -> tuple[list[_Mark], int]:
    marks: list[_Mark] = []
    calls: dict[str, _Mark] = {}
    characters = 0
    for step in steps:
        characters += len(step.text) + len(step.command)
        marks.append(_mark(step))
        if step.kind is Kind.CALL:
            calls[step.key] = marks[-1]
        elif step.status in (Status.ERROR, Status.REJECTED) and step.answers in calls:
            calls[step.answers].kind = "failed"
    if answer := next((mark for mark in reversed(marks) if mark.kind == "agent"), None):
        answer.kind = "answer"
    return marks, characters


def _mark(step: Step) -> _Mark:
    if step.kind is not Kind.CALL:
        return _Mark("person" if step.kind is Kind.HUMAN else step.kind.value, shorten(step.text))
    files = ", ".join("/".join(path.split("/")[-2:]) for path in step.paths)
    words = shorten(step.command or f"{step.tool} {files}")
    return _Mark("edit" if step.effect is Effect.EDIT else "call", words)


def _best_starts(marks: Sequence[_Mark]) -> list[int]:
    """Reversing the bits of a count spreads any first few of one kind evenly over the run."""
    starts: list[int] = []
    for kind in _PRIORITY:
        found = [index for index, mark in enumerate(marks) if index and mark.kind == kind]
        starts += [found[count] for count in sorted(range(len(found)), key=lambda n: f"{n:032b}"[::-1])]
    return starts


def _nodes(marks: Sequence[_Mark], starts: Sequence[int]) -> list[Node]:
    nodes: list[Node] = []
    for start, end in zip(starts, [*starts[1:], len(marks)], strict=True):
        first, name = marks[start], f"s{start + 1}" + f"_{end}" * (end > start + 1)
        failures = sum(mark.kind == "failed" for mark in marks[start + 1 : end])
        label = f"{first.kind}: {first.words}" + f" (then {failures} failed)" * bool(failures)
        nodes.append(Node(name, first.kind, label, nodes[-1].id if nodes else ""))
    return nodes
