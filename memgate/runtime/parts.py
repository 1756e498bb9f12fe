"""The supervisor's children: `web SOCKET PROCESSES` and `worker QUEUE THREADS`."""

import logging
import os
import signal
import socket
import sys
import threading
import time
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from memgate.errors import MemgateError
from memgate.monitoring import logs
from memgate.runtime.address import BACKLOG, tls_files
from memgate.runtime.console import say
from memgate.runtime.database import running_database
from memgate.runtime.outages import watch_database
from memgate.runtime.startup import setup_django
from memgate.runtime.supervisor import GRACE_SECONDS


def web(descriptor: str, processes: str) -> None:
    from granian.constants import Interfaces, SSLProtocols
    from granian.log import LogLevels
    from granian.net import SocketHolder  # type: ignore[attr-defined]
    from granian.server import MPServer

    class Server(MPServer):
        _sfd: Any
        _shd: Any

        def _init_shared_socket(self) -> None:
            """Take the supervisor's socket. granian has no option for that, and would bind its own."""
            self._ssp, self._sfd = None, int(descriptor)
            self._shd = SocketHolder(self._sfd, False, BACKLOG)  # type: ignore[call-arg]
            self._sso = socket.socket(fileno=self._sfd)

    certificate, key = tls_files() or (None, None)
    server = Server(
        "memgate.asgi",
        interface=Interfaces.ASGI,
        workers=int(processes),
        workers_kill_timeout=GRACE_SECONDS - 3,
        websockets=False,
        log_level=LogLevels.error,
        log_dictconfig=logs.configuration(),
        ssl_cert=certificate,
        ssl_key=key,
        ssl_protocol_min=SSLProtocols.tls12,
    )
    # granian's own loader would put the working folder on sys.path.
    server.serve(target_loader=_load_application)


def _load_application(module: str) -> Any:
    try:
        application = import_module(module).application
    except MemgateError as error:
        _give_up(error)
    watch_database()
    return application


def worker(queue: str, threads: str) -> None:
    from celery.exceptions import SecurityWarning

    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every page and route
    setup_django()
    app = import_module("memgate.celery").app
    watch_database()
    import_module("memgate.core.jobs").start_clock(queue)
    # Celery's warning about root concerns pickled messages, and ours are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # It announces every shutdown on stdout. What matters is logged, on stderr.
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
    consumer = app.Worker(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        pool_cls="threads",
        concurrency=int(threads),
        loglevel="WARNING",
        quiet=True,
        redirect_stdouts=False,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    consumer.start()
    sys.exit(consumer.exitcode)


def _follow_supervisor() -> None:
    """Stop when stdin closes, which means that the supervisor has gone."""
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


def _give_up(error: MemgateError) -> NoReturn:
    say(f"Error: {error.message}", logging.ERROR)
    sys.exit(1)


def main(name: str, *arguments: str) -> None:
    logs.capture_uncaught()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_follow_supervisor, name="lifeline", daemon=True).start()
    try:
        # As a user of the database, the last part to outlive a killed supervisor also stops PostgreSQL.
        with running_database():
            if name == "web":
                web(*arguments)
            else:
                worker(*arguments)
    except MemgateError as error:
        _give_up(error)


if __name__ == "__main__":
    main(*sys.argv[1:])
