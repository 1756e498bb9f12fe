"""What `serve`, `demo`, `web` and `worker` run, in order."""

import json
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from memgate.errors import Unavailable
from memgate.home import home, write_private
from memgate.monitoring import logs
from memgate.runtime.address import Address, ask, free_address
from memgate.runtime.claim import claimed_home, record
from memgate.runtime.console import say
from memgate.runtime.database import is_embedded
from memgate.runtime.startup import disconnect, installation
from memgate.server.supervisor import Child, Supervisor, part, until_interrupted

QUEUE_THREADS = {"default": 4, "long": 4}
"""Each queue has its own process, so a long job never holds up a short one."""
PATIENCE_SECONDS = 30
FULL_TEXT_ONLY = "Running without the embedding model: recall and matching use full text only."


def usual_web_processes() -> int:
    """One Python process cannot use a second core. Someone else's database may have no sessions to spare."""
    return min(2, os.cpu_count() or 1) if is_embedded() else 1


def serve(host: str, port: int, processes: int, *, demo: bool) -> None:
    with until_interrupted(), claimed_home():
        address = free_address(host, port)
        address.export()
        record(address.local_url, [])
        say(f"Starting memgate, with its data in {home()}")
        with installation():
            from memgate.core.bootstrap import first_run

            first = first_run()
            _remember_for_clients(address, first.agent_token)
            has_model = _fetch_model()
            note_children = partial(record, address.local_url)
            with (
                _web(address, processes) as web_servers,
                Supervisor([*web_servers, *_workers(QUEUE_THREADS)], on_change=note_children) as supervisor,
            ):
                degraded = _await_readiness(address, supervisor)
                if has_model and "embedder" in degraded:
                    say(f"{degraded['embedder'] or 'MEMGATE_EMBEDDER is none.'}\n{FULL_TEXT_ONLY}")
                path = first.sign_in_path
                if demo:
                    from review.demo import load

                    say("Loading the sample project")
                    path = load()
                disconnect()
                _welcome(address, path)
                supervisor.run_forever()


def web(host: str, port: int, processes: int) -> None:
    with until_interrupted():
        address = free_address(host, port)
        address.export()
        with installation():
            disconnect()
            _fetch_model()
            with _web(address, processes) as web_servers, Supervisor(web_servers) as supervisor:
                while ask(f"{address.local_url}/healthz", seconds=2) is None:
                    supervisor.pause(0.1)
                say(f"Listening at {address.local_url}")
                supervisor.run_forever()


def work(queues: Iterable[str], threads: int | None) -> None:
    chosen = {queue: threads or QUEUE_THREADS[queue] for queue in queues}
    with until_interrupted(), installation():
        disconnect()
        _fetch_model()
        with Supervisor(_workers(chosen)) as supervisor:
            say(f"Taking jobs from: {', '.join(chosen)}")
            supervisor.pause(PATIENCE_SECONDS)
            supervisor.run_forever()


@contextmanager
def _web(address: Address, processes: int) -> Iterator[list[Child]]:
    with address.listen() as listener, ExitStack() as stack:
        if os.environ.get("MEMGATE_METRICS_TOKEN"):
            counts = stack.enter_context(tempfile.TemporaryDirectory(prefix="memgate-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
        descriptor = listener.fileno()
        yield [part("web server", "web", str(descriptor), descriptors=[descriptor]) for _ in range(processes)]


def _workers(threads: dict[str, int]) -> list[Child]:
    return [part(f"worker for {queue} jobs", "worker", queue, str(count)) for queue, count in threads.items()]


def _fetch_model() -> bool:
    from memgate.text import embed

    try:
        embed.download(progress=True)
    except Unavailable as error:
        say(f"{error.message}\n{FULL_TEXT_ONLY}")
        return False
    return True


def _remember_for_clients(address: Address, token: str | None) -> None:
    """Only a token's hash is stored, so this file holds the one copy of the local agent's."""
    path = home() / "local.json"
    if not token:
        try:
            token = json.loads(path.read_bytes())["token"]
        except (OSError, ValueError, KeyError, TypeError):
            token = None
    if not token:
        say(f"{path} has no agent token. Make one with `memgate token add`, and set MEMGATE_TOKEN.")
    url = address.public_url if address.tls else address.local_url
    write_private(path, json.dumps({"url": url, "token": token}) + "\n")


def _await_readiness(address: Address, supervisor: Supervisor) -> dict[str, str | None]:
    """Wait until the server is ready, and return what it is doing without, and why."""
    report_at = time.monotonic() + PATIENCE_SECONDS
    while (answer := ask(f"{address.local_url}/readyz")) is None or answer.status_code != 200:
        if time.monotonic() > report_at:
            state = "the web server is starting" if answer is None else answer.text.strip()[:300]
            say(f"Not ready yet: {state}")
            report_at += PATIENCE_SECONDS
        supervisor.pause(0.15)
    return dict(answer.json().get("degraded", {}))


def _welcome(address: Address, sign_in_path: str) -> None:
    if logs.is_json():  # this goes to a log collector, which is no place for a link that signs in
        say(f"memgate is running at {address.public_url}. `memgate user link NAME` prints a sign-in link.")
        return
    print(
        f"\nmemgate is running at {address.public_url}\n\n"
        f"Sign in with this link, which works once:\n\n  {address.public_url}{sign_in_path}\n\n"
        f"Press Ctrl-C to stop (process {os.getpid()}).",
        flush=True,
    )
