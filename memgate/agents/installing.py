"""Hands out the client that matches this server. It holds no project's data, so it needs no sign-in."""

import shlex

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

from memgate.errors import NotFound
from memgate.light import wheel


def wheel_address() -> str:
    return settings.PUBLIC_URL + reverse("client-wheel", args=[wheel.FILE_NAME])


def connect_command(client: str, project: str) -> str:
    return shlex.join(["memgate", "connect", client, "--url", settings.PUBLIC_URL, "--project", project])


def teammates_line(client: str, project: str) -> str:
    """By address, since anyone could take the name on an index. uv's folder may not be on PATH yet."""
    install = shlex.join(["uv", "tool", "install", wheel_address()])
    return f'{install} && "$(uv tool dir --bin)"/{connect_command(client, project)}'


@require_safe
def download(request: HttpRequest, name: str) -> HttpResponse:
    if name != wheel.FILE_NAME:
        raise NotFound(f"This server's client is at {wheel_address()}.")
    return HttpResponse(wheel.build(), content_type="application/zip", headers={"Cache-Control": "no-cache"})


@require_safe
def requirements(request: HttpRequest) -> HttpResponse:
    """An address that outlives upgrades. A wheel's own must name its version."""
    line = f"{wheel.PROJECT['name']} @ {wheel_address()}\n"
    return HttpResponse(line, content_type="text/plain; charset=utf-8", headers={"Cache-Control": "no-cache"})
