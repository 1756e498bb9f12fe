"""Traces an argument back to the person or the result that supplied it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skills.distil.attempts import Attempt
from skills.distil.moves import Form, Move
from skills.distil.shell import Role


@dataclass(frozen=True, slots=True)
class Origin:
    label: str = ""  # of the move whose result held the value; empty when a person gave it
    field: str = ""
    among_many: bool = False


def leaves(value: Any) -> Iterator[tuple[str, Any]]:
    """Every scalar in a JSON value, with the key nearest to it."""
    pending = [("", value)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += reversed([(str(name), item) for name, item in value.items()])
        elif isinstance(value, list | tuple):
            pending += [(key, item) for item in reversed(value)]
        elif value is not None:
            yield key, value


def mentions(text: str, value: str) -> bool:
    return value.lower() in text.lower() and bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.I))


def origin(value: Any, move: Move, attempt: Attempt) -> Origin | None:
    """Whoever had the value first. A list or an object counts only where all of its texts came together."""
    texts = [leaf for _, leaf in leaves(value) if isinstance(leaf, str) and len(leaf) >= 3]
    if not 0 < len(texts) <= 20 or max(map(len, texts)) > 200:
        return None

    def holds(source: str) -> bool:
        return all(mentions(source, text) for text in texts)

    told = next((at for at, said in attempt.said if at < move.position and holds(said)), None)
    for earlier in attempt.moves:
        if earlier.position >= (move.position if told is None else told):
            break
        if earlier.ok and earlier.label != move.label and holds(earlier.output):
            data = earlier.data
            for name, held in data.items() if isinstance(data, dict) else ():
                if any(leaf == texts[0] for _, leaf in leaves(held)):
                    return Origin(earlier.label, str(name), isinstance(held, list | dict))
            return Origin(earlier.label)
    return None if told is None else Origin()


def subject(move: Move, attempt: Attempt) -> Move | None:
    """The latest look-up of the thing that `move` changes: its arguments are among the change's own."""
    for earlier in reversed(attempt.moves):
        if (
            earlier.position < move.position
            and (earlier.form, earlier.role, earlier.ok) == (Form.TOOL, Role.LOOK, True)
            and earlier.arguments
            and all(value in move.arguments.values() for value in earlier.arguments.values())
            and isinstance(earlier.data, dict)
        ):
            return earlier
    return None
