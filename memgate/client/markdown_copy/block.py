"""The marked block in AGENTS.md. Every byte outside it stays as it is."""

import re
from pathlib import Path

from memgate.client import Client
from memgate.client.links import resolved_within
from memgate.errors import Conflict, Invalid
from memgate.protocol.lesson_files import BEGIN
from memgate.text.filenames import COPY_BLOCK, LINE_START

DEFAULT_BUDGET = 1000


def update(client: Client, file: Path, *, budget: int | None, create: bool) -> bool:
    """Whether the file changed. Without `create`, only a block that is there already is updated."""
    text = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
    old = _block_of(text, str(file))
    is_ours = old and not old[0].startswith(BEGIN)
    if not is_ours and not create:
        return False
    if old and not is_ours:
        raise Conflict(f"`memgate export --pull-request` keeps the block in {file}. Delete the block first.")
    resolved_within(file.parent, file)
    remembered = old and re.match(r"[^\r\n]*budget=(\d+)", old[0])
    budget = budget or (int(remembered[1]) if remembered else DEFAULT_BUDGET)
    updated = with_block(text, client.get("/markdown-copy/block", budget=budget)["text"], str(file))
    if updated != text:
        file.write_bytes(updated.encode(errors="surrogateescape"))  # in place: it is often a link
    return updated != text


def with_block(text: str, block: str, name: str) -> str:
    """In place of the one that the text has, or else at its end."""
    if "\0" in text:
        raise Invalid(f"{name} is not UTF-8. Save it as UTF-8 first.")
    newline = "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"
    block = block.replace("\n", newline)
    if old := _block_of(text, name):
        return text[: old.start()] + block + text[old.end() :]
    gap = newline * (1 if text.endswith(("\n", "\r")) else 2) if text else ""
    return text + gap + block + newline


def _block_of(text: str, name: str) -> re.Match[str] | None:
    blocks = list(COPY_BLOCK.finditer(text))
    if len(re.findall(rf"{LINE_START}\ufeff?<!-- memgate:begin\b", text)) != len(blocks) or len(blocks) > 1:
        raise Invalid(f"{name} must hold one memgate:begin line and one memgate:end line after it.")
    return next(iter(blocks), None)
