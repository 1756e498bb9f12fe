"""Published skills for a program's own agent: a catalogue for its prompt, and two tools to read with."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel

from memgate import home
from memgate.client.http import Client
from memgate.client.skills.package import Package
from memgate.client.skills.remote import REVOKED, Remote, is_outage, is_revocation
from memgate.client.storage import read_record, write_atomically, write_record
from memgate.errors import Forbidden, Invalid, MemgateError, NotFound, Unavailable
from memgate.protocol.skill_paths import SKILL_MD, check_name


@dataclass(frozen=True)
class CatalogueEntry:
    name: str
    revision: int
    description: str
    manual: bool = False  # left out of the prompt


@dataclass(frozen=True)
class Catalogue:
    skills: tuple[CatalogueEntry, ...]
    stale: bool  # the server did not answer, so this is the last copy

    def as_prompt(self) -> str:
        lines = [
            f"- {skill.name}: {' '.join(skill.description.split())}"
            for skill in self.skills
            if not skill.manual
        ]
        heading = "When one of these skills fits the task, read it with load_skill before you start."
        return "\n".join([heading, *lines]) if lines else ""


@dataclass(frozen=True)
class SkillText:
    name: str
    revision: int
    text: str  # SKILL.md
    files: tuple[str, ...]
    stale: bool


class _Copy(BaseModel):
    digest: str
    sha256: str
    confirmed_at: float


class _Cache(BaseModel):
    format: Literal[1] = 1
    confirmed_at: float = 0
    max_age: float = 0
    latest: dict[str, int] = {}
    copies: dict[str, _Copy] = {}  # by name@revision
    revoked: dict[str, str] = {}
    denial: str | None = None  # of the token itself


class SkillLibrary:
    """Every read asks the server first. In an outage it gets the last copy, marked stale, for as long
    as the project allows. A denial is kept on disk, so neither an outage nor a restart lifts it."""

    def __init__(
        self, client: Client, *, pins: Mapping[str, int] | None = None, cache: Path | None = None
    ) -> None:
        self._remote = Remote(client, place="library")
        self._pins = {check_name(name): revision for name, revision in (pins or {}).items()}
        self._folder = (cache or home.cache() / "skills") / self._remote.identity
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._mutex = FileLock(self._folder / "mutex")

    def catalogue(self) -> Catalogue:
        """Every skill that can be loaded now. A revoked pin is left out; it never falls back."""
        with self._mutex:
            cache, stale = self._refresh()
            packages = [self._stored(cache, *held, stale) for held in sorted(self._wanted(cache).items())]
        return Catalogue(
            tuple(CatalogueEntry(p.name, p.revision, p.description, p.is_manual) for p in packages if p),
            stale,
        )

    def load_skill(self, name: str) -> SkillText:
        """Read a skill's instructions, and the list of its other files."""
        package, stale = self._package(name)
        others = tuple(path for path in package.files if path != SKILL_MD)
        return SkillText(name, package.revision, package.files[SKILL_MD].decode(), others, stale)

    def read_skill_file(self, name: str, path: str) -> bytes:
        """Read one of the files that `load_skill` lists."""
        return _file(self._package(name)[0], path)

    def tools(self) -> list[Callable[..., str]]:
        """The two reads as plain functions of text, which agent frameworks accept as tools."""

        def load_skill(name: str) -> str:
            """Read the instructions of a skill from the catalogue."""
            return self._as_text(name, SKILL_MD)

        def read_skill_file(name: str, path: str) -> str:
            """Read a file that belongs to a skill, by the path that load_skill gave."""
            return self._as_text(name, path)

        return [load_skill, read_skill_file]

    def _as_text(self, name: str, path: str) -> str:
        try:
            package, stale = self._package(name)
            text = _file(package, path).decode()
        except MemgateError as error:
            return f"Error: {error.message}"
        except UnicodeDecodeError:
            return f"Error: {path} is not text."
        if path == SKILL_MD and (others := [other for other in package.files if other != SKILL_MD]):
            text += f"\nFiles for read_skill_file: {', '.join(others)}\n"
        return f"[Stale copy: memgate is not answering.]\n{text}" if stale else text

    def _package(self, name: str) -> tuple[Package, bool]:
        with self._mutex:
            cache, stale = self._refresh()
            revision = self._wanted(cache).get(name)
            if revision and (package := self._stored(cache, name, revision, stale)):
                return package, stale
        for key, message in reversed(cache.revoked.items()):
            if key == f"{name}@{revision}" or (not revision and key.startswith(f"{name}@")):
                raise Forbidden(message, code=REVOKED)
        if revision and stale:
            raise Unavailable(f"memgate is not answering, and there is no recent copy of {name}@{revision}.")
        raise NotFound(f"There is no published skill {name}{f'@{revision}' if revision else ''}.")

    def _wanted(self, cache: _Cache) -> dict[str, int]:
        return cache.latest | self._pins

    def _refresh(self) -> tuple[_Cache, bool]:
        record = self._folder / "cache.json"
        try:
            cache = read_record(record, _Cache)
        except (FileNotFoundError, Invalid):
            cache = _Cache()
        try:
            self._confirm(cache)
        except MemgateError as error:
            if error.status in (401, 403):
                cache.denial, cache.copies, cache.latest = error.message, {}, {}
            if not is_outage(error):
                raise
            if cache.denial:
                raise Forbidden(cache.denial) from error
            if not _is_recent(cache.confirmed_at, cache):
                raise Unavailable(f"{error.message} There is no copy recent enough to use.") from error
            return cache, True
        finally:
            write_record(record, cache)
            for archive in self._folder.glob("*.zip"):
                if archive.stem not in cache.copies:
                    archive.unlink()
        return cache, False

    def _confirm(self, cache: _Cache) -> None:
        latest = {entry.name: entry.revision for entry in self._remote.published()}
        dropped = cache.latest.items() - latest.items()
        cache.latest, cache.denial = latest, None
        cache.confirmed_at, cache.max_age = time.time(), self._remote.max_age
        for name, revision in sorted(dropped - self._pins.items()):
            cache.copies.pop(f"{name}@{revision}", None)
            if message := self._remote.revocation(name, revision):
                cache.revoked[f"{name}@{revision}"] = message
        for name, revision in self._wanted(cache).items():
            if f"{name}@{revision}" not in cache.revoked:
                self._confirm_copy(cache, name, revision)

    def _confirm_copy(self, cache: _Cache, name: str, revision: int) -> None:
        key = f"{name}@{revision}"
        package = self._stored(cache, name, revision, stale=False)
        try:
            if not package or cache.latest.get(name) != revision:
                package = self._remote.package(name, revision, held=package)
        except MemgateError as error:
            if not is_revocation(error) and error.status != 404:
                raise
            cache.copies.pop(key, None)
            if is_revocation(error):
                cache.revoked[key] = error.message
            return
        write_atomically(self._folder / f"{key}.zip", package.archive)
        cache.copies[key] = _Copy(digest=package.digest, sha256=package.sha256, confirmed_at=time.time())

    def _stored(self, cache: _Cache, name: str, revision: int, stale: bool) -> Package | None:
        copy, file = cache.copies.get(f"{name}@{revision}"), self._folder / f"{name}@{revision}.zip"
        if not copy or not file.is_file() or (stale and not _is_recent(copy.confirmed_at, cache)):
            return None
        package = Package(name, revision, copy.digest, file.read_bytes())
        return package if package.sha256 == copy.sha256 else None


def _is_recent(moment: float, cache: _Cache) -> bool:
    return 0 <= time.time() - moment < cache.max_age


def _file(package: Package, path: str) -> bytes:
    if path not in package.files:
        raise NotFound(f"{package.name} has no file {path!r}. It has: {', '.join(package.files)}.")
    return package.files[path]
