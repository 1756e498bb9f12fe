"""Requests per token and minute. A machine's web processes share the counts in memory, so that a read costs
no write to the database. They take no lock between them, and may now and then count two requests as one."""

import mmap
import struct
import threading
import time
from functools import lru_cache

from memgate.core.access import Actor
from memgate.errors import RateLimited
from memgate.home import home

WINDOW_SECONDS = 60
TOKENS_KEPT = 512

_WINDOW = struct.Struct("dq")  # when it ends, and how many requests it has had
_lock = threading.Lock()


def spend(actor: Actor, requests: int = 1) -> None:
    if not actor.token:
        return
    allowed = actor.token.requests_per_minute
    with _lock:
        window = _window_of(actor.token.pk)
        (ends, used), now = _WINDOW.unpack_from(window), time.time()
        if not now < ends <= now + WINDOW_SECONDS:  # over, or the clock was set back
            ends, used = now + WINDOW_SECONDS, 0
        if used + requests > allowed:
            message = f"This token's limit is {allowed:,} requests a minute, batch items included."
            raise RateLimited(message, retry_after=int(ends - now) + 1)
        _WINDOW.pack_into(window, 0, ends, used + requests)


@lru_cache(TOKENS_KEPT)
def _window_of(token_id: str) -> mmap.mmap:
    folder = home() / "request-counts"
    try:
        folder.mkdir(exist_ok=True)
        with (folder / token_id).open("a+b", buffering=0) as file:
            file.write(bytes(max(_WINDOW.size - file.tell(), 0)))
            return mmap.mmap(file.fileno(), _WINDOW.size)
    except OSError:  # reads go on while the disk is full, and this process then counts alone
        return mmap.mmap(-1, _WINDOW.size)
