"""Finds a transcript's text encoding without holding the file in memory."""

import codecs
from collections.abc import Iterator
from pathlib import Path

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CHUNK = 1 << 16
_ENOUGH_CHARACTERS = 200


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(4)
    for mark, name in _MARKS:
        if start.startswith(mark):
            return name
    if start[1::2] == b"\0\0" and start[0]:
        return "utf-16-le"
    if start[::2] == b"\0\0" and start[1]:
        return "utf-16-be"
    sample = b"".join(_beyond_ascii(path))
    text = sample.decode("utf-8", "replace")
    broken = text.count("\ufffd") - sample.count("\ufffd".encode())
    # A few damaged bytes, or a live file that ends in half a character, leave it UTF-8.
    if broken * 3 <= _wide(text) or (broken == 1 and text.endswith("\ufffd")):
        return "utf-8"
    return "gb18030" if _reads_as_chinese(sample) else "cp1252"


def _beyond_ascii(path: Path) -> Iterator[bytes]:
    """The first stretches of the file that tell one encoding from another."""
    seen = taken = 0
    with path.open("rb") as file:
        while seen < _ENOUGH_CHARACTERS and taken < 16 and (chunk := file.read(_CHUNK)):
            if not chunk.isascii():
                chunk += file.readline(_CHUNK)
                seen += len(chunk) - len(chunk.decode("ascii", "ignore"))
                taken += 1
                yield chunk


def _wide(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _reads_as_chinese(sample: bytes) -> bool:
    # Western accents followed by a letter also decode as GBK, but to characters outside its common core.
    text = sample.decode("gb18030", "replace")
    common = _wide(text.encode("gb2312", "ignore").decode("gb2312"))
    return common >= 0.8 * _wide(text)
