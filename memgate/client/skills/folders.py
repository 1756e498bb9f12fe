"""The folders where agents look for skills. A receipt marks each one that memgate installed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from memgate.checks.portable.git import git
from memgate.client.links import resolved_within
from memgate.client.skills.ignoring import ignore
from memgate.client.skills.package import Package
from memgate.client.storage import read_record, write_record
from memgate.errors import Invalid
from memgate.protocol.skill_delivery import sha256
from memgate.protocol.skill_paths import NAME, RECEIPT

# Claude Code reads the second; Codex, Cursor, Copilot and Gemini CLI read the first.
AGENT_FOLDERS = (".agents/skills", ".claude/skills")
SET_ASIDE = ".agents/memgate-set-aside"
LITTER = {".DS_Store", "Thumbs.db", "__pycache__"}


class Receipt(BaseModel):
    format: Literal[1] = 1
    name: str
    revision: int
    sha256: str
    files: dict[str, str]


@dataclass(frozen=True)
class SkillFolder:
    root: Path
    path: Path

    def __str__(self) -> str:
        return self.path.relative_to(self.root).as_posix()

    @property
    def receipt(self) -> Receipt | None:
        """None unless memgate installed this folder. A copy under another name is its maker's own."""
        if self.path.is_symlink() or not (self.path / RECEIPT).is_file():
            return None
        try:
            receipt = read_record(self.path / RECEIPT, Receipt)
        except Invalid:
            return None
        return receipt if receipt.name == self.path.name else None

    @property
    def is_foreign(self) -> bool:
        return (self.path.exists() or self.path.is_symlink()) and self.receipt is None

    def edits(self) -> list[str]:
        """Files changed or added since it was installed."""
        receipt = self.receipt
        if not receipt:
            return []
        return sorted(name for name, file in self._files() if not _is_intact(file, receipt.files.get(name)))

    def missing(self) -> list[str]:
        receipt = self.receipt
        return sorted(receipt.files.keys() - dict(self._files()).keys()) if receipt else []

    def install(self, package: Package) -> None:
        """An agent sees the old folder or the new one, never a mixture."""
        with self._staging() as staging:
            new, old = staging / "new", staging / "old"
            for name, data in package.files.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).write_bytes(data)
                if data.startswith(b"#!"):
                    (new / name).chmod(0o755)
            files = {name: sha256(data) for name, data in package.files.items()}
            receipt = Receipt(
                name=package.name, revision=package.revision, sha256=package.sha256, files=files
            )
            write_record(new / RECEIPT, receipt)
            if self.receipt:
                self.path.rename(old)
            try:
                new.rename(self.path)
            except OSError:
                if old.exists():
                    old.rename(self.path)
                raise

    def remove(self) -> None:
        if self.receipt:
            with self._staging() as staging:
                self.path.rename(staging / "old")

    def set_edits_aside(self) -> str | None:
        """Copy local edits to where no agent looks, and say where."""
        edits = self.edits()
        if not edits:
            return None
        shelf = resolved_within(self.root, self.root / SET_ASIDE)
        shelf.mkdir(parents=True, exist_ok=True)
        (shelf / ".gitignore").write_text("*\n")
        target = Path(tempfile.mkdtemp(prefix=f"{self.path.name}-", dir=shelf))
        for name in edits:
            # Under its own name, a SKILL.md would be found by agents that search in depth.
            copy = target / f"{name}.edited"
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / name, copy, follow_symlinks=False)
        return f"{SET_ASIDE}/{target.name}"

    def _files(self) -> Iterator[tuple[str, Path]]:
        for file in self.path.rglob("*"):
            relative = file.relative_to(self.path)
            wanted = LITTER.isdisjoint(relative.parts) and relative.as_posix() != RECEIPT
            if wanted and (file.is_symlink() or file.is_file()):
                yield relative.as_posix(), file

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".memgate-", dir=self.path.parent.parent) as staging:
            yield Path(staging)


def folders_of(root: Path, name: str) -> list[SkillFolder]:
    return [SkillFolder(root, base / name) for base in _bases(root)]


def installed_names(root: Path) -> set[str]:
    paths = [path for base in _bases(root) if base.is_dir() for path in base.iterdir()]
    return {path.name for path in paths if NAME.match(path.name) and SkillFolder(root, path).receipt}


def keep_out_of_git(root: Path) -> None:
    """Git would keep a skill after its revocation, and hand it to every clone."""
    for base in filter(Path.is_dir, _bases(root)):
        ignore(base, sorted(path.name for path in base.iterdir() if SkillFolder(root, path).receipt))


def committed_folders(root: Path) -> list[str]:
    """Installed skills that git tracks, so that ignoring them has no effect."""
    folders = [str(each) for name in sorted(installed_names(root)) for each in folders_of(root, name)]
    return [folder for folder in folders if git(root, "ls-files", "--", f"{folder}/{RECEIPT}")]


def _bases(root: Path) -> list[Path]:
    """Many repositories link one of these folders to the other."""
    return list(dict.fromkeys(resolved_within(root, root / folder) for folder in AGENT_FOLDERS))


def _is_intact(file: Path, expected: str | None) -> bool:
    if file.is_symlink():
        return False
    data = file.read_bytes()
    # Git for Windows checks committed text out with CRLF.
    return expected in (sha256(data), sha256(data.replace(b"\r\n", b"\n")))
