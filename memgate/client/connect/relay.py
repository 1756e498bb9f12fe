"""MCP over stdio: passes each call to the server's `/mcp`, and stays usable while that is down."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from memgate.checks.portable.state import CheckoutState
from memgate.client.connect import stdio
from memgate.client.connect.spool import SPOOLED, Spool
from memgate.client.connect.upstream import Upstream
from memgate.client.connection import find_connection
from memgate.errors import MemgateError


def serve(folder: Path, client: str | None) -> None:
    upstream = Upstream(find_connection(folder), client)
    if upstream.connection and client:
        with suppress(OSError):
            CheckoutState(str(upstream.connection.root)).record_firing(client, "mcp")
    stdio.serve(
        {
            "tools/list": lambda _: upstream.ask("tools/list", {}),
            "tools/call": partial(_call_tool, upstream),
            "prompts/list": lambda _: upstream.ask("prompts/list", {}),
            "prompts/get": lambda params: upstream.ask("prompts/get", _named(params)),
        }
    )


def _named(params: dict[str, Any]) -> dict[str, Any]:
    name, arguments = params.get("name"), params.get("arguments") or {}
    if not (isinstance(name, str) and isinstance(arguments, dict)):
        raise stdio.Refusal(stdio.INVALID_PARAMS, "Give a `name`, and any `arguments` as an object.")
    return {"name": name, "arguments": arguments}


def _call_tool(upstream: Upstream, params: dict[str, Any]) -> Any:
    call = _named(params)
    try:
        return upstream.ask("tools/call", call)
    except MemgateError as error:
        if error.retryable and call["name"] == "observe" and upstream.connection:
            Spool(upstream.connection).add_observation(_as_observation(call["arguments"]))
            return _text(SPOOLED, is_error=False)
        return _text(error.message + " Carry on without it." * error.retryable, is_error=True)


def _text(text: str, *, is_error: bool) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def _as_observation(arguments: dict[str, Any]) -> dict[str, Any]:
    """The tool's arguments, as `POST /observations` takes them."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if given.pop("private", False):
        given["visibility"] = "private"
    return given
