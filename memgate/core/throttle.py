"""Requests per token and minute, counted in each web process so that a read costs no write."""

import threading
import time

from memgate.core.access import Actor
from memgate.errors import RateLimited

WINDOW_SECONDS = 60

_lock = threading.Lock()
_windows: dict[str, tuple[float, int]] = {}


def spend(actor: Actor, requests: int = 1) -> None:
    if not actor.token:
        return
    now, allowed = time.monotonic(), actor.token.requests_per_minute
    with _lock:
        ends, used = _windows.get(actor.token.pk, (now, 0))
        if ends <= now:
            ends, used = now + WINDOW_SECONDS, 0
        if used + requests > allowed:
            message = f"This token's limit is {allowed:,} requests a minute, batch items included."
            raise RateLimited(message, retry_after=int(ends - now) + 1)
        _windows[actor.token.pk] = (ends, used + requests)
