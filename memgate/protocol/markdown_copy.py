"""The files of a Markdown copy, and which of them someone has changed."""

import hashlib
import re
from collections.abc import Mapping
from typing import IO, Literal

from pydantic import BaseModel, ValidationError

from memgate import limits
from memgate.errors import Invalid, TooLarge
from memgate.text import zips
from memgate.text.filenames import COPY_MANIFEST
from memgate.text.jsonsize import holds_over

MANIFEST = COPY_MANIFEST
INDEX = "index.md"
Files = Mapping[str, bytes]

_DOCUMENT = re.compile(r"((?:memories|rules|skills)/[^/]+)\.md|(skills/[^/]+)/.+")
_LITTER = re.compile(r"(^|/)(\.|__pycache__/|Thumbs\.db$)|(~|\.orig|\.bak)$")
_ABOUT_THE_FOLDER = re.compile(r"(README|LICEN[CS]E|CODEOWNERS|OWNERS)(\.\w+)?", re.I)


class Manifest(BaseModel):
    format: Literal[1] = 1
    project: str
    files: dict[str, str]  # path: digest as exported


def manifest_of(files: Files) -> Manifest:
    if MANIFEST not in files:
        raise Invalid(f"This is not a Markdown copy: it has no {MANIFEST}. `memgate export` makes one.")
    if holds_over(limits.COPY_FILES, files[MANIFEST].decode(errors="replace")):
        raise TooLarge(f"A Markdown copy may hold at most {limits.COPY_FILES:,} files.")
    try:
        return Manifest.model_validate_json(_plain(files[MANIFEST]))
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format",) and isinstance(fault["input"], int) and fault["input"] > 1:
            raise Invalid("This Markdown copy was written by a newer memgate. Upgrade this one.") from None
        raise Invalid(f"{MANIFEST} is damaged. Restore it from git, or export to a new folder.") from None


def digest(data: bytes) -> str:
    return hashlib.sha256(_plain(data)).hexdigest()[:16]


def _plain(data: bytes) -> bytes:
    """Git and editors change line ends and add byte order marks, and neither is an edit."""
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def document_of(path: str) -> str | None:
    """The Markdown file that this file is or, as a skill's resource, belongs to."""
    found = _DOCUMENT.fullmatch(path)
    return f"{found[1] or found[2]}.md" if found else None


def is_content(path: str, manifest: Manifest) -> bool:
    return bool(document_of(path)) and (path in manifest.files or not _LITTER.search(path))


def is_stray(path: str, manifest: Manifest) -> bool:
    """Somebody added it where no document can be."""
    expected = document_of(path) or path in manifest.files or path == INDEX
    return not (expected or _LITTER.search(path) or _ABOUT_THE_FOLDER.fullmatch(path))


def unimportable(files: Files, manifest: Manifest) -> set[str]:
    """Changes that can propose nothing, which an import must report."""
    index_edited = INDEX in files and digest(files[INDEX]) != manifest.files.get(INDEX)
    return {path for path in files if is_stray(path, manifest) or (path == INDEX and index_edited)}


def changed_files(files: Files, manifest: Manifest) -> set[str]:
    """The documents' files that were edited, added or deleted since the export."""
    return {
        path
        for path in {*files, *manifest.files}
        if is_content(path, manifest)
        and (path not in files or digest(files[path]) != manifest.files.get(path))
    }


def pack(files: Files) -> bytes:
    return zips.packed(dict(sorted(files.items())))


def unpack(archive: IO[bytes]) -> dict[str, bytes]:
    """The copy in a zip, whether or not it was zipped with its folder."""
    with zips.opened(archive, most_files=limits.COPY_FILES) as zipped:
        entries = {
            e.filename.replace("\\", "/"): e for e in zipped.infolist() if not e.filename.endswith("/")
        }
        manifests = [name for name in entries if name.rpartition("/")[2] == MANIFEST]
        top = min(manifests, key=len, default="").removesuffix(MANIFEST)
        wanted = {name.removeprefix(top): entry for name, entry in entries.items() if name.startswith(top)}
        if any(entry.file_size > limits.SKILL_JSON_BYTES for entry in wanted.values()):
            most = limits.SKILL_JSON_BYTES // limits.MIB
            raise TooLarge(f"A file of a Markdown copy may be at most {most} MiB.")
        return {name: zips.read(zipped, entry) for name, entry in wanted.items()}
