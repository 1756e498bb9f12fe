"""Unzipping an upload, within the limits of one."""

import zipfile
import zlib
from pathlib import Path

from memgate import limits
from memgate.errors import Invalid, TooLarge

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others are not unpacked in bounded steps


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def is_one_skill(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as zipped:
            names = [name.lower() for name in zipped.namelist() if not name.startswith("__MACOSX/")]
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False
    tops = {name.partition("/")[0] for name in names}
    return "skill.md" in names or (len(tops) == 1 and f"{tops.pop()}/skill.md" in names)


def unzip(path: Path, target: Path) -> Path:
    """Gives the folder that was zipped. `zipfile` keeps every entry inside `target`, and makes no links."""
    try:
        with zipfile.ZipFile(path) as zipped:
            entries = zipped.infolist()
            _check(entries)
            target.mkdir(parents=True, exist_ok=True)
            zipped.extractall(
                target, [entry for entry in entries if not entry.filename.startswith("__MACOSX/")]
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise Invalid(f"The zip is damaged: {error}.") from None
    except OSError as error:
        raise Invalid(f"The zip cannot be unpacked: {error.strerror}.") from None
    inside = list(target.iterdir())
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else target


def _check(entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > limits.ZIP_FILES:
        raise TooLarge(f"A zip may hold at most {limits.ZIP_FILES:,} files.")
    # `zipfile` reads no more of an entry than its stated size.
    if sum(entry.file_size for entry in entries) > limits.UPLOAD_BYTES:
        raise TooLarge(f"An upload may be at most {limits.UPLOAD_BYTES // limits.MIB} MiB after unzipping.")
    if any(entry.flag_bits & 1 or entry.compress_type not in _METHODS for entry in entries):
        raise Invalid("The zip is encrypted, or compressed by an unusual method. Make an ordinary zip.")
