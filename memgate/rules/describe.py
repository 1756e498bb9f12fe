"""A check in words, for pages. Code is in backticks."""

import json
from collections.abc import Iterable
from typing import Any

from memgate.checks.schema import Check, leaves

STAGE_MEANINGS = {
    "remind": "The hook adds the lesson at the moment it matters.",
    "block": "The hook refuses, and says what to do instead.",
    "lint": "CI fails, for people's commits too.",
}


def describe(check: Check) -> list[str]:
    """One line for each thing that sets it off."""
    return [_what(leaf) + _where(leaf) for leaf in leaves(check)]


def _what(leaf: dict[str, Any]) -> str:
    match leaf["kind"]:
        case "command":
            text = f"Running `{_line([*leaf['argv'], *leaf.get('flags', [])])}`"
            text += " with no further operand" if leaf.get("bare") else ""
            text += ", not through a runner" if leaf.get("direct") else ""
            return text + _listed(" without", leaf, "unless")
        case "import":
            names = f"{_quoted(leaf['names'])} from " if "names" in leaf else ""
            return f"Importing {names}`{leaf['module']}` in {leaf['language']}"
        case "code":
            shape = leaf.get("pattern") or json.dumps(leaf["rule"], ensure_ascii=False)
            conditions = "".join(
                f", where {name} matches `{regex}`" for name, regex in leaf.get("where", {}).items()
            )
            return f"Writing `{shape}` in {leaf['language']}{conditions}"
        case "path":
            return f"Changing {_quoted(leaf['globs'])}"
        case "companion":
            return f"Changing {_quoted(leaf['when'])} without {_quoted(leaf['require'])}"
        case "text":
            case_note = " in any case" * leaf.get("ignore_case", False)
            return f"Writing the text `{leaf['text']}`{case_note}" + _listed(
                " on a line without", leaf, "unless"
            )
        case "prerequisite":
            gates = _quoted(map(_line, leaf.get("before", [])))
            moment = f"Running {gates}" if gates else "Ending a turn"
            changed = _quoted(leaf["files"]) if leaf.get("files") else "any file"
            return (
                f"{moment} when {_quoted(map(_line, leaf['run']))} has not passed since {changed}"
                f"{_listed(' but', leaf, 'except')} last changed"
            )
    moments = [f"running `{_line(argv)}`" for argv in leaf.get("commands", [])]
    moments += [f"opening `{glob}`" for glob in leaf.get("paths", [])]
    text = " or ".join(moments)
    return text[0].upper() + text[1:]


def _where(leaf: dict[str, Any]) -> str:
    if leaf["kind"] == "prerequisite":
        return ""
    return _listed(", in", leaf, "files") + _listed(", except in", leaf, "except")


def _line(words: list[str | list[str]]) -> str:
    return " ".join(word if isinstance(word, str) else "|".join(word) for word in words)


def _listed(lead: str, leaf: dict[str, Any], key: str) -> str:
    return f"{lead} {_quoted(leaf[key])}" if leaf.get(key) else ""


def _quoted(items: Iterable[str]) -> str:
    return " or ".join(f"`{item}`" for item in items)
