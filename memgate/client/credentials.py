"""Which server a client talks to, and with which token."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from memgate import __version__
from memgate.client.connection import Connection, find_connection
from memgate.errors import Forbidden, Invalid, Unauthenticated
from memgate.home import has_server, home
from memgate.protocol.skill_paths import THROWAWAY

DEFAULT_URL = "http://127.0.0.1:8470"


@dataclass(frozen=True)
class Credentials:
    url: str
    token: str = field(repr=False)
    project: str = ""  # if set, the server refuses a token of any other

    def __post_init__(self) -> None:
        if not (self.token.isascii() and self.token.isprintable()):
            raise Invalid("MEMGATE_TOKEN holds characters that no token has. Copy it again.")

    @property
    def headers(self) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": f"memgate/{__version__}"}
        return headers | ({"Memgate-Project": self.project} if self.project else {})

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("127.0.0.1", "localhost", "::1")


def find_credentials(url: str | None = None, token: str | None = None) -> Credentials:
    """Arguments come first, then the environment, then `connect`'s record, then this machine's server."""
    if THROWAWAY in str(Path.cwd()) and not (token or os.environ.get("MEMGATE_TOKEN")):
        raise Forbidden("This is a run of a skill's trial, in which memgate gives nothing and keeps nothing.")
    connection = None if url and token else find_connection(Path.cwd())
    named = (url or os.environ.get("MEMGATE_URL") or "").strip().rstrip("/")
    if named and not named.startswith(("http://", "https://")):
        raise Invalid(f"MEMGATE_URL must start with http:// or https://, and is {named!r}.")
    token = (token or os.environ.get("MEMGATE_TOKEN") or "").strip()
    if connection and (not named or same_server(named, connection.url)):
        return credentials_for(connection, token)
    url = named or local_url()
    if not (token := token or local_token(url)):
        remedy = "Run `memgate serve` here" if has_server() else "Run `memgate connect` in a repository"
        raise Unauthenticated(f"There is no token for {url}. {remedy}, or set MEMGATE_TOKEN.")
    return Credentials(url, token)


def credentials_for(connection: Connection, token: str = "") -> Credentials:
    """Anyone who can commit can change the record, so a token goes only to a server that its user chose."""
    url, enrolment = connection.url, connection.enrolment()
    named = os.environ.get("MEMGATE_URL", "").strip().rstrip("/")
    if token and not (enrolment or same_server(url, named) or local_token(url)):
        raise Unauthenticated(
            f"This repository names the server {url}. Set MEMGATE_URL to use a token there."
        )
    of_environment = os.environ.get("MEMGATE_TOKEN", "").strip() if same_server(url, named) else ""
    token = token or (enrolment.token if enrolment else of_environment or local_token(url))
    if not token:
        client = next(iter(connection.clients), "CLIENT")
        raise Unauthenticated(f"You have not joined '{connection.project}'. Run `memgate connect {client}`.")
    return Credentials(url, token, connection.project)


def same_server(one: str, other: str) -> bool:
    return one.replace("//localhost", "//127.0.0.1") == other.replace("//localhost", "//127.0.0.1")


def local_token(url: str) -> str:
    """It goes only to the server that issued it."""
    local = _local_server()
    return local.get("token") or "" if same_server(url, local.get("url") or "") else ""


def local_url() -> str:
    """The client alone assumes no server, and knows only of one that this user has started here."""
    if url := _local_server().get("url") or (DEFAULT_URL if has_server() else ""):
        return url
    raise Unauthenticated(
        "No memgate server is set here. In your repository, run the `memgate connect` command "
        "from the server's Agents page, or set MEMGATE_URL and MEMGATE_TOKEN."
    )


def _local_server() -> dict[str, str]:
    try:
        return dict(json.loads((home() / "local.json").read_text()))
    except (OSError, ValueError):
        return {}
