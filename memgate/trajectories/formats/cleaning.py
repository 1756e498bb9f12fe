"""Makes decoded text fit to store and to read: no NUL, lone surrogate, terminal escape or inline image."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from memgate import limits
from memgate.trajectories.formats.values import IMAGE
from memgate.trajectories.steps import Step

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


def map_strings(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    """A copy of a JSON value with every string changed, and nothing in it that jsonb would refuse."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if not isinstance(value, dict | list):
        return value
    if depth >= limits.JSON_DEPTH:
        return f"[nested more than {limits.JSON_DEPTH} deep]"
    if isinstance(value, list):
        return [map_strings(item, change, depth + 1) for item in value]
    return {change(name): map_strings(item, change, depth + 1) for name, item in value.items()}


def clean_step(step: Step) -> Step:
    return replace(
        step,
        key=clean(step.key),
        text=clean(step.text),
        subagent=clean(step.subagent),
        tool=clean(step.tool),
        arguments=map_strings(step.arguments, clean),
        command=clean(step.command),
        paths=tuple(map(clean, step.paths)),
        answers=clean(step.answers),
    )
