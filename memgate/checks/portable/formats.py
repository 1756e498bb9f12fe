"""Findings as text, JSON, SARIF and GitHub annotations."""

from __future__ import annotations

import json
import os
from urllib.parse import quote

from .baseline import fingerprint
from .plurals import counted
from .repository import Finding, Outcome

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMATS = ("text", "json", "sarif", "github")


def printable(text: str) -> str:
    """One line that a terminal or a CI log takes as text, not as a command."""
    line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in " ".join(text.split()))
    return line.replace("##[", "## [")


def _level(finding: Finding) -> str:
    return "error" if finding.stage == "lint" else "warning"


def _summary(outcome: Outcome) -> str:
    errors = sum(each.stage == "lint" for each in outcome.new)
    parts = [counted(errors, "error"), counted(len(outcome.new) - errors, "warning")]
    if accepted := len(outcome.findings) - len(outcome.new):
        parts.append(f"{accepted} in the baseline")
    return f"{', '.join(parts)}; read {counted(outcome.files, 'file')}."


def _text_line(finding: Finding) -> str:
    path = "./" * finding.path.lstrip().startswith("::") + finding.path
    place = f"{path}:{finding.line}:{finding.column}" if finding.line else f"{path} (changed)"
    return printable(f"{place}: {_level(finding)}: {finding.message}")


def _annotation(finding: Finding) -> str:
    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(char):02X}" if char in special else char for char in text)

    fields = {
        "file": finding.path,
        "line": finding.line,
        "col": finding.column,
        "title": f"memgate {finding.rule}",
    }
    special = "%\r\n"
    properties = ",".join(
        f"{key}={escaped(str(value), special + ':,')}" for key, value in fields.items() if value
    )
    return f"::{_level(finding)} {properties}::{escaped(finding.message, special)}"


def _sarif(outcome: Outcome, rules: list[dict[str, Any]]) -> dict[str, Any]:
    results = [
        {
            "ruleId": each.rule,
            "level": _level(each),
            "message": {"text": each.message},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(os.fsencode(each.path))},
                        "region": {"startLine": each.line or 1, "startColumn": each.column or 1},
                    }
                }
            ],
            "partialFingerprints": {"memgateLine/v1": fingerprint(each)},
        }
        for each in outcome.new
    ]
    described = [{"id": rule["name"], "shortDescription": {"text": rule["notice"]}} for rule in rules]
    run = {
        "tool": {"driver": {"name": "memgate", "rules": described}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def render(outcome: Outcome, rules: list[dict[str, Any]], output_format: str) -> str:
    if output_format == "sarif":
        return json.dumps(_sarif(outcome, rules), indent=2)
    if output_format == "json":
        return json.dumps({"passed": not outcome.fails, **vars(outcome)}, indent=2, default=vars)
    line = _annotation if output_format == "github" else _text_line
    return "\n".join([*map(line, outcome.new), _summary(outcome)])
