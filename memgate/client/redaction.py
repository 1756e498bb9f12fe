"""Redacted copies of files, made before they leave the machine. Every line keeps its number."""

import json
import re
from pathlib import Path
from typing import IO, Any

from memgate.errors import Invalid
from memgate.intake.walk import zip_skill
from memgate.text.decode import decode
from memgate.text.recent import Recent
from memgate.text.redact import NAME_KEYS, VALUE_KEYS, marker, redact, redact_keeping_lines, redact_named
from memgate.trajectories.formats.source import Source

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_VALUE = rf"{_STRING}|\d{{6,40}}(?![\d.eE])"
_MEMBER = re.compile(rf"({_STRING})(?:(\s*+:\s*+)({_VALUE}))?")
_LABEL = rf'"(?i:{"|".join(NAME_KEYS)})"\s*+:\s*+(?:{_VALUE})[^"]*+(?="(?i:{"|".join(VALUE_KEYS)})")'
# What can be redacted on its own: a member with the punctuation and any label before it, or all that is left.
_PIECE = re.compile(rf'[^"]*+(?:{_LABEL})?{_MEMBER.pattern}|(?s:.+)')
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
    return "".join([_recent[piece[0]] for piece in _PIECE.finditer(text)])


def _redact_piece(text: str) -> str:
    pieces, copied, label = [], 0, ""
    for member in _MEMBER.finditer(text):
        first, colon, second = member.groups("")
        key = first[1:-1].lower() if len(first) < _SHORT else ""
        named = label if key in VALUE_KEYS else ""  # `{"name": "API_KEY", "value": …}`
        pieces += [
            _redact_between(text[copied : member.start()]),
            _redact_member(first, colon, second, named),
        ]
        label = second[1:-1] if key in NAME_KEYS and len(second) < _SHORT else ""
        copied = member.end()
    return "".join([*pieces, _redact_between(text[copied:])])


_recent = Recent(_redact_piece)  # records repeat most of their members


def _redact_between(text: str) -> str:
    """Punctuation, unless the line is damaged and its quotes no longer pair up."""
    return redact_keeping_lines(text) if len(text) > 8 else text


def _redact_member(first: str, colon: str, second: str, label: str = "") -> str:
    try:
        name, value = _decode(first), _decode(second or "null")
    except ValueError:
        return redact_keeping_lines(first + colon + second)
    if not second:
        return _encode(first, name, _redact_string(name))
    if name in _BINARY_MEMBERS and _BASE64.fullmatch(str(value)):
        return f'{first}{colon}""'  # an image can show a secret, and no reader needs one
    if isinstance(value, str) and _holds_json(value):
        return _redact_member(first, "", "") + colon + _encode(second, value, _redact_json_text(value))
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


def _decode(literal: str) -> Any:
    return _DECODER.raw_decode(literal)[0]


def _encode(literal: str, before: object, after: object) -> str:
    return literal if after == before else json.dumps(after, ensure_ascii=False)
