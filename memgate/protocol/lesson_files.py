"""Approved lessons in a repository's instruction files: where each client reads them, and their marks.

All that memgate writes there stands between BEGIN and END, which `text.filenames.COPY_BLOCK` matches, so
that no import takes it back in. Hooks import this module.
"""

from __future__ import annotations

import re
import zlib

BEGIN = "<!-- memgate:begin lessons. `memgate export --pull-request` overwrites this block. -->"
END = "<!-- memgate:end -->"
AGENTS_MD = "AGENTS.md"
WITHOUT_AGENTS_MD = ("claude-code", "gemini")  # these have a file of their own
CODEX_BYTES = 32 * 1024  # it reads no more of AGENTS.md
PREFIX = "memgate-"
# The folder and ending of the files that a client loads for some paths only.
SCOPED = {
    "claude-code": (".claude/rules", ".md"),
    "cursor": (".cursor/rules", ".mdc"),
    "copilot": (".github/instructions", ".instructions.md"),
}
# The other clients have no such files. AGENTS.md sends them here.
POINTED_AT = ".memgate/path-lessons.md"
PATHS_HEADING = "### In "


def mark(memory: str, text: str) -> str:
    """Names a memory in one wording. It stands in a comment after the lesson."""
    return f"{memory}:{zlib.crc32(text.encode(errors='replace')):08x}"


def block_in(text: str) -> str:
    return text.partition(BEGIN)[2].partition(END)[0]


def marks_in(text: str) -> list[str]:
    return re.findall(r"<!-- (mem_[0-9a-z]{1,28}:[0-9a-f]{8}) -->", block_in(text))


def memory_of(mark: str) -> str:
    return mark.partition(":")[0]


def imports_agents_md(path: str, text: str) -> bool:
    prose = re.sub(r"(?s)<!--.*?-->|(`+|~~~).*?\1", " ", text)
    up = r"\.\./" * path.count("/")
    return bool(re.search(rf"(?<![^\s\ufeff])@(\./)?{up}AGENTS\.md(?!\S)", prose))
