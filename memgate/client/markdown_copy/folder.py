"""A Markdown copy on disk: sending its edits, and bringing it up to date without losing any."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memgate.client import Client
from memgate.client.links import resolved_within_its_repository
from memgate.client.storage import write_atomically
from memgate.errors import Conflict, Invalid
from memgate.protocol import markdown_copy as copy
from memgate.protocol.markdown_copy import INDEX, MANIFEST, Files
from memgate.protocol.skill_paths import check_paths
from memgate.text.decode import decode
from memgate.text.redact import redact

SET_ASIDE = ".set-aside"


@dataclass
class Export:
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # edited and not imported yet
    set_aside: list[str] = field(default_factory=list)


def read(folder: Path) -> dict[str, bytes]:
    """The manifest, the index and the documents. Of a stray file, only the name is taken."""
    files = {MANIFEST: (folder / MANIFEST).read_bytes()}
    manifest = copy.manifest_of(files)
    for part in folder.iterdir():
        holds_documents = part.name in ("memories", "rules", "skills")
        for file in filter(Path.is_file, part.rglob("*")) if holds_documents else [part]:
            path = file.relative_to(folder).as_posix()
            if copy.is_content(path, manifest) or path == INDEX:
                files[path] = _inside(folder, path).read_bytes()
            elif copy.is_stray(path, manifest):
                files[path.encode(errors="replace").decode()] = b""
    return files


def send_edits(client: Client, files: Files, *, dry_run: bool = False) -> list[dict[str, Any]]:
    """What became of each changed document. Secrets are redacted before they are sent."""
    manifest = copy.manifest_of(files)
    changed = copy.changed_files(files, manifest) | copy.unimportable(files, manifest)
    if not changed:
        return []
    archive = copy.pack({path: _redacted(data) if path in changed else data for path, data in files.items()})
    reply = client.request(
        "POST", "/markdown-copy/imports", params={"dry_run": dry_run}, files={"file": ("copy.zip", archive)}
    )
    edits: list[dict[str, Any]] = reply.json()["edits"]
    return edits


def export(client: Client, folder: Path, *, private: bool = False) -> Export:
    folder = resolved_within_its_repository(folder)
    new = copy.unpack(
        io.BytesIO(client.request("GET", "/markdown-copy", params={"private": private}).content)
    )
    project = copy.manifest_of(new).project
    check_paths(new)
    old = _claim(folder, project, private=private)
    before = copy.manifest_of(old)
    outcomes = {edit["path"]: edit["outcome"] for edit in send_edits(client, old, dry_run=True)}
    edited = copy.changed_files(old, before) & set(old)
    unsent = {path for path in edited if outcomes.get(copy.document_of(path)) not in ("unchanged", "known")}
    moved_on = {copy.document_of(path) for path in copy.changed_files(new, before)}
    paths = {path: _inside(folder, path) for path in sorted({*new, *before.files, *edited})}
    result, accounted_for = Export(), {*edited, MANIFEST}
    # The manifest goes last, so that a run which is cut short can be repeated.
    for path, file in sorted(paths.items(), key=lambda item: item[0] == MANIFEST):
        if path in unsent and copy.document_of(path) not in moved_on:
            result.kept.append(path)
            continue
        if path in unsent:
            result.set_aside.append(_set_aside(folder, path, old[path]))
        elif path not in accounted_for and _is_somebodys(file, before.files.get(path), new.get(path)):
            result.set_aside.append(_set_aside(folder, path, file.read_bytes()))
        if path not in new:
            if file.is_file():
                file.unlink()
                result.removed.append(path)
        elif not file.is_file() or copy.digest(file.read_bytes()) != copy.digest(new[path]):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, new[path])
            result.written.append(path)
    return result


def _is_somebodys(file: Path, exported: str | None, coming: bytes | None) -> bool:
    """No export wrote what it holds."""
    ours = (exported, None if coming is None else copy.digest(coming))
    return file.is_file() and copy.digest(file.read_bytes()) not in ours


def _claim(folder: Path, project: str, *, private: bool) -> dict[str, bytes]:
    """What the folder holds now. It must be new, or a copy of the same project."""
    if not (folder / MANIFEST).exists():
        folder.mkdir(parents=True, exist_ok=True)
        if any(private or not entry.name.startswith(".") for entry in folder.iterdir()):
            raise Conflict(f"{folder} holds other files. Give the Markdown copy a folder of its own.")
        write_atomically(
            folder / MANIFEST, copy.Manifest(project=project, files={}).model_dump_json().encode()
        )
    files = read(folder)
    manifest = copy.manifest_of(files)
    if manifest.project != project:
        raise Conflict(f"{folder} is a copy of project {manifest.project}, not of {project}.")
    if private and manifest.files and ".gitignore" not in manifest.files:
        raise Conflict(f"{folder} is a shared copy, which git may track. Use a new folder for --private.")
    return files


def _set_aside(folder: Path, path: str, data: bytes) -> str:
    name = f"{SET_ASIDE}/{path}.{copy.digest(data)}"
    file = _inside(folder, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / SET_ASIDE / ".gitignore", b"*\n")
    write_atomically(file, data)
    return name


def _inside(folder: Path, path: str) -> Path:
    check_paths([path])
    file = folder.resolve() / path
    if file.resolve() != file:
        raise Conflict(f"{folder / path} leads through a symbolic link, which a Markdown copy cannot hold.")
    return file


def _redacted(data: bytes) -> bytes:
    try:
        redaction = redact(decode(data))
    except Invalid:  # not text
        return data
    return redaction.text.encode() if redaction.kinds else data
