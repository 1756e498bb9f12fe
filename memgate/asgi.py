"""The web application: `/mcp` and `/metrics` have their own servers, and everything else goes to Django."""

import tempfile
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any

from django.urls import get_resolver

from memgate import limits
from memgate.runtime.bridge import Bridge
from memgate.runtime.startup import setup_django

Scope = MutableMapping[str, Any]
Application = Callable[[Scope, Any, Any], Awaitable[None]]

THREADS = 8

setup_django()

# These import models, which needs Django to be set up.
from memgate import mcp
from memgate.core.middleware import body_limit
from memgate.monitoring import metrics, requests

_handler: Callable[[Any, Any], Iterable[bytes]] = requests.IdentifyingHandler()
# Import every view now, so that a broken one stops the start and the first request is not the slow one.
get_resolver().url_patterns  # noqa: B018


def _wsgi(environ: Any, start_response: Any) -> Iterable[bytes]:
    if "CONTENT_LENGTH" in environ or environ["REQUEST_METHOD"] in ("GET", "HEAD"):
        return _handler(environ, start_response)
    # Django takes a body of unstated length to be empty. Reading stops where its own limits will refuse it.
    most = body_limit(environ["PATH_INFO"], environ.get("CONTENT_TYPE", "")).most
    with tempfile.SpooledTemporaryFile(limits.MIB) as body:
        while body.tell() <= most and (chunk := environ["wsgi.input"].read(65536)):
            body.write(chunk)
        environ |= {"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body}
        body.seek(0)
        return _handler(environ, start_response)


# Django's WSGI handler on a thread pool is about three times as fast as its ASGI handler.
_django = Bridge(_wsgi, THREADS)
_mcp: Application = mcp.application()


async def _dispatch(scope: Scope, receive: Any, send: Any) -> None:
    if scope["type"] == "http":
        # WSGI cannot tell X_Forwarded_For from X-Forwarded-For, and a proxy strips only the second.
        scope["headers"] = [(name, value) for name, value in scope["headers"] if b"_" not in name]
    if scope["type"] == "lifespan" or scope["path"].rstrip("/") == "/mcp":
        requests.identify("/mcp")
        await _mcp(scope, receive, send)
        return
    if scope["path"] == "/metrics":
        requests.identify("/metrics")
        await metrics.application(scope, receive, send)
        return
    await _django(scope, receive, send)


application: Application = requests.monitored(_dispatch)
