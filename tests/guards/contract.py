"""What outside programs rely on: the OpenAPI schema, MCP tools and commands. `make snapshot` records it."""

import asyncio
import json
from dataclasses import dataclass, field
from pathlib import Path

import click

SNAPSHOTS = Path(__file__).parent / "snapshots"
PROSE = ("title", "description", "summary", "tags")
CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
ANY_TYPE = {"array", "boolean", "integer", "null", "number", "object", "string"}


def current():
    from memgate.cli.main import cli
    from memgate.mcp import build_server
    from memgate.urls import api

    tools = asyncio.run(build_server().list_tools())
    openapi = json.loads(json.dumps(api.get_openapi_schema()))
    return {
        "openapi": _without_prose(openapi)
        | {"info": {name: openapi["info"][name] for name in ("title", "version")}},
        "tools": {tool.name: _without_prose(tool.input_schema) for tool in tools},
        "commands": dict(_commands(cli, "memgate")),
    }


def recorded():
    return {path.stem: json.loads(path.read_text()) for path in SNAPSHOTS.glob("*.json")}


def _without_prose(value):
    if isinstance(value, list):
        return [_without_prose(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: {name: _without_prose(each) for name, each in item.items()}
        if key == "properties"
        else _without_prose(item)
        for key, item in value.items()
        if key not in PROSE
    }


def _commands(command, name):
    """Each command's flags and arguments, as a schema."""
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _commands(command.get_command(context, child), f"{name} {child}")
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    named = {f"argument {number}": each for number, each in enumerate(arguments, 1)}
    options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    named |= {flag: each for each in options for flag in each.opts + each.secondary_opts}
    properties = {
        flag: {"type": "boolean" if getattr(each, "is_flag", False) else "string"}
        | ({"enum": list(each.type.choices)} if isinstance(each.type, click.Choice) else {})
        for flag, each in named.items()
    }
    required = [flag for flag, each in named.items() if each.required]
    yield name, {"type": "object", "properties": properties, "required": required}


@dataclass
class Shape:
    """One route, parameter or field, with the branches of a union taken together."""

    sent: bool  # by the client
    parent: str = ""
    required: bool = False
    types: set = field(default_factory=set)
    values: set = field(default_factory=set)
    rules: dict = field(default_factory=dict)


def shapes(contract):
    found = {}

    def add(place, schema, root, shape):
        shape = found.setdefault(place, shape)
        if "$ref" in schema:
            target = root
            for step in schema["$ref"].split("/")[1:]:
                target = target[step]
            schema = target | {key: value for key, value in schema.items() if key != "$ref"}
        kept = (*CEILINGS, *FLOORS, "pattern", "default")
        shape.rules |= {key: schema[key] for key in kept if key in schema}
        if schema.get("additionalProperties") is False:
            shape.rules["closed"] = True
        branches = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
        for branch in branches:
            add(place, branch, root, shape)
        if not branches:
            shape.types |= {schema["type"]} if "type" in schema else ANY_TYPE
        shape.values |= set(schema.get("enum", [schema["const"]] if "const" in schema else []))
        for name, child in schema.get("properties", {}).items():
            add(f"{place}.{name}", child, root, Shape(shape.sent, place, name in schema.get("required", [])))
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                add(f"{place}[]", schema[key], root, Shape(shape.sent, place))

    root = contract["openapi"]
    for path, operations in root["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            found[route] = Shape(True, rules={"default": operation["operationId"]})
            for each in operation["parameters"]:
                add(f"{route} {each['name']}", each["schema"], root, Shape(True, route, each["required"]))
            request = operation.get("requestBody", {})
            for media, content in request.get("content", {}).items():
                add(f"{route} {media} ", content["schema"], root, Shape(True, route, request["required"]))
            for status, response in operation["responses"].items():
                found[f"{route} {status}"] = Shape(False, route)
                for media, content in response.get("content", {}).items():
                    add(
                        f"{route} {status} {media} ",
                        content["schema"],
                        root,
                        Shape(False, f"{route} {status}"),
                    )
    for name, schema in (contract["tools"] | contract["commands"]).items():
        add(f"{name} ", schema, schema, Shape(True))
    return found


def breaking_changes(old, new):
    before, after = shapes(old), shapes(new)
    for place, shape in before.items():
        if place in after:
            yield from (f"{place}: {change}" for change in _changes(shape, after[place]))
        elif not shape.parent or shape.parent in after:
            yield f"{place}: removed"
    for place, shape in after.items():
        if place not in before and shape.parent in before and shape.sent and shape.required:
            yield f"{place}: newly required"


def _changes(old, new):
    if not (old.types <= new.types if old.sent else new.types <= old.types):
        yield "type changed"
    if new.values and old.values - new.values:
        yield "value removed"
    if not old.sent:
        yield from ["no longer always given"] * (old.required and not new.required)
        return
    if new.required and not old.required:
        yield "newly required"
    if old.rules.get("default") != new.rules.get("default") and "default" in old.rules:
        yield "default or operationId changed"
    tighter = [new.values and not old.values]
    tighter += [new.rules[key] < old.rules.get(key, float("inf")) for key in CEILINGS if key in new.rules]
    tighter += [new.rules[key] > old.rules.get(key, float("-inf")) for key in FLOORS if key in new.rules]
    tighter += [new.rules[key] != old.rules.get(key) for key in ("pattern", "closed") if key in new.rules]
    if any(tighter):
        yield "limit tightened"


def _one_a_line(value, depth):
    if not depth or not isinstance(value, dict) or not value:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    deeper = {"paths": 1, "components": 2, "info": 0}
    lines = (
        f"{json.dumps(key)}:{_one_a_line(value[key], deeper.get(key, depth - 1))}" for key in sorted(value)
    )
    return "{\n" + ",\n".join(lines) + "\n}"


if __name__ == "__main__":
    import shutil

    import django

    from tests.support.environment import HOME

    django.setup()
    contract, last = current(), recorded()
    for change in breaking_changes(last, contract) if last else []:
        print(f"Breaks clients: {change}")
    for name, part in contract.items():
        (SNAPSHOTS / f"{name}.json").write_text(_one_a_line(part, 1) + "\n")
    shutil.rmtree(HOME)
