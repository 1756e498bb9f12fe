"""JSON through CPython's accelerator: importing `json`, and so `re`, would outlast the hook's work."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Decoding:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def load_json(text: str) -> Any:
    text = text.lstrip("\ufeff \t\r\n")
    try:
        import _json

        settings: Any = _Decoding()
        return _json.make_scanner(settings)(text, 0)[0]
    except Exception:  # another interpreter, or bad text, for which `json` has the message
        import json

        return json.loads(text)


def dump_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dump_json(key)}: {dump_json(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return str(int(value))
    try:
        from _json import encode_basestring_ascii
    except ImportError:
        import json

        return json.dumps(value)
    return encode_basestring_ascii(value)
