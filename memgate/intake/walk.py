"""Finds the transcripts, memory files and skills in a folder. No Django: `memgate import` uses it too."""

import io
import os
import re
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from memgate import limits
from memgate.errors import Invalid, MemgateError, TooLarge
from memgate.intake import archives, memoryfiles
from memgate.intake.memoryfiles import MemoryFile, looks_like_memory_file
from memgate.protocol.skill_paths import THROWAWAY
from memgate.text.filenames import COPY_MANIFEST, REFLECT_SKILL, convention
from memgate.trajectories.formats import Transcript, UnknownFormat

TRANSCRIPT, MEMORY_FILE, SKILL, ARCHIVE = "transcript", "memory file", "skill", "archive"
_FOREIGN_FOLDERS = {
    "__MACOSX",
    ".git",
    ".hg",
    "node_modules",
    ".venv",
    "venv",
    "__pycache__",
    "site-packages",
    "vendor",
}
_TRANSCRIPT_SUFFIXES = (".json", ".jsonl", ".jsonl.zst", ".ndjson", ".traj")
_LINKED_COLLECTIONS = ("skills", "rules")
_LISTLIKE_FORMATS = ("openhands", "openai-chat")  # known by fields that a list of observations may have too
_AGENT_HOMES = (".claude", ".codex", ".gemini", ".cursor", ".copilot", ".codeium", ".config")
_INCLUDED_SUFFIXES = (".md", ".mdc", ".markdown")
_INSTALLED_MARK = ".memgate.json"
_CLAUDE_MEMORY = re.compile(r"(.*/projects/([^/]+))/memory/[^/]+")


@dataclass
class Item:
    path: Path
    name: str  # what the server is told: never the whole path
    kind: str
    format: str = ""
    named: bool = False  # given outright, so taken whichever repository it is from
    folder: str = ""  # where the agent worked
    remote: str = ""
    includes: tuple[str, ...] = ()
    included_by: str = ""  # the instruction file whose `@` led to it


@dataclass
class Found:
    items: list[Item] = field(default_factory=list)
    copies: list[Path] = field(default_factory=list)  # folders that `memgate export` wrote
    failures: dict[Path, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)


def find(paths: Iterable[Path], *, root: Path | None = None) -> Found:
    """Memory files are named from `root`, by default the top of the git repository that holds each path."""
    found = Found()
    for path in (Path(os.path.normpath(path.absolute())) for path in paths):
        folder = path if path.is_dir() else path.parent
        top = root or next(
            (above for above in [folder, *folder.parents] if (above / ".git").exists()), folder
        )
        before = len(found.items)
        if copy := next((above for above in path.parents if (above / COPY_MANIFEST).exists()), None):
            found.failures[path] = f"This is part of a Markdown copy. Import its whole folder, {copy}."
        elif path.is_dir():
            _walk(path, top, found)
        else:
            _consider(path, top, found, named=True)
        _follow_includes(found.items[before:], top, found)
    by_place = {
        item.path.resolve() if item.kind == SKILL else item.path: item
        for item in sorted(found.items, key=lambda item: item.named)
    }
    found.items = list(by_place.values())
    _place_claude_memories(found.items)
    _place_gemini_files(found.items)
    return found


def open_archives(found: Found, scratch: Path) -> dict[Path, Path]:
    """Replaces each zip with what it holds. Gives the zip that each folder under `scratch` came from."""
    sources = {}
    for number, archive in enumerate([item for item in found.items if item.kind == ARCHIVE]):
        found.items.remove(archive)
        try:
            folder = archives.unzip(archive.path, scratch / str(number) / archive.path.stem)
        except MemgateError as error:
            found.failures[archive.path] = error.message
            continue
        inside = find([folder], root=folder)
        found.items += inside.items
        found.copies += inside.copies
        found.failures |= inside.failures
        found.skipped += inside.skipped
        sources[folder] = archive.path
    return sources


def _walk(start: Path, top: Path, found: Found) -> None:
    def refused(error: OSError) -> None:
        found.failures[Path(error.filename)] = f"The folder cannot be read: {error.strerror}."

    entered = {start.resolve()}
    for folder, folders, files in os.walk(start, onerror=refused, followlinks=True):
        here = Path(folder)
        if COPY_MANIFEST in files:
            found.copies.append(here)
            folders.clear()
            continue
        if any(name.lower() == "skill.md" for name in files):
            if _INSTALLED_MARK in files or here.name == REFLECT_SKILL:
                found.skipped["skill that memgate installed"] += 1
            else:
                found.items.append(Item(here, here.resolve().name, SKILL))
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - _FOREIGN_FOLDERS)
        for link in [here / name for name in folders if (here / name).is_symlink()]:
            if link.resolve() in entered or not _is_installed_by_link(link):
                folders.remove(link.name)
                found.skipped["linked folder"] += 1
            else:
                entered.add(link.resolve())
        for name in sorted(files):
            _consider(here / name, top, found, named=False)


def _is_installed_by_link(link: Path) -> bool:
    """Installers link one copy of a skill, or a folder of skills or rules, into each agent's folder."""
    among = link.name in _LINKED_COLLECTIONS or link.parent.name in _LINKED_COLLECTIONS
    leads_back = link.parent.resolve().is_relative_to(link.resolve())
    return not leads_back and (among or os.access(link / "SKILL.md", os.R_OK))


def _follow_includes(items: list[Item], top: Path, found: Found) -> None:
    """Adds the Markdown files that instruction files take in with `@`, if they are inside `top`."""
    known, inside = {item.path for item in found.items}, top.resolve()
    pending = deque(sorted(items, key=lambda item: item.name.count("/")))  # the widest scope claims a file
    while pending:
        item = pending.popleft()
        for written in item.includes:
            path = Path(os.path.normpath(item.path.parent / written))
            if path in known or path.suffix.lower() not in _INCLUDED_SUFFIXES:
                continue
            known.add(path)
            local = path.is_relative_to(top) and Path(os.path.realpath(path)).is_relative_to(inside)
            if written.startswith("~") or not local or not os.access(path, os.F_OK):
                found.skipped["included file that is missing or outside the repository"] += 1
                continue
            before = len(found.items)
            _consider(path, top, found, named=True)
            for included in found.items[before:]:
                included.named, included.included_by = item.named, item.included_by or item.name
                pending.appendleft(included)
            if (counted := f"other {path.suffix} file") in found.skipped:
                found.skipped -= Counter([counted])


def _consider(path: Path, top: Path, found: Found, *, named: bool) -> None:
    try:
        if item := _identify(path, top, named=named):
            item.named = named
            # Gemini CLI records no folder, but names its own after it.
            if item.kind == TRANSCRIPT and THROWAWAY in f"{item.folder} {path.parent.parent.name}":
                found.skipped["run of a skill's trial"] += 1
            else:
                found.items.append(item)
        else:
            found.skipped[f"other {path.suffix or 'plain'} file"] += 1
    except MemgateError as error:
        found.failures[path] = error.message
    except OSError as error:
        found.failures[path] = f"The file cannot be read: {error.strerror}."


def _identify(path: Path, top: Path, *, named: bool) -> Item | None:
    if not path.is_file():
        if named:
            raise Invalid("There is no such file or folder.")
        return None
    if path.name.lower() == "skill.md":
        return Item(path.parent, path.parent.resolve().name, SKILL)
    if named and archives.is_zip(path):
        return Item(path, path.name, ARCHIVE)
    name = _memory_file_name(path, top)
    if named or looks_like_memory_file(name):
        content = recognise(path, name)
    elif path.name.lower().endswith(_TRANSCRIPT_SUFFIXES):
        try:
            content = _transcript(path)
        except UnknownFormat:
            return None
    else:
        return None
    if isinstance(content, MemoryFile):
        return Item(path, name, MEMORY_FILE, content.format, includes=content.includes)
    item = Item(path, path.name, TRANSCRIPT, content.format)
    if info := content.first_run():
        item.folder, item.remote = info.cwd or info.folder_mark, info.remote
        item.name = info.file_name or item.name
    return item


def recognise(path: Path, name: str) -> Transcript | MemoryFile:
    try:
        return _transcript(path, name)
    except UnknownFormat as error:
        if memory_file := memoryfiles.read(path, name):
            return memory_file
        others = f"memgate also reads review comments, {memoryfiles.FORMATS}, a SKILL.md, and zips of these."
        raise UnknownFormat(f"{error.message} {others}") from None


def _transcript(path: Path, name: str = "") -> Transcript:
    transcript = Transcript(path, name)
    if transcript.format in _LISTLIKE_FORMATS and memoryfiles.holds_observations(transcript.source.head):
        raise UnknownFormat(f"{name or path.name} is not a transcript.")
    return transcript


def _memory_file_name(path: Path, top: Path) -> str:
    """Its path in its repository, since that sets its scope, or else enough to tell whose file it is."""
    known, home = convention(path.as_posix()), Path.home()
    homes = [home / own for own in _AGENT_HOMES]
    in_a_checkout = (top / ".git").exists() and top not in (home, *homes)  # Codex keeps worktrees there
    if known and known.loaded_by and any(map(path.is_relative_to, homes)) and not in_a_checkout:
        return f"~/{path.relative_to(home).as_posix()}"
    if known is None or known.nests:
        holds = (
            folder for folder in path.parents if folder.is_relative_to(top) and (folder / ".git").exists()
        )
        return path.relative_to(next(holds, top)).as_posix()
    endings = ("/".join(path.parts[-length:]) for length in range(1, len(path.parts)))
    shortest = next((ending for ending in endings if convention(ending) == known), path.name)
    return max(shortest, path.relative_to(top).as_posix(), key=len)


def _place_claude_memories(items: list[Item]) -> None:
    """Claude's auto-memory belongs to the same repository as the transcripts beside it."""
    folders = {item.path.parent.as_posix(): item.folder for item in items if item.folder}
    for item in items:
        if item.kind == MEMORY_FILE and (found := _CLAUDE_MEMORY.fullmatch(item.path.as_posix())):
            item.folder = folders.get(found[1], found[2])


def _place_gemini_files(items: list[Item]) -> None:
    """Checkpoints and memories lie beside `chats`, in the folder that Gemini CLI keeps for one project."""
    projects = {
        item.path.parent.parent: item.folder
        for item in items
        if item.format == "gemini-cli" and item.path.match("tmp/*/chats/*")
    }
    for item in items:
        item.folder = item.folder or next(filter(None, map(projects.get, item.path.parents)), "")


def zip_skill(folder: Path, prepare: Callable[[bytes], bytes] = lambda data: data) -> bytes:
    files = []
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _FOREIGN_FOLDERS)
        entries = [Path(here, name) for name in [*folders, *sorted(names)]]
        if link := next((entry for entry in entries if entry.is_symlink()), None):
            raise Invalid(f"{link.relative_to(folder)} is a link, and a skill cannot hold links.")
        files += [entry for entry in entries if entry.is_file() and entry.name != _INSTALLED_MARK]
    if len(files) > limits.SKILL_FILES or sum(file.stat().st_size for file in files) > limits.SKILL_BYTES:
        raise TooLarge(
            f"A skill is at most {limits.SKILL_FILES} files and {limits.SKILL_BYTES // limits.MIB} MiB."
        )
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for file in files:
            name = Path(folder.resolve().name, file.relative_to(folder))
            entry = zipfile.ZipInfo.from_file(file, name, strict_timestamps=False)
            zipped.writestr(entry, prepare(file.read_bytes()), zipfile.ZIP_DEFLATED)
    return archive.getvalue()
