"""Unzipping an upload, within the limits of one."""

from pathlib import Path

from memgate import limits
from memgate.errors import Invalid, TooLarge
from memgate.text import zips


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def is_one_skill(path: Path) -> bool:
    with path.open("rb") as file, zips.opened(file) as zipped:
        names = [name.lower() for name in zipped.namelist() if not name.startswith("__MACOSX/")]
    tops = {name.partition("/")[0] for name in names}
    return "skill.md" in names or (len(tops) == 1 and f"{tops.pop()}/skill.md" in names)


def unzip(path: Path, target: Path) -> Path:
    """Gives the folder that was zipped. `zipfile` keeps every entry inside `target`, and makes no links."""
    try:
        with path.open("rb") as file, zips.opened(file) as zipped:
            entries = [entry for entry in zipped.infolist() if not entry.filename.startswith("__MACOSX/")]
            if any(entry.filename.count("/") > limits.ZIP_DEPTH for entry in entries):
                raise TooLarge(f"A zip's folders may be nested at most {limits.ZIP_DEPTH} deep.")
            target.mkdir(parents=True, exist_ok=True)
            zipped.extractall(target, entries)
    except OSError as error:
        raise Invalid(f"The zip cannot be unpacked: {error.strerror}.") from None
    inside = list(target.iterdir())
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else target
