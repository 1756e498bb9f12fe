"""Nodes, and the Mermaid flowchart that shows them whatever their labels hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

LABEL_CHARACTERS = 72

# Mermaid looks for these even inside quotes: entities, HTML, Markdown, maths, comments, keywords and icons.
_SYNTAX = re.compile(r"""["`#&<>*$%\\]|d(?=irection\s)|s(?=tyle)|c(?=lassDef)|:(?=fa-)|(?<![^\W_])_|[ﬂ¶]""")


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    kind: str
    label: str
    parent: str = ""  # the node whose arrow points here


def shorten(text: str, length: int = LABEL_CHARACTERS) -> str:
    """One printable line."""
    start = text.lstrip()[: length * 8]
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in start).split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def flowchart(nodes: Sequence[Node]) -> str:
    lines = ["flowchart TD"]
    for node in nodes:
        label = _SYNTAX.sub(lambda match: f"#{ord(match[0])};", shorten(node.label, 2 * LABEL_CHARACTERS))
        arrow = f"{node.parent} --> " if node.parent else ""
        lines.append(f'{arrow}{node.id}["{label or node.kind}"]')
    return "\n".join(lines)
