"""The client's wheel. The same source always gives the same bytes."""

import base64
import hashlib
import io
import zipfile
from functools import cache

from memgate import __version__
from memgate.light import contents

PROJECT = contents.SETTINGS["project"]
_STEM = f"{PROJECT['name'].replace('-', '_')}-{__version__}"
_TAG = "py3-none-any"
FILE_NAME = f"{_STEM}-{_TAG}.whl"


@cache
def build() -> bytes:
    paths = sorted(contents.find().files)
    files = {path.relative_to(contents.PACKAGE.parent).as_posix(): path.read_bytes() for path in paths}
    for name, lines in _metadata().items():
        files[f"{_STEM}.dist-info/{name}"] = _text(lines)
    record = f"{_STEM}.dist-info/RECORD"
    rows = [f"{name},sha256={_digest(data)},{len(data)}" for name, data in files.items()]
    files[record] = _text([*rows, f"{record},,"])

    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel.getvalue()


def _metadata() -> dict[str, list[str]]:
    scripts = [f"{name} = {target}" for name, target in PROJECT["scripts"].items()]
    return {
        "METADATA": [
            "Metadata-Version: 2.1",
            f"Name: {PROJECT['name']}",
            f"Version: {__version__}",
            f"Summary: {PROJECT['description']}",
            f"Requires-Python: {PROJECT['requires-python']}",
            *(f"Requires-Dist: {requirement}" for requirement in PROJECT["dependencies"]),
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: memgate", "Root-Is-Purelib: true", f"Tag: {_TAG}"],
        "entry_points.txt": ["[console_scripts]", *scripts],
    }


def _text(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
