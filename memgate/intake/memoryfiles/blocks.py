"""Markdown as a flat run of blocks whose text is unwrapped and free of emphasis marks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

CJK = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_CODE_OR_BOLD = re.compile(r"(`+)[^`]+\1|\*\*(?=\S)((?:`[^`\n]+`|[^*`]|\*(?!\*)){1,500}?)\*\*")
_CODE_OR_COMMENT = re.compile(
    r"(```.*?```|`[^`\n]+`)|<!--.*?(?:-->|\Z)|^[ \t]*</?[a-z][\w-]*>[ \t]*$", re.S | re.M
)

Shape = Literal["heading", "paragraph", "code", "bullets", "steps", "table", "item"]


@dataclass(frozen=True, slots=True)
class Block:
    shape: Shape
    line: int
    text: str = ""
    level: int = 0
    children: tuple["Block", ...] = ()  # a list's items, a table's rows, or what is nested in an item

    def render(self) -> str:
        if self.shape == "code":
            return f"```\n{self.text}\n```" if "\n" in self.text or "`" in self.text else f"`{self.text}`"
        parts = [child.render() for child in self.children]
        if self.shape in ("bullets", "steps", "table"):
            marks = [f"{n}." if self.shape == "steps" else "-" for n in range(1, len(parts) + 1)]
            parts = [f"{mark} " + part.replace("\n", "\n  ") for mark, part in zip(marks, parts, strict=True)]
        return "\n".join(filter(None, [self.text, *parts]))


def parse(markdown: str) -> list[Block]:
    # Comments and bare wrapper tags are no part of a lesson; their lines stay, to keep the numbering.
    markdown = _CODE_OR_COMMENT.sub(lambda m: m[1] or "\n" * m[0].count("\n"), markdown)
    markdown = re.sub(r"(?m)^([ \t]*)[•·●▪][ \t]*", r"\1- ", markdown.replace("\xa0", " "))
    return list(_blocks(SyntaxTreeNode(_PARSER.parse(markdown))))


def plain(text: str) -> str:
    text = re.sub(rf"(?<=[{CJK}—])\n(?=[{CJK}])", "", "\n".join(line.strip() for line in text.split("\n")))
    return " ".join(_CODE_OR_BOLD.sub(lambda m: m[2] or m[0], text).split())


def _blocks(parent: SyntaxTreeNode) -> Iterator[Block]:
    for node in parent.children:
        line = _line(node)
        if node.type == "heading":
            yield Block("heading", line, plain(node.children[0].content), int(node.tag[1]))
        elif node.type == "paragraph":
            yield from _paragraphs(node.children[0].content, line)
        elif node.type in ("fence", "code_block") and node.content.strip():
            code = "\n".join(row.rstrip() for row in node.content.strip("\n").split("\n"))
            yield Block("code", line, code)
        elif node.type in ("bullet_list", "ordered_list"):
            shape: Shape = "steps" if node.type == "ordered_list" else "bullets"
            yield Block(shape, line, children=tuple(map(_item, node.children)))
        elif node.type == "table":
            yield Block("table", line, children=tuple(_rows(node)))
        elif node.type == "blockquote":
            yield from _blocks(node)


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1


def _paragraphs(source: str, line: int) -> Iterator[Block]:
    """Rules files often put one rule on each line, with no bullets and no blank lines between."""
    rows = [row.strip() for row in source.split("\n")]
    ended = all(re.search(r"[.!。！]\W{0,2}$", row) for row in rows[:-1])
    capitals = len(rows) > 2 and all(row[:1].isupper() for row in rows)
    dependent = any(
        re.match(r"(It|This|That|They|These|Otherwise|Instead|But|So)\b|[a-z]", r) for r in rows[1:]
    )
    if len(rows) > 1 and (ended or capitals) and not dependent and not source.rstrip().endswith((":", "：")):
        yield from (Block("paragraph", line + n, plain(row)) for n, row in enumerate(rows))
    else:
        yield Block("paragraph", line, plain(source))


def _item(node: SyntaxTreeNode) -> Block:
    nested = list(_blocks(node))
    text = ""
    if node.children and node.children[0].type == "paragraph":
        first = node.children[0]
        text = plain(first.children[0].content).removeprefix("[ ] ")
        nested = [block for block in nested if first.map and block.line > first.map[1]]
    return Block("item", _line(node), text, children=tuple(nested))


def _rows(table: SyntaxTreeNode) -> Iterator[Block]:
    header, *rows = (row for part in table.children for row in part.children)
    names = [plain(cell.children[0].content) for cell in header.children]
    for row in rows:
        cells = zip(names, (plain(cell.children[0].content) for cell in row.children), strict=False)
        text = "; ".join(f"{name}: {value}" if name else value for name, value in cells if value.strip("-— "))
        yield Block("item", _line(row), text)
