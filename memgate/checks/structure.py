"""Ask ast-grep about patterns and samples."""

import re
from typing import Any

from memgate.checks.portable.patterns import syntax_tree

METAVARIABLE = re.compile(r"\$\$\$(?:[A-Z_][A-Z0-9_]*)?|\$[A-Z_][A-Z0-9_]*")


def finds(body: Any, grammar: str, text: str) -> bool:
    return syntax_tree(grammar, text).find(body) is not None


def fault(body: dict[str, Any], grammar: str) -> str | None:
    """Why ast-grep refuses a rule in this grammar, if it does."""
    try:
        finds(body, grammar, "")
    except Exception as error:  # ast-grep raises the bare class for an unknown key
        return " ".join(re.sub(r"Caused by:|\d+: |(?s:Stack backtrace.*)", "", str(error)).split())
    return None


def parses(grammar: str, text: str) -> bool:
    return syntax_tree(grammar, text).find(kind="ERROR") is None
