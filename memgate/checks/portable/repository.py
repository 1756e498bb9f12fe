"""Run the rules over a checkout: its files, and the paths that a change touches."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from .allowing import without_allowed
from .files import MAX_SOURCE_BYTES, CannotCheck, decode_text
from .git import git, git_bytes, git_paths
from .matcher import flatten, line_at, paths_hit, source_offsets
from .patterns import BestEngine, NeedsAstGrep
from .sieve import Sieve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

NEVER_SOURCE = (".git", ".hg", "node_modules", ".venv", "__pycache__")
STAGED_AT_ONCE = 64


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


def changed_paths(root: Path, base: str | None, staged: bool) -> list[str] | None:
    """Deletions and both ends of a move included. None outside a git repository."""
    diff = ("--name-only", "--no-renames", "--relative")
    start = "HEAD"
    if base:
        start = (git(root, "merge-base", "--end-of-options", base, "HEAD") or "").strip()
        if not start:
            raise CannotCheck(f"git finds no common commit of `{base}` and HEAD. Fetch it, with its history.")
    elif staged:
        return git_paths(root, "diff", "--cached", *diff)
    untracked = git_paths(root, "ls-files", "--others", "--exclude-standard")
    if untracked is None:
        return None
    tracked = git_paths(root, "diff", *diff, start, "--")
    if tracked is None:  # there is no commit yet
        tracked = git_paths(root, "ls-files") or []
    return sorted({*tracked, *untracked})


def source_files(root: Path) -> list[str]:
    listed = git_paths(root, "ls-files", "--cached", "--others", "--exclude-standard")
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
    for offset in without_allowed(sorted(offsets), text, rule["name"]):
        line, counted = line + text.count("\n", counted, offset), offset
        column = offset - text.rfind("\n", 0, offset)
        findings.append(_finding(rule, path, line=line, column=column, text=line_at(text, offset)))
    return findings


def check_sources(rules: list[dict[str, Any]], root: Path, paths: list[str], staged: bool = False) -> Outcome:
    outcome, sieve = Outcome(), Sieve(rules)
    for path, content in (_staged if staged else _saved)(root, [path for path in paths if sieve.reads(path)]):
        if len(content) > MAX_SOURCE_BYTES:
            outcome.notes.append(f"{path} was not read: it is over {MAX_SOURCE_BYTES >> 20} MiB.")
        elif (text := decode_text(content)) is not None:
            outcome.files += 1
            for rule, leaves in sieve.suspects(path, text):
                outcome.findings += _check_source(rule, leaves, path, text)
    return outcome


def _saved(root: Path, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        file = root / path
        try:
            if file.is_file() and not file.is_symlink():
                with file.open("rb") as opened:
                    yield path, opened.read(min(file.stat().st_size, MAX_SOURCE_BYTES) + 1)
        except OSError as error:
            raise CannotCheck(f"Cannot read {path}: {error.strerror}.") from None


def _staged(root: Path, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    """As they would be committed, whatever the working tree holds."""
    entries = git_paths(root, "ls-files", "--stage")
    if entries is None:
        raise CannotCheck("Nothing can be staged: git sees no repository here.")
    regular = (entry.split("\t", 1) for entry in entries if entry.startswith("100"))
    blobs = {path: fields.split()[1] for fields, path in regular}
    paths = [path for path in paths if path in blobs]
    for start in range(0, len(paths), STAGED_AT_ONCE):
        batch, at = paths[start : start + STAGED_AT_ONCE], 0
        printed = (
            git_bytes(root, "cat-file", "--batch", given="".join(f"{blobs[path]}\n" for path in batch)) or b""
        )
        for path in batch:
            body = printed.find(b"\n", at) + 1
            size = printed[at:body].rpartition(b" ")[2].strip()
            if not size.isdigit():
                raise CannotCheck(f"git cannot read what is staged for {path}.")
            yield path, printed[body : body + int(size)]
            at = body + int(size) + 1
