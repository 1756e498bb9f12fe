"""Tells this repository's transcripts from those of others, by git remote, folder or alias."""

import hashlib
import os
import re
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from memgate.intake.walk import Item

_ALIAS_SETTING = "memgate.alias"
_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^@/]+@)?([\w.-]{2,})(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")


@dataclass
class Repository:
    root: Path
    is_git: bool
    places: set[str] = field(default_factory=set)  # its remotes, its folders and their confirmed aliases

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        top = _git(folder, "rev-parse", "--show-toplevel")
        root = Path(top[0]) if top else folder
        listed = _git(root, "worktree", "list", "--porcelain")
        worktrees = [line.removeprefix("worktree ") for line in listed if line.startswith("worktree ")]
        aliases = _git(root, "config", "--local", "--get-all", _ALIAS_SETTING)
        return cls(root, bool(top), set(map(place, [str(root), *worktrees, *_remotes(root), *aliases])))

    def add_alias(self, alias: str, *, remember: bool) -> None:
        if remember and self.is_git and place(alias) not in self.places:
            _git(self.root, "config", "--local", "--add", _ALIAS_SETTING, place(alias))
        self.places.add(place(alias))

    def holds(self, item: Item) -> bool:
        if item.remote and place(item.remote) in self.places:
            return True
        folder = place(item.folder)
        if any(_within(folder, own) or folder.lower() in _marks(own) for own in self.places):
            return True
        return bool(folder) and not self.places.isdisjoint(_remotes_of_clone(item.folder))

    def resembles(self, origin: str) -> bool:
        """Whether `origin` could be this repository before a move or a rename of its owner."""
        return origin.rpartition("/")[2].lower() in {own.rpartition("/")[2].lower() for own in self.places}


def place(text: str) -> str:
    """One spelling for a folder, or for a remote whatever its protocol and credentials."""
    remote = None if text.startswith(".") else _REMOTE.fullmatch(text.lower())
    return f"{remote[1]}/{remote[2]}" if remote else text.replace("\\", "/").rstrip("/")


def _by_origin(items: Iterable[Item]) -> dict[str, list[Item]]:
    """Groups items by their remote where one is known for their folder, else by folder."""
    placed = [item for item in items if item.folder or item.remote]
    remotes = {place(item.folder): place(item.remote) for item in placed if item.remote}
    groups: dict[str, list[Item]] = {}
    for item in placed:
        folder = place(item.folder)
        origin = place(item.remote) or next((r for f, r in remotes.items() if _within(folder, f)), folder)
        groups.setdefault(origin, []).append(item)
    return groups


def _within(folder: str, outer: str) -> bool:
    return bool(outer) and f"{folder}/".startswith(f"{outer}/")


@cache
def _marks(top: str) -> frozenset[str]:
    """What clients that do not record a folder put for `top`, or for a tracked folder inside it."""
    listing = ("-c", "core.quotePath=false", "ls-tree", "-rd", "--name-only", "HEAD")
    inside = _git(Path(top), *listing) if Path(top).is_absolute() else []
    marks = {re.sub(r"[^A-Za-z0-9]", "-", top).lower()}  # Claude Code
    for folder in [top, *(f"{top}/{name}" for name in inside)]:
        marks.add(re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-"))  # Cursor
        marks.add(hashlib.sha256(os.fsencode(Path(folder))).hexdigest())  # Gemini CLI
    return frozenset(marks - {""})


@cache
def _remotes_of_clone(folder: str) -> frozenset[str]:
    return frozenset(map(place, _remotes(Path(folder)))) if Path(folder).is_absolute() else frozenset()


def _remotes(folder: Path) -> list[str]:
    settings = _git(folder, "config", "--local", "--get-regexp", r"^remote\..*\.url$")
    return [setting.partition(" ")[2] for setting in settings]


def _git(folder: Path, *arguments: str) -> list[str]:
    try:
        done = subprocess.run(["git", "-C", str(folder), *arguments], capture_output=True, check=True)
    except (OSError, ValueError, subprocess.CalledProcessError):
        return []
    return done.stdout.decode(errors="replace").splitlines()


def choose(
    repository: Repository, items: list[Item], confirm: Callable[[str, bool], bool]
) -> tuple[list[Item], dict[str, int]]:
    """The items to send, and how many files of each other origin are left.

    `confirm` takes a question, and the answer to give when nobody can be asked.
    """
    origins = _by_origin(item for item in items if not item.named)
    foreign = {origin: group for origin, group in origins.items() if not any(map(repository.holds, group))}
    if not foreign or (len(origins) == 1 and not repository.is_git):
        return items, {}
    if len(origins) == 1:
        question = f"These transcripts come from {min(origins)}, and not from this repository. Take them?"
    elif len(foreign) == len(origins) and not repository.is_git:
        question = (
            f"This folder is not a repository. Take the transcripts of all {len(origins)} that were found?"
        )
    else:
        question = ""
    if question and confirm(question, True):
        return items, {}
    for origin in sorted(foreign):
        if (
            len(origins) > 1
            and repository.resembles(origin)
            and confirm(f"Is {origin} this repository?", False)
        ):
            repository.add_alias(origin, remember=True)
            del foreign[origin]
    left = {item.path for group in foreign.values() for item in group}
    counts = {origin: len(foreign[origin]) for origin in sorted(foreign)}
    return [item for item in items if item.path not in left], counts
