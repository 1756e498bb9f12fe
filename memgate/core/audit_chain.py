"""The audit log's hashes, and checking an export against them. It needs no database."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from memgate.errors import Conflict, Invalid

HASHED = ("at", "project", "action", "user", "token", "subject", "details", "salt")


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def link(previous_hash: str, number: int, digest: str) -> str:
    """The chain is over digests, so it can be checked by someone who may not read every event."""
    return hashlib.sha256(f"{previous_hash}:{number}:{digest}".encode()).hexdigest()


@dataclass(frozen=True)
class Link:
    number: int
    hash: str
    sealed: bool


def checked_links(lines: Iterable[str]) -> Iterator[Link]:
    """The events of a JSON Lines export. Raises at the first that is altered or out of sequence."""
    last: Link | None = None
    for place, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            event = json.loads(line)
            current = Link(int(event["number"]), event["hash"], bool(event["sealed"]))
            previous, intact = event["previous"], _is_intact(event)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise Invalid(f"Line {place} is not an event of a JSON Lines export of the audit log.") from None
        if last and current.number != last.number + 1:
            raise Conflict(
                f"Event {current.number} follows event {last.number}, at line {place}. "
                "Lines were removed or moved, or the export was filtered."
            )
        if not intact or (last and previous != last.hash):
            raise Conflict(f"Event {current.number}, at line {place}, was altered.")
        yield (last := current)


def _is_intact(event: dict[str, Any]) -> bool:
    if event["sealed"]:
        matches = not any(name in event for name in HASHED)
    else:
        matches = event["digest"] == digest_of({name: event[name] for name in HASHED})
    return bool(matches and event["hash"] == link(event["previous"], event["number"], event["digest"]))
