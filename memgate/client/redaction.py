"""Redacted copies of files, made before they leave the machine. Every line keeps its number."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import IO

from memgate.errors import Invalid
from memgate.intake.walk import zip_skill
from memgate.text.decode import decode
from memgate.text.redact import NAME_KEYS, VALUE_KEYS, marker, redact, redact_keeping_lines, redact_named
from memgate.trajectories.formats.source import Source

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_MEMBER = re.compile(rf"({_STRING})(?:(\s*+:\s*+)({_STRING}|\d{{6,40}}(?![\d.eE])))?")
_BINARY_MEMBERS = ("data", "base64", "signature", "encrypted_content")
_BASE64 = re.compile(r"[A-Za-z0-9+/=_-]{500,}")
_MARKER = marker("").removesuffix("]")
_SHORT = 200
_DECODER = json.JSONDecoder(strict=False)


def copy_json(path: Path, target: IO[bytes]) -> int:
    """Writes a JSON or JSON Lines file, however damaged, as UTF-8. Returns the number of redactions."""
    found = 0
    with Source(path).open() as file:
        for line in file:
            redacted = _redact_json_text(line)
            if redacted != line:
                found += redacted.count(_MARKER) - line.count(_MARKER)
            target.write(redacted.encode(errors="backslashreplace"))
    return found


def copy_text(path: Path, target: IO[bytes]) -> int:
    text = decode(path.read_bytes())
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    redacted = "\n".join(map(_redact_json_text, text.split("\n"))) if is_json else redact_keeping_lines(text)
    target.write(redacted.encode(errors="backslashreplace"))
    return redacted.count(_MARKER) - text.count(_MARKER)


def copy_skill(folder: Path, target: IO[bytes]) -> int:
    """Writes a zip of the folder. A file with nothing to redact keeps its exact bytes."""
    found = 0

    def prepare(data: bytes) -> bytes:
        nonlocal found
        try:
            text = decode(data)
        except Invalid:
            return data
        redacted = redact_keeping_lines(text)
        found += redacted.count(_MARKER) - text.count(_MARKER)
        return data if redacted == text else redacted.encode()

    target.write(zip_skill(folder, prepare))
    return found


def _redact_json_text(text: str) -> str:
    """Works on each string in place: redacting the raw line would miss escaped secrets and break quoting."""
    pieces: list[str] = []
    copied, label = 0, ""
    for member in _MEMBER.finditer(text):
        start, end = member.span()
        if end - start < _SHORT:
            redacted, label = _redact_short_member(member[0], label)
        else:
            redacted, label = _redact_member(*member.groups(""), label)
        pieces += (_redact_between(text[copied:start]), redacted)
        copied = end
    return "".join([*pieces, _redact_between(text[copied:])])


def _redact_between(text: str) -> str:
    """Punctuation, unless the line is damaged and its quotes no longer pair up."""
    if len(text) <= 8:
        return text
    return redact_keeping_lines(text) if redact(text).kinds else text


@lru_cache(maxsize=4096)
def _redact_short_member(member: str, label: str) -> tuple[str, str]:
    [(first, colon, second)] = _MEMBER.findall(member)
    return _redact_member(first, colon, second, label)


def _redact_member(first: str, colon: str, second: str, label: str) -> tuple[str, str]:
    """Takes a label from the member before, and gives one to the next: `{"name": "API_KEY", "value": …}`."""
    key = first[1:-1].lower() if len(first) < _SHORT else ""
    redacted = _redact_literals(first, colon, second, label if key in VALUE_KEYS else "")
    return redacted, second[1:-1] if key in NAME_KEYS and len(second) < _SHORT else ""


def _redact_literals(first: str, colon: str = "", second: str = "", label: str = "") -> str:
    try:
        name, value = _DECODER.decode(first), _DECODER.decode(second or "null")
    except ValueError:
        return redact_keeping_lines(first + colon + second)
    if not second:
        return _encode(first, name, _redact_string(name))
    if name in _BINARY_MEMBERS and _BASE64.fullmatch(str(value)):
        return f'{first}{colon}""'  # an image can show a secret, and no reader needs one
    if isinstance(value, str) and _holds_json(value):
        return _redact_literals(first) + colon + _encode(second, value, _redact_json_text(value))
    new_name, new_value = redact(name).text, redact_named(label or name, value)
    return _encode(first, name, new_name) + colon + _encode(second, value, new_value)


def _redact_string(text: str) -> str:
    return _redact_json_text(text) if _holds_json(text) else redact(text).text


def _holds_json(text: str) -> bool:
    """Several formats write a call's arguments as JSON inside a string."""
    if not text.startswith(('{"', '[{"')):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _encode(literal: str, before: object, after: object) -> str:
    return literal if after == before else json.dumps(after, ensure_ascii=False)
