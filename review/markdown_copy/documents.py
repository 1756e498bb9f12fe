"""One memory, skill or rule as a Markdown file with front matter, and back."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from memgate import limits
from memgate.errors import Invalid, TooLarge
from memgate.text.decode import decode
from skills.format.draft import UNSTORABLE

Fields = dict[str, Any]

# What may be edited, with the value that an absent field has. The body is the last of each.
MEMORY: Fields = {
    "kind": "lesson",
    "scope": "repository",
    "paths": [],
    "tags": [],
    "tier": "normal",
    "lifetime": "long_term",
    "text": "",
}
SKILL: Fields = {
    "description": "",
    "use_when": "",
    "not_when": "",
    "paths": [],
    "should": [],
    "should_not": [],
    "license": "",
    "compatibility": "",
    "allowed_tools": "",
    "metadata": {},
    "body": "",
}
RULE: Fields = {"stage": "", "memory": "", "check": {}, "violations": [], "allowed": [], "message": ""}

FRONT_MATTER_TOKENS = 20_000

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.S | re.M)
_BLANK_START = re.compile(r"\A\s*\n")
_OPENING = (
    yaml.BlockSequenceStartToken,
    yaml.BlockMappingStartToken,
    yaml.FlowSequenceStartToken,
    yaml.FlowMappingStartToken,
)
_CLOSING = (yaml.BlockEndToken, yaml.FlowSequenceEndToken, yaml.FlowMappingEndToken)
_SHAPES: dict[type, str] = {str: "text", list: "a list", dict: "a mapping"}


class _Loader(yaml.SafeLoader):
    """Reads `no`, `2030-01-31` and `1.10` as the text that they are."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


def write(identity: Fields, content: Mapping[str, Any], form: Fields) -> bytes:
    *names, body = form
    fields = identity | {name: _sorted(content[name]) for name in names if content.get(name)}
    front = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=2**30)
    text = content[body].strip("\n")
    return f"---\n{front}---\n\n{text}\n".encode()


def read(data: bytes, form: Fields, *, identity: str) -> tuple[str | None, int | None, Fields]:
    """The `identity` field, the revision that was exported, and every field of the form."""
    text = decode(data)
    if re.search(r"(?m)^<{7} ", text):
        raise Invalid("It holds a merge conflict. Settle that first.")
    found = _FRONT_MATTER.fullmatch(text)
    if not found and text.lstrip().startswith("---"):
        raise Invalid("Its front matter has no closing `---` line.")
    fields = _front_matter(found[1]) if found else {}
    name, revision = fields.pop(identity, None), str(fields.pop("revision", ""))
    if revision and not re.fullmatch(r"[0-9]{1,9}", revision):
        raise Invalid("`revision` is the number that was exported. Leave it as it was.")
    *names, body = form
    for key, value in fields.items():
        if key not in names:
            raise Invalid(f"`{key}` is not a field here. These are: {', '.join(names)}.")
        if value != "" and not isinstance(value, type(form[key])):
            raise Invalid(f"`{key}` must be {_SHAPES[type(form[key])]}.")
    fields[body] = _BLANK_START.sub("", found[2] if found else text).rstrip()
    return name, int(revision) if revision else None, form | {k: v for k, v in fields.items() if v}


def differences(edited: Fields, base: Mapping[str, Any], form: Fields) -> Fields:
    """Both sides go through the file format, so only what a person changed is a difference."""
    _, _, exported = read(write({"id": ""}, base, form), form, identity="id")
    return {name: value for name, value in edited.items() if _trimmed(value) != _trimmed(exported[name])}


def _trimmed(value: Any) -> Any:
    """Editors add and strip spaces at the ends of lines."""
    return [line.rstrip() for line in value.split("\n")] if isinstance(value, str) else value


def _front_matter(text: str) -> Fields:
    try:
        depth = 0
        for count, token in enumerate(yaml.scan(text)):
            depth += isinstance(token, _OPENING) - isinstance(token, _CLOSING)
            if depth > limits.JSON_DEPTH:
                raise TooLarge(f"Front matter may be nested at most {limits.JSON_DEPTH} deep.")
            if count > FRONT_MATTER_TOKENS:
                raise TooLarge(f"Front matter may hold at most {FRONT_MATTER_TOKENS:,} values and marks.")
            if isinstance(token, yaml.AliasToken | yaml.TagToken):
                raise Invalid("In front matter, put quotes around a value that starts with * or !.")
            if isinstance(token, yaml.ScalarToken) and UNSTORABLE.search(token.value):
                raise Invalid("Its front matter holds a NUL or a broken Unicode character.")
        fields = yaml.load(text, _Loader) or {}
        if isinstance(fields, dict) and "check" in fields:  # the one field with numbers and booleans in it
            fields["check"] = json.loads(json.dumps(yaml.safe_load(text)["check"], default=str))
    except (yaml.YAMLError, RecursionError, ValueError, TypeError) as error:
        raise Invalid(f"Its front matter is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(fields, dict):
        raise Invalid("Its front matter must be `field: value` lines.")
    return fields


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value, key=lambda key: (key != "kind", key))}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
