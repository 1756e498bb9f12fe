"""MCP's messages on standard input and output. The SDK would add a web server to the client's install."""

import json
import os
import threading
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from memgate import __version__
from memgate.errors import MemgateError
from memgate.protocol.agents import INSTRUCTIONS

Handler = Callable[[dict[str, Any]], dict[str, Any]]

# The older versions are agreed once, by `initialize`. The newer are named in each request.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
ENVELOPE_VERSIONS = ("2026-07-28",)
CALLS_AT_ONCE = 20
NOT_JSON, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS, INTERNAL = -32700, -32600, -32601, -32602, -32603
UNSUPPORTED_VERSION = -32022

_META = "io.modelcontextprotocol/"
_SERVER = {"name": "memgate", "version": __version__}
_OFFER = {
    "capabilities": {"prompts": {"listChanged": False}, "tools": {"listChanged": False}},
    "instructions": INSTRUCTIONS,
}
_CACHEABLE = ("server/discover", "tools/list", "prompts/list")


class Refusal(Exception):
    def __init__(self, code: int, message: str, **more: Any) -> None:
        self.error = {"code": code, "message": message, **more}


def serve(handlers: Mapping[str, Handler]) -> None:
    """Until the input ends, and the calls that were under way with it."""
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Programs that a call starts must neither read the client's messages nor write among ours.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(BrokenPipeError), reader, writer, ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
        session = _Session(handlers, writer, pool)
        for line in filter(bytes.strip, reader):
            session.receive(line)


class _Session:
    def __init__(self, handlers: Mapping[str, Handler], writer: IO[bytes], pool: ThreadPoolExecutor) -> None:
        self._handlers: dict[str, Handler] = {
            "initialize": _initialize,
            "server/discover": lambda _: {**_OFFER, "supportedVersions": ENVELOPE_VERSIONS},
            "ping": lambda _: {},
            **handlers,
        }
        self._writer, self._pool = writer, pool
        self._writing = threading.Lock()
        self._awaited: set[str | int] = set()

    def receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self._send(None, error={"code": NOT_JSON, "message": "The line is not JSON."})
            return
        match message:
            case {"id": str() | int() as id, "method": str(method)}:
                self._awaited.add(id)
                self._pool.submit(self._reply, id, method, message.get("params") or {})
            case {"method": "notifications/cancelled", "params": {"requestId": str() | int() as id}}:
                self._awaited.discard(id)
            case {"method": str()} | {"result": _} | {"error": _}:
                pass
            case _:
                self._send(None, error={"code": INVALID_REQUEST, "message": "This is not a request."})

    def _reply(self, id: str | int, method: str, params: Any) -> None:
        if id not in self._awaited:
            return
        try:
            reply = {"result": self._result(method, params)}
        except Refusal as refusal:
            reply = {"error": refusal.error}
        except MemgateError as error:
            reply = {"error": {"code": INVALID_REQUEST, "message": error.message}}
        except Exception:
            traceback.print_exc()
            reply = {"error": {"code": INTERNAL, "message": "memgate failed. The cause is in its log."}}
        if id in self._awaited:
            self._awaited.discard(id)
            self._send(id, **reply)

    def _result(self, method: str, params: Any) -> dict[str, Any]:
        if method not in self._handlers:
            raise Refusal(NO_METHOD, "Method not found", data=method)
        if not (isinstance(params, dict) and isinstance(meta := params.get("_meta") or {}, dict)):
            raise Refusal(INVALID_PARAMS, "`params` and its `_meta` must be objects.")
        version = meta.get(f"{_META}protocolVersion")
        if version is None or method == "initialize":
            return self._handlers[method](params)
        if version not in ENVELOPE_VERSIONS:
            versions = {"supported": ENVELOPE_VERSIONS, "requested": version}
            raise Refusal(UNSUPPORTED_VERSION, "Unsupported protocol version", data=versions)
        return {
            **self._handlers[method](params),
            **({"cacheScope": "private", "ttlMs": 0} if method in _CACHEABLE else {}),
            "resultType": "complete",
            "_meta": {f"{_META}serverInfo": _SERVER},
        }

    def _send(self, id: str | int | None, **reply: Any) -> None:
        with self._writing:
            self._writer.write(json.dumps({"jsonrpc": "2.0", "id": id, **reply}).encode() + b"\n")
            self._writer.flush()


def _initialize(params: dict[str, Any]) -> dict[str, Any]:
    asked = params.get("protocolVersion")
    version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
    return {**_OFFER, "protocolVersion": version, "serverInfo": _SERVER}
