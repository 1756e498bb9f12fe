"""Progress for the operator. It goes to stderr, so that a command's result stands alone on stdout."""

import logging
import sys
from contextlib import suppress

from memgate.monitoring import logs


def say(message: str, level: int = logging.INFO) -> None:
    if logs.is_json():
        record = logging.LogRecord("memgate.server", level, __file__, 0, message, None, None)
        message = logs.JsonFormatter().format(record)
    with suppress(OSError):  # a closed terminal must not stop the clean-up that reports to it
        print(f"{message}\n", end="", file=sys.stderr, flush=True)  # one write, as others share stderr
