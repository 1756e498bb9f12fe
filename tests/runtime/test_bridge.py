import asyncio
import io
import threading

import pytest
from django.http import HttpResponse, StreamingHttpResponse

from memgate.runtime.bridge import SHED_EVERY, SMALL_BYTES, Bridge

SCOPE = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "http_version": "1.1"}


def exchange(respond, arriving, length):
    """What the server is told to send, when the request arrives as these messages."""
    sent, waiting = [], list(arriving)

    def application(environ, start_response):
        start_response("200 OK", [("X-Kind", "echo ")])
        return respond(environ["wsgi.input"].read(length))

    async def receive():
        return waiting.pop(0)

    async def send(message):
        sent.append(message)

    scope = SCOPE | {"headers": [(b"content-length", str(length).encode())]}
    asyncio.run(Bridge(application, 1)(scope, receive, send))
    return sent


def part(body, more=False):
    return {"type": "http.request", "body": body, "more_body": more}


@pytest.mark.parametrize("half", [b"ab", b"x" * SMALL_BYTES], ids=["small", "large"])
def test_a_body_that_arrives_in_parts_is_read_whole(db, half):
    start, *bodies = exchange(HttpResponse, [part(half, more=True), part(half)], 2 * len(half))

    assert (start["status"], start["headers"]) == (200, [(b"x-kind", b"echo")])
    assert b"".join(message["body"] for message in bodies) == half * 2
    assert not bodies[-1].get("more_body")


def test_a_long_reply_is_not_held_in_memory(db):
    rows = (b"r" * 1024 for _ in range(1000))

    _, *bodies = exchange(lambda _: StreamingHttpResponse(rows), [part(b"")], 0)

    sizes = [len(message["body"]) for message in bodies]
    assert sum(sizes) == 1000 * 1024
    assert max(sizes) <= SMALL_BYTES + 1024


@pytest.mark.parametrize(("threads", "closed"), [(1, 1), (2 * SHED_EVERY, 0)])
def test_some_callers_are_asked_to_connect_again_only_while_requests_queue(threads, closed):
    headers, all_arrived = [], threading.Event()

    def application(environ, start_response):
        all_arrived.wait()
        start_response("204 No Content", [])
        return io.BytesIO()

    async def send(message):
        headers.extend(message.get("headers", []))

    async def crowd():
        bridge = Bridge(application, threads)
        calls = [asyncio.create_task(bridge(SCOPE, None, send)) for _ in range(2 * SHED_EVERY)]
        await asyncio.sleep(0)
        all_arrived.set()
        await asyncio.gather(*calls)

    asyncio.run(crowd())

    assert headers == [(b"connection", b"close")] * closed


def test_a_request_that_is_cut_off_never_reaches_the_application():
    reached = []

    assert exchange(reached.append, [part(b"half", more=True), {"type": "http.disconnect"}], 8) == []
    assert reached == []
