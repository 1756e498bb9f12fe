"""The supervisor's children: `web IP PORT PROCESSES` and `worker QUEUE THREADS`."""

import os
import signal
import socket
import sys
import threading
import time
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from memgate.errors import MemgateError
from memgate.runtime.address import tls_files
from memgate.runtime.database import running_database
from memgate.runtime.startup import setup_django
from memgate.runtime.supervisor import GRACE_SECONDS


def web(ip: str, port: str, processes: str) -> None:
    from granian.constants import Interfaces, SSLProtocols
    from granian.log import LogLevels
    from granian.server import Server

    certificate, key = tls_files() or (None, None)
    server = Server(
        "memgate.asgi",
        address=ip,
        port=int(port),
        interface=Interfaces.ASGI,
        workers=int(processes),
        workers_kill_timeout=GRACE_SECONDS - 3,
        websockets=False,
        log_level=LogLevels.error,
        ssl_cert=certificate,
        ssl_key=key,
        ssl_protocol_min=SSLProtocols.tls12,
    )
    # granian's own loader would put the working folder on sys.path.
    server.serve(target_loader=_load_application)


def _load_application(module: str) -> Any:
    return import_module(module).application


def worker(queue: str, threads: str) -> None:
    from celery.exceptions import SecurityWarning

    setup_django()
    app = import_module("memgate.celery").app
    import_module("memgate.core.jobs").start_clock()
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


def main(name: str, *arguments: str) -> None:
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
        sys.exit(f"Error: {error.message}")


if __name__ == "__main__":
    main(*sys.argv[1:])
