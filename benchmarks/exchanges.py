"""How extraction does on short exchanges: corrections and fixes should reach the queue, one-offs should not.

python -m benchmarks.exchanges [FILE] [--show HALF]
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.lessons import is_pending
from memgate.intake.lessons import Lesson, extract
from memgate.trajectories.steps import Effect, Kind, RunInfo, Status, Step

EXCHANGES = Path(__file__).parent / "data" / "exchanges.txt"
HALVES = ("tuning", "held-out")
_INTERRUPT = "[Request interrupted by user]"
_OPENING = "P Pick up the next ticket. // E src/app.ts :: a :: b // "


def read(path: Path) -> dict[str, list[str]]:
    parts = re.split(r"(?m)^\[(.+)\]$", path.read_text("utf-8"))
    return {name: rows.strip("\n").split("\n") for name, rows in zip(parts[1::2], parts[2::2], strict=True)}


def lessons_in(exchange: str) -> tuple[Lesson, ...]:
    turns = re.split(r" // (?=[PAIERFX] )", _OPENING + exchange)
    steps = (step for number, turn in enumerate(turns) for step in _steps(str(number), turn))
    return extract(steps, RunInfo("exchange", "claude-code")).lessons


def _steps(key: str, turn: str) -> Iterator[Step]:
    mark, first, *rest = turn[0], *(part.strip() for part in turn[1:].replace("\\n", "\n").split(" ::"))
    if mark in "PAI":
        yield Step(key, {"P": Kind.HUMAN, "A": Kind.AGENT, "I": Kind.CONTEXT}[mark], first or _INTERRUPT)
        return
    call: dict[str, Any] = {"tool": "Bash", "effect": Effect.SHELL, "command": first}
    if mark == "E":
        arguments = {"old_string": rest[0], "new_string": rest.pop()}
        call = {"tool": "Edit", "effect": Effect.EDIT, "paths": (first,), "arguments": arguments}
    yield Step(key, Kind.CALL, **call)
    status = {"F": Status.ERROR, "X": Status.REJECTED}.get(mark, Status.OK)
    yield Step(f"{key}-result", Kind.RESULT, rest[0] if mark in "RF" else "", answers=key, status=status)
    if mark == "X" and rest[0]:
        yield Step(f"{key}-words", Kind.HUMAN, rest[0], answers=key)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=EXCHANGES)
    parser.add_argument("--show", choices=HALVES, help="print each exchange of this half and its candidates")
    arguments = parser.parse_args()
    for start, half in enumerate(HALVES):
        for name, exchanges in read(arguments.file).items():
            queued = [(row, list(filter(is_pending, lessons_in(row)))) for row in exchanges[start::2]]
            for row, lessons in queued if half == arguments.show else ():
                found = [("[needs wording] " * lesson.needs_wording) + lesson.text for lesson in lessons]
                print(f"    {row[:110]}\n        {found or 'nothing'}")
            pending = sum(bool(lessons) for _, lessons in queued)
            worded = sum(any(not lesson.needs_wording for lesson in lessons) for _, lessons in queued)
            print(f"{half} {name}: {pending} of {len(queued)} give a pending candidate, {worded} worded")


if __name__ == "__main__":
    main()
