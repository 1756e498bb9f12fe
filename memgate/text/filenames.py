"""What a file's name and folder say about it: its format, and which clients load it unasked."""

import re
from dataclasses import dataclass

# What `memgate export` writes is approved already, and is never read as new lessons.
COPY_MANIFEST = ".memgate-copy.json"
REFLECT_SKILL = "memgate-reflect"  # the folder of the skill that `memgate connect` writes
LINE_START = r"(?<![^\r\n])"  # `^` does not know a lone CR
COPY_BLOCK = re.compile(
    rf"(?:{LINE_START}|(?<=\ufeff))<!-- memgate:begin\b"
    rf"(?:(?!{LINE_START}<!-- memgate:begin).)*?{LINE_START}<!-- memgate:end -->",
    re.S,
)


@dataclass(frozen=True, slots=True)
class Convention:
    format: str
    pattern: str
    loaded_by: tuple[str, ...] = ()
    nests: bool = False  # a copy in a subfolder applies to that folder only


_VARIANT = r"(\.[\w-]+| ?\(\d+\))?"  # AGENTS.override.md, CLAUDE.local.md, a browser's "CLAUDE (1).md"
_CONVENTIONS = (
    Convention("cursor-rules", r"\.cursor/rules/.+\.mdc?|\.cursorrules|[^/]+\.mdc", ("cursor",)),
    Convention("windsurf-rules", r"\.windsurf/rules/.+\.md|\.windsurfrules|global_rules\.md", ("windsurf",)),
    Convention("copilot-instructions", r"copilot-instructions\.md|[^/]+\.instructions\.md", ("copilot",)),
    Convention("claude-rules", r"\.claude/rules/.+\.md", ("claude-code",)),
    Convention("cline-rules", r"\.clinerules(/.+\.md)?", ("cline",)),
    Convention("agents-md", rf"agents{_VARIANT}\.md", ("codex", "cursor", "copilot"), nests=True),
    Convention("claude-md", rf"claude{_VARIANT}\.md", ("claude-code",), nests=True),
    Convention("gemini-md", rf"gemini{_VARIANT}\.md", ("gemini",), nests=True),
    Convention("codex-memory", r"\.codex/memories/memory\.md"),
    Convention("hermes-memory", r"(\.hermes/(.+/)?)?memories/user\.md|\.hermes/(.+/)?memory\.md"),
    Convention("openclaw-memory", r"\.openclaw/(.+/)?memory\.md|memory/\d{4}-\d\d-\d\d[^/]*\.md"),
    Convention(
        "claude-memory", r"projects/[^/]+/memory/[^/]+\.md|memory/(feedback|project|user|reference)_.+\.md"
    ),
    Convention("claude-memory", r"^-[^/]+/memory/[^/]+\.md|^memory/[^/]+\.md"),
    Convention(
        "memory-bank",
        r"(memory[-_]bank|cline_docs)/.+\.md"
        r"|((active|product|tech)context|systempatterns|projectbrief|decisionlog)\.md",
    ),
    Convention(
        "memory-md", rf"(memory|lessons|learnings|lessons[-_]learned){_VARIANT}\.md|feedback_[^/]+\.md"
    ),
    Convention("observations", r"(observations|memories|mem0[^/]*)\.(csv|tsv|json|jsonl|ndjson)"),
)
_FOREIGN_FOLDERS = frozenset({"node_modules", ".git", ".venv", "site-packages", "vendor"})


def convention(name: str) -> Convention | None:
    path = _posix(name).lower()
    return next((c for c in _CONVENTIONS if re.search(rf"(^|/)({c.pattern})$", path)), None)


def looks_like_memory_file(relative_path: str) -> bool:
    """Whether a folder walk should pick this file up. A file named outright need not pass."""
    foreign = _FOREIGN_FOLDERS.intersection(_posix(relative_path).split("/"))
    # Agents' own files are named in capitals; docs/agents.md and docs/memory.md are documentation.
    page = re.search(r"(^|/)(README|agents|claude|gemini|memory)\.md$", _posix(relative_path))
    return not (foreign or page) and convention(relative_path) is not None


def is_personal(name: str) -> bool:
    """Whether it is one person's own, which their teammates' clients do not load."""
    return bool(
        re.search(r"^~/|\.(local|override|personal)\.[^/]*$|(^|/)global_rules\.md$", _posix(name).lower())
    )


def folder_globs(name: str) -> tuple[str, ...]:
    """The folder that a nested AGENTS.md governs."""
    found, path = convention(name), _posix(name)
    folder = path.rpartition("/")[0]
    outside = re.match(r"/|~|\w:", path) or any(part.startswith(".") for part in folder.split("/"))
    return (f"{folder}/**",) if found and found.nests and folder and not outside else ()


def _posix(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")
