"""Which server a client talks to, and with which token."""

import json
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from memgate.errors import Invalid, Unauthenticated
from memgate.home import home

DEFAULT_URL = "http://127.0.0.1:8470"


@dataclass(frozen=True)
class Credentials:
    url: str
    token: str = field(repr=False)

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("127.0.0.1", "localhost", "::1")


def find_credentials(url: str | None = None, token: str | None = None) -> Credentials:
    """Arguments come first, then the environment, then the server that runs on this machine."""
    local = _local_server()
    url = (url or os.environ.get("MEMGATE_URL") or local_url()).strip().rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise Invalid(f"MEMGATE_URL must start with http:// or https://, and is {url!r}.")
    token = (token or os.environ.get("MEMGATE_TOKEN") or "").strip()
    # The local token goes only to the server that issued it.
    if not token and url.replace("//localhost", "//127.0.0.1") == local.get("url"):
        token = local.get("token") or ""
    if not token:
        raise Unauthenticated(f"There is no token for {url}. Run `memgate serve` here, or set MEMGATE_TOKEN.")
    if not (token.isascii() and token.isprintable()):
        raise Invalid("MEMGATE_TOKEN holds characters that no token has. Copy it again.")
    return Credentials(url, token)


def local_url() -> str:
    return _local_server().get("url") or DEFAULT_URL


def _local_server() -> dict[str, str]:
    try:
        return dict(json.loads((home() / "local.json").read_text()))
    except (OSError, ValueError):
        return {}
