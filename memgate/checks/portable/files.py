"""Read an export's rules and a checkout's files. `pathlib` is too slow to import in a hook."""

from __future__ import annotations

import os

from .lazy import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT_FOLDER = ".memgate"
RULES_FILE = "rules.json"
RULES_VERSION = 1
RULE_FIELDS = {"name", "revision", "stage", "check", "notice", "blocks", "tokens_suffice"}
LOCAL_FOLDER = "local"  # what belongs to one checkout; git ignores it
SPOOL_FILE = "hits.jsonl"
MAX_SOURCE_BYTES = 4 * 1024 * 1024


class CannotCheck(Exception):
    """Says why, in words for the user."""


def decode_text(data: bytes) -> str | None:
    """Text as people save it, or None for a binary file."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = data.decode("utf-16", "replace")
    elif b"\0" in data[:8192]:
        return None
    else:
        text = data.decode("utf-8", "replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: str) -> str | None:
    """A regular file's text, or None if it is absent or binary."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return decode_text(file.read())


def read_versioned(path: str, key: str, fields: set[str], remedy: str) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path) or "")
        version = data["version"]
        if type(version) is not int or version < RULES_VERSION:
            raise CannotCheck(f"{path} is malformed: `version` must be the number {RULES_VERSION}. {remedy}")
        if version == RULES_VERSION and not all(fields <= set(item) for item in data[key]):
            raise TypeError
    except (OSError, ValueError, LookupError, TypeError):
        problem = "is damaged" if os.path.exists(path) else "does not exist"
        raise CannotCheck(f"{path} {problem}. {remedy}") from None
    if version != RULES_VERSION:
        raise CannotCheck(f"{path} has format {version}, which this memgate cannot read. Upgrade memgate.")
    return dict(data)


def read_export(folder: str) -> dict[str, Any]:
    path = os.path.join(folder, RULES_FILE)
    export = read_versioned(path, "rules", RULE_FIELDS, "Run `memgate rules export`.")
    return {**export, "rules": rules_in(export)}


def rules_in(export: dict[str, Any]) -> list[dict[str, Any]]:
    """Format 1 promises its readers the kinds in `rules`, so rules with a prerequisite are listed apart."""
    return [*export["rules"], *export.get("prerequisites", ())]
