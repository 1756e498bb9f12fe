"""Code patterns, matched by ast-grep."""

import re
from typing import Any

from ast_grep_py import SgNode, SgRoot

METAVARIABLE = re.compile(r"\$\$\$(?:[A-Z_][A-Z0-9_]*)?|\$[A-Z_][A-Z0-9_]*")


def parse(text: str, grammar: str) -> SgNode:
    # Go's last statement needs its newline. ast-grep cannot take a lone surrogate.
    return SgRoot(text.encode(errors="replace").decode() + "\n", grammar).root()


def document(check: dict[str, Any]) -> dict[str, Any]:
    """A code check as the body of an ast-grep rule file."""
    pattern = check.get("pattern")
    rule = check.get("rule") or {"pattern": pattern}
    if check["language"] == "go" and pattern and re.fullmatch(r"[\w$.]+\(.*\)", pattern, re.DOTALL):
        # On its own, Go reads `a.b(c)` as a conversion to the type `a.b`.
        rule = {"pattern": {"context": f"func _() {{ {pattern} }}", "selector": "call_expression"}}
    constraints = {name.lstrip("$"): {"regex": regex} for name, regex in check.get("where", {}).items()}
    return {"rule": rule, "constraints": constraints} if constraints else {"rule": rule}


def find(body: Any, grammar: str, text: str) -> list[int]:
    return [node.range().start.index for node in parse(text, grammar).find_all(body)]


def fault(body: dict[str, Any], grammar: str) -> str | None:
    """Why ast-grep refuses a rule in this grammar, if it does."""
    try:
        find(body, grammar, "")
    except Exception as error:  # ast-grep raises the bare class for an unknown key
        return " ".join(re.sub(r"Caused by:|\d+: |(?s:Stack backtrace.*)", "", str(error)).split())
    return None


def code_offsets(check: dict[str, Any], grammar: str, text: str) -> list[int]:
    body = document(check)
    # A rule may name a node that only one grammar of its family has.
    return [] if grammar != check["language"] and fault(body, grammar) else find(body, grammar, text)
