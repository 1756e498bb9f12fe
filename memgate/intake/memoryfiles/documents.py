"""Markdown memory and instruction files, and the habits of the agents that write them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from memgate import limits
from memgate.intake.memoryfiles import blocks, frontmatter
from memgate.intake.memoryfiles.kinds import kind_of
from memgate.intake.memoryfiles.outline import Entry, entries
from memgate.intake.memoryfiles.types import FileLesson, MemoryFile
from memgate.text import filenames
from memgate.text.filenames import COPY_BLOCK

_HERMES_SEPARATOR = re.compile(r"(?m)^[ \t]*§[ \t]*$")
_CODEX_GROUP = re.compile(r"(?m)^# Task Group\b")
_CODEX_BOOKKEEPING = re.compile(r"rollout_summary_files|keywords", re.I)
_INDEX_LINE = re.compile(r"\[([^\]]+)\]\([^)]+\.md\)\s*[—–:-]+\s*(.+)", re.S)
_CLAUDE_MEMORY_TYPES = ("user", "feedback", "project", "reference")


def is_list(text: str) -> bool:
    """Whether a file with no telling name is, for the most part, a list of notes."""
    rows = [row for row in text.split("\n") if row.strip()]
    bullets = sum(bool(re.match(r"\s*([-*•]|\d+[.)]) \S", row)) for row in rows)
    return bullets >= max(2, len(rows) / 2) or bool(_HERMES_SEPARATOR.search(text))


def read_document(text: str, name: str) -> MemoryFile:
    fields, body = frontmatter.split(COPY_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text))
    known = filenames.convention(name) or filenames.Convention("markdown", "")
    format_, loaded_by = known.format, known.loaded_by
    skipped: Counter[str] = Counter()

    if not loaded_by and fields.get("type") in _CLAUDE_MEMORY_TYPES and "name" in fields:
        format_, found = "claude-memory", _topic_file(body, fields, skipped)
    elif not loaded_by and (_HERMES_SEPARATOR.search(body) or format_ == "hermes-memory"):
        format_, found = "hermes-memory", _separated(body)
    elif _CODEX_GROUP.search(body):
        format_, found = "codex-memory", _task_groups(body, skipped)
    else:
        found = entries(blocks.parse(body), skipped)
        if not loaded_by and "trigger" in fields:
            format_, loaded_by = "windsurf-rules", ("windsurf",)

    globs = frontmatter.globs(fields) or filenames.folder_globs(name)
    lessons = tuple(_lesson(entry, globs, fields.get("type")) for entry in found)
    return MemoryFile(format_, lessons, loaded_by if _loads_unasked(fields) else (), dict(skipped))


def _loads_unasked(fields: dict[str, str]) -> bool:
    """A manual rule is loaded only when someone mentions it, so recall still has to serve it."""
    unattached = not (fields.get("globs") or fields.get("description"))
    return not (fields.get("trigger") == "manual" or (fields.get("alwaysapply") == "false" and unattached))


def _lesson(entry: Entry, globs: tuple[str, ...], label: str | None) -> FileLesson:
    text = entry.standalone()
    if indexed := _INDEX_LINE.fullmatch(entry.words):
        text = f"{indexed[1]}: {indexed[2]}"
    heading = " > ".join(entry.headings)
    return FileLesson(text, entry.line, entry.words, heading, globs, kind_of(text, heading, label))


def _topic_file(body: str, fields: dict[str, str], skipped: Counter[str]) -> Iterator[Entry]:
    """Claude's auto-memory keeps one lesson to a file: the rule, why, and how to apply it."""
    parsed = blocks.parse(body)
    whole = "\n".join(block.render() for block in parsed) or blocks.plain(fields.get("description", ""))
    if len(whole) > limits.OBSERVATION_CHARACTERS or sum(block.shape == "heading" for block in parsed) > 1:
        yield from entries([blocks.Block("heading", 1, fields["name"]), *parsed], skipped)
    elif whole:
        yield Entry(whole.removeprefix("Rule: "), parsed[0].line if parsed else 1, (fields["name"],))


def _separated(body: str) -> Iterator[Entry]:
    line = 1
    for part in _HERMES_SEPARATOR.split(body):
        if part.strip():
            yield Entry(part.strip(), line + part[: -len(part.lstrip())].count("\n"))
        line += part.count("\n")


def _task_groups(body: str, skipped: Counter[str]) -> Iterator[Entry]:
    for entry in entries(blocks.parse(body), skipped):
        listed = entry.headings and _CODEX_BOOKKEEPING.fullmatch(entry.headings[-1])
        if listed or re.match(r"(scope|applies_to|task|task_outcome):", entry.words):
            skipped["bookkeeping"] += 1
        else:
            yield replace(entry, words=re.sub(r"\s?\[Task \d+\]", "", entry.words))
