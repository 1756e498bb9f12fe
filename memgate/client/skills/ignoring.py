"""Our lines in a folder's `.gitignore`. Every other line stays as it is."""

import re
from collections.abc import Sequence
from pathlib import Path

from memgate.client.storage import write_atomically

_BEGIN, _END = b"# memgate:begin. These are installed, not committed.\n", b"# memgate:end\n"
_OURS = re.compile(rb"^# memgate:begin.*?^# memgate:end\r?$\n?", re.S | re.M)


def ignore(folder: Path, names: Sequence[str]) -> None:
    file = folder / ".gitignore"
    if file.is_symlink():  # git reads no such file
        return
    old = file.read_bytes() if file.exists() else b""
    theirs = _OURS.sub(b"", old)
    if names:
        gap = b"\n" if theirs and not theirs.endswith(b"\n") else b""
        lines = [f"/{name}/\n".encode() for name in names] + ([] if theirs else [b"/.gitignore\n"])
        write_atomically(file, b"".join([theirs, gap, _BEGIN, *lines, _END]))
    elif theirs:
        write_atomically(file, theirs)
    elif old:
        file.unlink()
