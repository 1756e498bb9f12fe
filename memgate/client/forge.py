"""GitHub's and GitLab's APIs, through the user's own `gh` or `glab`. memgate never holds their token."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from memgate.checks.portable.git import git
from memgate.errors import Conflict, Forbidden, Invalid, NotFound, RateLimited, Unauthenticated, Unavailable

GITHUB, GITLAB = "gh", "glab"
ATTEMPTS = 5
CALL_SECONDS = 120
LONGEST_WAIT = 3660  # the limits are hourly
_PUBLIC = {"github.com": GITHUB, "gitlab.com": GITLAB}
_REMOTE = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://)?(?:[^/]*@)?(?P<host>\w[\w.-]+)(?(scheme)(?::\d+)?/|:/?)"
    r"(?P<path>[\w.-]+(?:/[\w.-]+)+)/*"
)
_QUIET = {
    "GH_TELEMETRY": "false",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_FORCE_TTY": "",
    "GLAB_SEND_TELEMETRY": "false",
    "GLAB_CHECK_UPDATE": "false",
    "NO_COLOR": "1",
    "CLICOLOR_FORCE": "0",
}
_ERRORS = {401: Unauthenticated, 403: Forbidden, 404: NotFound, 409: Conflict}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # by lower-case name
    body: Any

    @property
    def errors(self) -> list[Any]:
        errors = self.body.get("errors") if isinstance(self.body, dict) else None
        return errors if isinstance(errors, list) else []

    @property
    def message(self) -> str:
        said = [self.body, *self.errors] if isinstance(self.body, dict) else []
        parts = [one.get("message") or one.get("error") if isinstance(one, dict) else one for one in said]
        return " ".join(str(part) for part in parts if part) or f"status {self.status}"

    def pause(self, attempt: int) -> float | None:
        """How long to wait before asking again, or None if that would not help."""
        limits = {name.removeprefix("x-"): value for name, value in self.headers.items()}
        spent = limits.get("ratelimit-remaining") == "0"
        told = limits.get("retry-after", "")
        # GraphQL reports its limit with status 200.
        refused = self.status == 403 or bool(self.errors)
        if not (self.status == 429 or (refused and (spent or told or "rate limit" in self.message.lower()))):
            return None
        if told.isdigit():
            return int(told)
        if spent and limits.get("ratelimit-reset", "").isdigit():
            return max(int(limits["ratelimit-reset"]) - time.time(), 0) + 1
        return 60 << attempt


@dataclass
class Forge:
    program: str
    host: str
    path: str  # owner/name, or GitLab's group/subgroup/name
    remote: str
    wait: Callable[[float], None] = time.sleep

    @classmethod
    def around(cls, folder: Path, remote: str = "") -> "Forge":
        """The forge of the named remote, or else of `upstream`, `origin` or the only one."""
        settings = (git(folder, "config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines()
        urls = {
            key[len("remote.") : -len(".url")]: url for key, _, url in (s.partition(" ") for s in settings)
        }
        if not urls:
            raise Invalid("This folder is not a git repository with a remote on GitHub or GitLab.")
        remote = remote or next((name for name in ("upstream", "origin") if name in urls), next(iter(urls)))
        if remote not in urls:
            raise Invalid(f"There is no remote named {remote}. There is: {', '.join(urls)}.")
        rewritten = (git(folder, "remote", "get-url", "--", remote) or "").strip()  # by url.*.insteadOf
        address = _REMOTE.fullmatch(rewritten) or _REMOTE.fullmatch(urls[remote])
        if not address:
            raise Invalid(f"The remote {remote} is not on GitHub or GitLab.")
        host = address["host"].lower()
        if host not in _PUBLIC and "http" not in (address["scheme"] or ""):
            host = _behind_ssh_alias(host)
        return cls(_program_for(host), host, address["path"].removesuffix(".git"), remote)

    @property
    def base(self) -> str:
        """The repository's own endpoint."""
        return f"repos/{self.path}" if self.program == GITHUB else f"projects/{quote(self.path, safe='')}"

    def request(self, method: str, endpoint: str, body: object = None) -> Any:
        return self._reply(method, endpoint, body).body

    def pages(self, endpoint: str) -> Iterator[list[Any]]:
        """A list, page by page. Only the query of a `next` link is followed: the token stays on this host."""
        path = endpoint.partition("?")[0]
        while endpoint:
            reply = self._reply("GET", endpoint)
            if not isinstance(reply.body, list | None):
                raise Unavailable(f"{self.host} did not answer {path} with a list.")
            yield reply.body or []
            link = re.search(r'<([^>]*)>;\s*rel="next"', reply.headers.get("link", ""))
            endpoint = f"{path}?{urlsplit(link[1]).query}" if link else ""

    def _reply(self, method: str, endpoint: str, body: object = None) -> Reply:
        for attempt in range(ATTEMPTS):
            reply = self._call(method, endpoint, body)
            pause = reply.pause(attempt)
            if pause is None:
                break
            if attempt == ATTEMPTS - 1 or pause > LONGEST_WAIT:
                raise RateLimited(f"{self.host} keeps refusing for its rate limit. Run this again later.")
            self.wait(pause)
        if reply.status >= 400:
            error = _ERRORS.get(reply.status, Unavailable if reply.status >= 500 else Invalid)
            hint = f" Check `{self.program} auth status`." if reply.status in (401, 403, 404) else ""
            where = endpoint.partition("?")[0]
            raise error(f"{self.host} refused {method} {where}: {reply.message.rstrip('.')}.{hint}")
        return reply

    def _call(self, method: str, endpoint: str, body: object) -> Reply:
        command = [self.program, "api", "--hostname", self.host, "--include", "--method", method, endpoint]
        if body is not None:
            command += ["--header", "Content-Type: application/json", "--input", "-"]
        done = _run(command, "" if body is None else json.dumps(body))
        head, _, text = done.stdout.partition("\n\n")
        first, *lines = head.split("\n")
        status = re.match(r"HTTP/\S+ (\d{3})", first)
        if not status:
            raise Unavailable(f"{self.program} could not ask {self.host}: {done.stderr.strip()}")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        try:
            return Reply(int(status[1]), headers, json.loads(text) if text.strip() else None)
        except ValueError:
            if int(status[1]) < 400:
                raise Unavailable(f"The reply of {self.host} is cut short, or is not JSON.") from None
            return Reply(int(status[1]), headers, None)


def _program_for(host: str) -> str:
    if program := _PUBLIC.get(host):
        if not shutil.which(program):
            raise Unavailable(f"This needs {program}. Install it, and run `{program} auth login`.")
        return program
    # Either program would send a token from the environment to any host that it is given.
    for program in filter(shutil.which, (GITLAB, GITHUB) if "gitlab" in host else (GITHUB, GITLAB)):
        if _run([program, "auth", "status", "--hostname", host]).returncode == 0:
            return program
    raise Unauthenticated(
        f"Neither gh nor glab is signed in to {host}. "
        f"Run `gh auth login --hostname {host}` or `glab auth login --hostname {host}`."
    )


def _behind_ssh_alias(host: str) -> str:
    settings = _run(["ssh", "-G", host]).stdout if shutil.which("ssh") else ""
    named = re.search(r"^hostname (?:(?:alt)?ssh\.)?(\S+)", settings, re.MULTILINE)
    return named[1] if named and (named[1] in _PUBLIC or "." not in host) else host


def _run(command: list[str], given: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input=given,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | _QUIET,
            timeout=CALL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{command[0]} did not answer in {CALL_SECONDS} seconds.") from None
