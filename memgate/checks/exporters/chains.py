"""The code patterns that mean the same in other tools: a chain of names, members and calls."""

import re
from dataclasses import dataclass
from typing import Literal

from memgate.checks.exporters.base import Declined, Leaf
from memgate.checks.structure import METAVARIABLE

NAME = r"[A-Za-z_$][\w$]*"
LINK = re.compile(
    rf"(?P<optional>\?\.)?(?:(?:(?<=\?\.)|\.)(?P<member>{NAME})"
    r"|\[(?P<index>\$[A-Z_][A-Z0-9_]*)\]"
    r"|\((?P<call>\$\$\$[A-Z0-9_]*|(?:\$[A-Z_][A-Z0-9_]*(?:, ?\$[A-Z_][A-Z0-9_]*)*)?)\))",
    re.ASCII,
)
# Words that look like names but are other syntax.
KEYWORDS = {
    "this",
    "super",
    "import",
    "await",
    "typeof",
    "void",
    "delete",
    "assert",
    "return",
    "raise",
    "throw",
    "yield",
    "not",
    "del",
}
NOT_A_CHAIN = "the pattern is ast-grep's own; only chains of names and calls carry over"


@dataclass(frozen=True)
class Link:
    kind: Literal["name", "member", "index", "call"]
    name: str | None = None  # None stands for any
    regex: str | None = None
    optional: bool = False
    arguments: int | None = None


def _named(kind: Literal["name", "member"], word: str, leaf: Leaf, optional: bool = False) -> Link:
    if not METAVARIABLE.fullmatch(word):
        return Link(kind, word, optional=optional)
    where = leaf.get("where", {})
    regex = where.get(word[1:]) or where.get(word)
    if regex and (kind == "name" or not re.fullmatch(r"[\w^$|()]+", regex, re.ASCII)):
        raise Declined("only a list of member names in `where` carries over")
    return Link(kind, regex=regex, optional=optional)


def chain(leaf: Leaf, pattern: str) -> list[Link]:
    pattern = pattern.strip()
    head = re.match(NAME, pattern, re.ASCII)
    variables = [each for each in METAVARIABLE.findall(pattern) if each not in ("$$$", "$_")]
    if not head or head[0] in KEYWORDS or len(variables) != len(set(variables)):
        raise Declined(NOT_A_CHAIN)
    links, at = [_named("name", head[0], leaf)], head.end()
    while match := LINK.match(pattern, at):
        optional, at = bool(match["optional"]), match.end()
        if match["member"]:
            links.append(_named("member", match["member"], leaf, optional))
        elif match["index"]:
            links.append(Link("index", optional=optional))
        else:
            count = None if "$$$" in match["call"] else match["call"].count("$")
            links.append(Link("call", optional=optional, arguments=count))
    if (
        at < len(pattern)
        or len(links) == 1
        or sum(bool(link.regex) for link in links) != len(leaf.get("where", {}))
    ):
        raise Declined(NOT_A_CHAIN)
    return links
