"""An agent and a reviewer over HTTP. `http.client` adds the least time of its own to what is measured."""

import html
import json
import re
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from typing import Any
from urllib.parse import urlencode

from benchmarks.speed.versions import Version

HOST = "127.0.0.1"
QUEUE_PAGE = "/p/default/queue"
START_SECONDS = 300


class UnexpectedReply(Exception):
    pass


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPMessage
    text: str
    milliseconds: float


class Caller:
    def __init__(self, port: int, headers: Mapping[str, str]) -> None:
        self._connection, self._headers = HTTPConnection(HOST, port, timeout=60), headers

    def ask(self, path: str, expected: Sequence[int], body: str | None = None, **headers: str) -> Reply:
        method = "GET" if body is None else "POST"
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        began = time.perf_counter()
        self._connection.request(method, path, body and body.encode(), {**self._headers, **named})
        response = self._connection.getresponse()
        content = response.read()
        milliseconds = 1000 * (time.perf_counter() - began)
        if response.status not in expected:
            raise UnexpectedReply(f"{method} {path} gave {response.status}: {content[:200]!r}")
        return Reply(response.status, response.headers, content.decode(errors="replace"), milliseconds)

    def close(self) -> None:
        self._connection.close()


class Agent(Caller):
    def __init__(self, port: int, token: str) -> None:
        super().__init__(port, {"Authorization": f"Bearer {token}"})
        self._held = ""

    def recall(self, task: str, session: str) -> Reply:
        return self._post("/recall", 200, {"task": task, "session": session})

    def observe(self, text: str, session: str) -> Reply:
        return self._post("/observations", 201, {"text": text, "session": session})

    def pull(self, skill: str) -> Reply:
        """200 the first time, and 304 from then on."""
        path = f"/api/v1/skills/{skill}/revisions/1/archive"
        reply = self.ask(path, [304], If_None_Match=self._held) if self._held else self.ask(path, [200])
        self._held = reply.headers["ETag"]
        return reply

    def _post(self, path: str, expected: int, body: Any) -> Reply:
        return self.ask(f"/api/v1{path}", [expected], json.dumps(body), Content_Type="application/json")


class Reviewer(Caller):
    """Posts the queue page's own form, as htmx does."""

    def __init__(self, port: int, session: str) -> None:
        csrf = secrets.token_hex(16)
        super().__init__(
            port, {"Cookie": f"memgate_session={session}; memgate_csrf={csrf}", "X-CSRFToken": csrf}
        )
        self._page = ""

    def decide(self, action: str, *, may_lose_a_race: bool = False) -> Reply | None:
        """Decides the open item, and takes the next from the reply. None if the queue is empty."""
        if not (form := self._form()):
            self.reload()
            if not (form := self._form()):
                return None
        path, fields = form
        body = urlencode({**fields, "do": action, "override": "Benchmark data."})
        expected = [200, 409] if may_lose_a_race else [200]
        reply = self.ask(
            path, expected, body, HX_Request="true", Content_Type="application/x-www-form-urlencoded"
        )
        self._page = reply.text
        return reply

    def reload(self) -> None:
        self._page = self.ask(QUEUE_PAGE, [200]).text

    def _form(self) -> tuple[str, dict[str, str]] | None:
        form = re.search(r'<form[^>]*\bid="decision".*?</form>', self._page, re.DOTALL)
        if not form:
            return None
        fields = dict(re.findall(r'name="(digest|next)" value="(\w*)"', form[0]))
        return html.unescape(re.findall(r'action="([^"]+)"', form[0])[0]), fields


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def serving(
    version: Version, arguments: Sequence[str], port: int, environment: Mapping[str, str], ready: str
) -> Iterator[int]:
    """Runs a server until the block ends, once the path `ready` answers. Yields its process id."""
    command = version.command(*arguments, port)
    with subprocess.Popen(command, cwd=version.source, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(port, ready):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"`{' '.join(command)}` did not start.")
                time.sleep(0.3)
            yield process.pid
        finally:
            process.terminate()


def _answers(port: int, path: str) -> bool:
    with suppress(OSError, UnexpectedReply), closing(Caller(port, {})) as caller:
        return bool(caller.ask(path, [200]))
    return False
