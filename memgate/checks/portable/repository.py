"""Run the rules over a checkout: its files, and the paths that a change touches."""

from __future__ import annotations

import os
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .files import MAX_SOURCE_BYTES, CannotCheck, read_text
from .matcher import SOURCE_KINDS, flatten, in_scope, line_at, paths_hit, source_offsets
from .patterns import BestEngine, NeedsAstGrep
from .sources import extensions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NEVER_SOURCE = (".git", ".hg", "node_modules", ".venv", "__pycache__")


@dataclass
class Finding:
    rule: str
    revision: int
    stage: str
    message: str
    path: str
    line: int | None = None  # None where the finding is about a change to the file
    column: int | None = None
    text: str = ""
    baselined: bool = False


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    files: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def new(self) -> list[Finding]:
        return [each for each in self.findings if not each.baselined]

    @property
    def fails(self) -> bool:
        return any(each.stage == "lint" for each in self.new)

    def counts(self) -> Counter[str]:
        return Counter(each.rule for each in self.findings)


def git(folder: Path, *arguments: str) -> str | None:
    """What git prints, or None if it fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return None
    return None if done.returncode else os.fsdecode(done.stdout)


def _git_paths(root: Path, command: str, *arguments: str) -> list[str] | None:
    listed = git(root, command, "-z", *arguments)
    return None if listed is None else [path for path in listed.split("\0") if path]


def changed_paths(root: Path, base: str | None, staged: bool) -> list[str] | None:
    """Deletions and both ends of a move included. None outside a git repository."""
    diff = ("--name-only", "--no-renames", "--relative")
    start = "HEAD"
    if base:
        start = (git(root, "merge-base", "--end-of-options", base, "HEAD") or "").strip()
        if not start:
            raise CannotCheck(f"git finds no common commit of `{base}` and HEAD. Fetch it, with its history.")
    elif staged:
        return _git_paths(root, "diff", "--cached", *diff)
    untracked = _git_paths(root, "ls-files", "--others", "--exclude-standard")
    if untracked is None:
        return None
    tracked = _git_paths(root, "diff", *diff, start, "--")
    if tracked is None:  # there is no commit yet
        tracked = _git_paths(root, "ls-files") or []
    return sorted({*tracked, *untracked})


def source_files(root: Path) -> list[str]:
    listed = _git_paths(root, "ls-files", "--cached", "--others", "--exclude-standard")
    if listed is not None:
        return sorted(set(listed))
    found = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in NEVER_SOURCE]
        found += [Path(folder, name).relative_to(root).as_posix() for name in names]
    return sorted(found)


def _finding(rule: dict[str, Any], path: str, **place: Any) -> Finding:
    return Finding(rule["name"], rule["revision"], rule["stage"], rule["notice"], path, **place)


def check_changes(rules: list[dict[str, Any]], changed: list[str]) -> list[Finding]:
    findings = []
    for rule in rules:
        leaves = [leaf for leaf in flatten(rule["check"]) if leaf["kind"] in ("path", "companion")]
        paths = {path for leaf in leaves for path in paths_hit(leaf, changed)}
        findings += [_finding(rule, path) for path in sorted(paths)]
    return findings


def _check_source(rule: dict[str, Any], leaves: list[dict[str, Any]], path: str, text: str) -> list[Finding]:
    engine = BestEngine(rule["tokens_suffice"])
    try:
        offsets = {offset for leaf in leaves for offset in source_offsets(leaf, text, path, engine)}
    except NeedsAstGrep:
        raise CannotCheck(f"Rule {rule['name']} needs ast-grep: run `pip install ast-grep-py`.") from None
    findings, line, counted = [], 1, 0
    for offset in sorted(offsets):
        line, counted = line + text.count("\n", counted, offset), offset
        column = offset - text.rfind("\n", 0, offset)
        findings.append(_finding(rule, path, line=line, column=column, text=line_at(text, offset)))
    return findings


def check_sources(rules: list[dict[str, Any]], root: Path, paths: list[str]) -> Outcome:
    outcome = Outcome()
    readers = [
        (rule, leaf, tuple("." + each for each in extensions(leaf["language"])) if "language" in leaf else "")
        for rule in rules
        for leaf in flatten(rule["check"])
        if leaf["kind"] in SOURCE_KINDS
    ]
    for path in paths:
        applying: dict[str, tuple[dict[str, Any], list[dict[str, Any]]]] = {}
        for rule, leaf, suffixes in readers:
            if path.endswith(suffixes) and in_scope(leaf, path):
                applying.setdefault(rule["name"], (rule, []))[1].append(leaf)
        text = _source(root, path, outcome) if applying else None
        if text is not None:
            outcome.files += 1
            for rule, leaves in applying.values():
                outcome.findings += _check_source(rule, leaves, path, text)
    return outcome


def _source(root: Path, path: str, outcome: Outcome) -> str | None:
    file = root / path
    try:
        if file.is_symlink() or not file.is_file():
            return None
        if file.stat().st_size > MAX_SOURCE_BYTES:
            outcome.notes.append(f"{path} was not read: it is over {MAX_SOURCE_BYTES >> 20} MiB.")
            return None
        return read_text(str(file))
    except OSError as error:
        raise CannotCheck(f"Cannot read {path}: {error.strerror}.") from None
