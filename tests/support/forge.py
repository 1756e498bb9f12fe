"""A mock of GitHub and GitLab on loopback, for the real `gh` and `glab`.

The mock is their proxy, so nothing that they send goes anywhere else. Add routes with `on` and `lists`.
"""

import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.tools import tool

GITHUB, GITLAB = "github.localhost", "gitlab.localhost"  # gh speaks plain HTTP to this name alone
TOKEN = "made-up-token"


@dataclass
class Request:
    method: str
    path: str  # without the leading slash or GitLab's api/v4, and still percent-encoded
    query: dict
    body: object


@dataclass
class Response:
    body: object = None  # JSON, or bytes as they are
    status: int = 200
    headers: dict = field(default_factory=dict)


class MockForge:
    page_size = 100

    def __init__(self):
        self.requests = []
        self._routes = []
        self.on("GET", "", lambda request: {})
        self.on("GET", "user", lambda request: {"id": 1, "login": "sample", "username": "sample"})
        self.graphql("viewer", lambda variables: {"viewer": {"login": "sample"}})  # for `gh auth status`

    def on(self, method, pattern, answer):
        """`answer(request, *groups)` gives JSON, a Response, or None to leave it to earlier routes."""
        self._routes.insert(0, (method, re.compile(pattern), answer))

    def graphql(self, word, answer):
        """`answer(variables)` gives the data of the queries that hold the word."""

        def reply(request):
            return {"data": answer(request.body.get("variables"))} if word in request.body["query"] else None

        self.on("POST", "graphql", reply)

    def lists(self, pattern, items):
        """Serves `items(request, *groups)` in pages."""

        def page(request, *groups):
            found, number = items(request, *groups), int(request.query.get("page", 1))
            size = min(int(request.query.get("per_page", 30)), self.page_size)
            following = f"http://{GITHUB}/{request.path}?{urlencode(request.query | {'page': number + 1})}"
            headers = {"Link": f'<{following}>; rel="next"'} if number * size < len(found) else {}
            return Response(found[(number - 1) * size : number * size], headers=headers)

        self.on("GET", pattern, page)

    def once(self, method, pattern, response, after=0):
        """Gives the response in place of one answer, when `after` requests have been answered as usual."""
        turns = iter([None] * after + [response])
        self.on(method, pattern, lambda request, *groups: next(turns, None))

    def answer(self, request):
        self.requests.append(request)
        for method, pattern, answer in self._routes:
            match = pattern.fullmatch(request.path) if method == request.method else None
            if match and (given := answer(request, *match.groups())) is not None:
                return given if isinstance(given, Response) else Response(given)
        return Response({"message": "Not Found"}, 404)


def rate_limit(reset=0):
    """GitHub's refusal when the hour's requests are spent."""
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)}
    return Response({"message": "API rate limit exceeded"}, 403, headers)


def clone_of(folder, host=GITHUB, path="acme/shop", bare=None):
    """Makes the folder a repository whose origin is on the mock. git itself uses `bare`, if that is given."""
    url = f"http://{host}/{path}.git"
    folder.mkdir(parents=True, exist_ok=True)
    commands = [["init", "--quiet", "--initial-branch=main"], ["remote", "add", "origin", url]]
    for command in commands + ([["config", f"url.{bare}.insteadOf", url]] if bare else []):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


@contextmanager
def serving(home, monkeypatch):
    """A MockForge, with this process's environment set so that `gh` and `glab` know nothing else."""
    programs = tool("forges/bin/gh").parent
    forge = MockForge()
    server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(forge))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    for name in list(os.environ):
        if re.match(
            r"GH_|GITHUB_|GL_|GLAB_|GITLAB_|OAUTH_TOKEN|CI_|XDG_CONFIG|XDG_STATE|\w+_PROXY$", name, re.I
        ):
            monkeypatch.delenv(name)
    proxy = f"http://127.0.0.1:{server.server_port}"
    environment = {
        "HOME": str(home),
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "HTTP_PROXY": proxy,
        "HTTPS_PROXY": proxy,
        "NO_PROXY": "127.0.0.1",
        "GH_HOST": GITHUB,
        "GH_TOKEN": TOKEN,
        "GH_TELEMETRY": "false",
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GLAB_SEND_TELEMETRY": "false",
        "GLAB_CHECK_UPDATE": "false",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    settings = home / ".config/glab-cli/config.yml"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(json.dumps({"hosts": {GITLAB: {"token": TOKEN, "api_protocol": "http"}}}))
    settings.chmod(0o600)
    try:
        yield forge
    finally:
        server.shutdown()
        server.server_close()


def _handler(forge):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers.get("Transfer-Encoding") == "chunked":
                while size := int(self.rfile.readline(), 16):
                    sent += self.rfile.read(size + 2)[:-2]
                self.rfile.readline()
            path = re.sub(r"^/(api/(v4/)?)?", "", url.path)
            request = Request(self.command, path, dict(parse_qsl(url.query)), json.loads(sent or "null"))
            signed = TOKEN in f"{self.headers['Authorization']} {self.headers['Private-Token']}"
            response = forge.answer(request) if signed else Response({"message": "Bad credentials"}, 401)
            body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            self.send_response(response.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(body), **response.headers}
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond  # noqa: N815

        def log_message(self, *arguments):
            pass

    return Handler
