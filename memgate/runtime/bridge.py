"""Runs a WSGI application for an ASGI server, with one change of thread each way for most requests.

a2wsgi's own bridge wakes the event loop and waits for it five times a request, which under load costs as much
as a recall's queries. Here a small body is read before a thread is taken, and a small reply is sent after
the thread is given back.
"""

import asyncio
import contextvars
import io
from collections.abc import Callable, Iterable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from a2wsgi.wsgi import Body, build_environ
from starlette.requests import ClientDisconnect, Request

Message = MutableMapping[str, Any]
Wsgi = Callable[[Any, Any], Iterable[bytes]]

SMALL_BYTES = 64 * 1024
SHED_EVERY = 8


class Bridge:
    def __init__(self, application: Wsgi, threads: int) -> None:
        self._application, self._threads = application, ThreadPoolExecutor(threads, "memgate-request")
        self._places, self._running, self._queued = threads, 0, 0

    def _sheds_caller(self) -> bool:
        """A caller stays with one process for as long as its connection lives. While requests queue here,
        some are asked to connect again, which a process with less to do is quicker to accept."""
        if self._running <= self._places:
            return False
        self._queued += 1
        return self._queued % SHED_EVERY == 0

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        loop = asyncio.get_running_loop()
        environ: Any = build_environ(scope, Body(loop, receive))
        length = environ.get("CONTENT_LENGTH", "")
        if length.isdecimal() and int(length) <= SMALL_BYTES and "HTTP_TRANSFER_ENCODING" not in environ:
            try:
                environ["wsgi.input"] = io.BytesIO(await Request(scope, receive).body())
            except ClientDisconnect:
                return

        async def send_all(messages: list[Message]) -> None:
            for message in messages:
                await send(message)

        def send_from_thread(messages: list[Message]) -> None:
            asyncio.run_coroutine_threadsafe(send_all(messages), loop).result()

        run = contextvars.copy_context().run
        self._running += 1
        try:
            messages = await loop.run_in_executor(self._threads, run, self._run, environ, send_from_thread)
            if "headers" in messages[0] and self._sheds_caller():
                messages[0]["headers"].append((b"connection", b"close"))
        finally:
            self._running -= 1
        await send_all(messages)

    def _run(self, environ: Any, send_early: Callable[[list[Message]], None]) -> list[Message]:
        """Gives what is still to be sent. A long reply goes in parts, at the pace of its reader."""
        unsent: list[Message] = []
        held = bytearray()

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            pairs = [
                (name.lower().encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers
            ]
            unsent.append({"type": "http.response.start", "status": int(status[:3]), "headers": pairs})

        reply: Any = self._application(environ, start_response)
        try:
            for chunk in reply:
                held += chunk
                if len(held) > SMALL_BYTES:
                    send_early(
                        [*unsent, {"type": "http.response.body", "body": bytes(held), "more_body": True}]
                    )
                    unsent.clear()
                    held.clear()
        finally:
            reply.close()
        return [*unsent, {"type": "http.response.body", "body": bytes(held)}]
