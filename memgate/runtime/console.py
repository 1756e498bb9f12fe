"""Progress for the operator. It goes to stderr, so that a command's result stands alone on stdout."""

import sys
from contextlib import suppress


def say(message: str) -> None:
    with suppress(OSError):  # a closed terminal must not stop the clean-up that reports to it
        print(message, file=sys.stderr, flush=True)
