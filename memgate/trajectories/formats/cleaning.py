"""Makes decoded text fit to store and to read: no NUL, lone surrogate, terminal escape or inline image."""

import hashlib
import math
import re
from dataclasses import replace
from typing import Any

from memgate import limits
from memgate.trajectories.formats.values import IMAGE
from memgate.trajectories.steps import Step

_KEY_LENGTH = 200
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_INLINE_IMAGE = re.compile(r"data:image/[\w.+-]{1,20};base64,[A-Za-z0-9+/=]{200,}")


def clean(text: str) -> str:
    if "\x1b" in text:
        text = _ESCAPES.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if ";base64," in text:
        text = _INLINE_IMAGE.sub(IMAGE, text)
    return _UNSTORABLE.sub("\ufffd", text) if "\0" in text or not text.isascii() else text


def clean_key(key: str) -> str:
    """Keys are indexed, which limits their length."""
    key = clean(key)
    return key if len(key) <= _KEY_LENGTH else hashlib.sha256(key.encode()).hexdigest()


def _clean_json(value: Any, depth: int = 0) -> Any:
    """A copy of a JSON value with nothing in it that jsonb would refuse."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if not isinstance(value, dict | list):
        return value
    if depth >= limits.JSON_DEPTH:
        return f"[nested more than {limits.JSON_DEPTH} deep]"
    if isinstance(value, list):
        return [_clean_json(item, depth + 1) for item in value]
    return {clean(name): _clean_json(item, depth + 1) for name, item in value.items()}


def clean_step(step: Step) -> Step:
    return replace(
        step,
        key=clean_key(step.key),
        text=clean(step.text),
        subagent=clean(step.subagent),
        tool=clean(step.tool),
        arguments=_clean_json(step.arguments),
        command=clean(step.command),
        paths=tuple(map(clean, step.paths)),
        answers=clean_key(step.answers),
    )
