"""Forgiving access to JSON that nobody has validated: a value of the wrong type reads as empty."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from memgate import limits
from memgate.text.jsonsize import holds_over

Json = Mapping[str, Any]

IMAGE = "[image]"
_IMAGE_TYPES = {"image", "image_url", "input_image"}


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: object) -> list[Json]:
    return [item for item in sequence(value) if isinstance(item, dict)]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def identifier(value: object) -> str:
    return str(value) if isinstance(value, str | int) else ""


def exit_code(value: object) -> int | None:
    return value if type(value) is int and abs(value) < 2**31 else None


def dig(value: object, *names: str) -> Any:
    for name in names:
        value = mapping(value).get(name)
    return value


def decoded(value: object) -> Any:
    """The JSON inside a string, or the value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        if holds_over(limits.RECORD_VALUES, value):
            return value
        try:
            return json.loads(value, strict=False)
        except (ValueError, RecursionError):
            pass
    return value


def arguments(value: object) -> Json:
    """A call's arguments. Text that is not a JSON object is kept whole under `input`."""
    value = decoded(value)
    if isinstance(value, dict):
        return value
    return {"input": value} if value else {}


def text_of(content: object) -> str:
    """Message content, given as a string or as a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_part_text, content)))
    return _part_text(content)


def _part_text(part: object) -> str:
    if part is None or isinstance(part, str):
        return part or ""
    fields = mapping(part)
    if string(fields.get("type")) in _IMAGE_TYPES or "inlineData" in fields:
        return IMAGE
    if isinstance(text := fields.get("text"), str):
        return text
    return json.dumps(part, ensure_ascii=False)


def moment(value: object) -> datetime | None:
    """An ISO time, or a count of seconds, milliseconds, microseconds or nanoseconds since 1970."""
    try:
        if isinstance(value, str) and not value.isdigit():
            parsed = datetime.fromisoformat(value)
            return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        if isinstance(value, str | int | float) and 0 < (seconds := float(value)) < 1e20:
            while seconds > 1e11:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError):
        pass
    return None
