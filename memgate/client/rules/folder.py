"""An export on disk. Only files that its manifest lists are ever replaced or removed."""

import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from memgate.checks.exporters import MANIFEST, export
from memgate.checks.portable.files import DEFAULT_FOLDER, RULES_FILE, RULES_VERSION, read_text, rules_in
from memgate.checks.schema import Rule, parse_rule
from memgate.client.rules.formatting import says_the_same
from memgate.client.storage import write_atomically
from memgate.errors import Conflict, Invalid, TooLarge
from memgate.limits import UPLOAD_BYTES


@dataclass
class Changes:
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)


def _stays_inside(path: str) -> bool:
    parts = PurePosixPath(path).parts
    return bool(parts) and not {"/", "..", ".git"} & set(parts) and not {"\\", ":", "\0"} & set(path)


def unpack(archive: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
            if sum(entry.file_size for entry in zipped.infolist()) > UPLOAD_BYTES:
                raise TooLarge(f"The export is over {UPLOAD_BYTES >> 20} MiB.")
            files = {name: zipped.read(name) for name in zipped.namelist()}
    except zipfile.BadZipFile:
        raise Invalid("The server's answer is not a zip file. Is MEMGATE_URL a memgate server?") from None
    if not {RULES_FILE, MANIFEST} <= set(files) or not all(map(_stays_inside, files)):
        raise Invalid("The server's answer is not an export of rules. Nothing was written.")
    return files


def rule_from(data: dict[str, object]) -> Rule:
    return parse_rule({key: value for key, value in data.items() if key in Rule.model_fields})


def placed(files: dict[str, bytes], folder: Path, root: Path) -> dict[str, bytes]:
    """The export as it must read in this folder, since its commands name the folder."""
    if folder == root:
        raise Invalid(f"Give the export a folder of its own, such as {DEFAULT_FOLDER}.")
    if not folder.is_relative_to(root) or folder == root / DEFAULT_FOLDER:
        return files
    data = json.loads(files[RULES_FILE])
    if data["version"] != RULES_VERSION:
        raise Invalid(
            f"The server is newer than this command. Upgrade memgate, or export to {DEFAULT_FOLDER}."
        )
    return export(map(rule_from, rules_in(data)), folder.relative_to(root).as_posix())


def _listed(folder: Path) -> set[str]:
    """The files of the last export. Lines left by a merge conflict name no file, so they drop out."""
    text = read_text(str(folder / MANIFEST)) or ""
    lines = [MANIFEST, *text.splitlines()] if "memgate rules export" in text else []
    return {line for line in lines if _stays_inside(line) and (folder / line).is_file()}


def compare(files: dict[str, bytes], folder: Path) -> Changes:
    changes = Changes(removed=sorted(_listed(folder) - set(files)))
    restyled: list[str] = []
    for path, content in sorted(files.items()):
        if not (folder / path).is_file():
            changes.added.append(path)
        elif (found := (folder / path).read_bytes()) != content:
            (restyled if says_the_same(path, found, content) else changes.changed).append(path)
    if RULES_FILE in changes.changed:  # a lesson's punctuation may be all that differs in the others
        changes.changed = sorted(changes.changed + restyled)
    return changes


def write(files: dict[str, bytes], folder: Path) -> Changes:
    changes = compare(files, folder)
    ours = _listed(folder)
    for path in [*changes.added, *changes.changed, *changes.removed]:
        if (folder / path).resolve() != folder / path:
            raise Conflict(f"{folder / path} leads through a symbolic link. Nothing was written.")
        if path in changes.changed and path not in ours:
            raise Conflict(
                f"{folder / path} is not from an export, and would be replaced. Nothing was written."
            )
    for path in changes.removed:
        (folder / path).unlink()
    # The manifest goes first, so that a run which is cut short leaves no file that looks like someone else's.
    for path in sorted(changes.added + changes.changed, key=lambda path: path != MANIFEST):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / path, files[path])
    return changes
