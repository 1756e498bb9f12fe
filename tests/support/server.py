"""A real `memgate serve` on a temporary home and a free port.

with Server(tmp_path) as server:            # or Server(tmp_path, "demo")
    sign_in_by_link(page, server.sign_in_link)
    server.api().post("/observations", json={...})
    server.api(server.add_token("ada", "reviewer")).post(...)
    server.run("recall", "install the dependencies", cwd=repository).stdout
"""

import atexit
import functools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from memgate.home import cache

MEMGATE = (sys.executable, "-P", "-m", "memgate")
PATIENCE = 240
PLAIN_HTTP = {"trust_env": False, "verify": False}  # no proxy, and no certificates to read


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=PATIENCE):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.1)
    return value


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@functools.cache
def _migrated_database():
    home = tempfile.mkdtemp(prefix="memgate-migrated-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    script = "from memgate.runtime.startup import installation\nwith installation(): pass"
    env = Server(home).env | {"MEMGATE_HOME": home}
    subprocess.run([sys.executable, "-P", "-c", script], env=env, check=True)
    return Path(home, "postgres")


class Server:
    """`folder` gets the installation's home, a user's HOME and the log. `popen` goes to every process."""

    def __init__(self, folder, command="serve", *options, env=None, program=MEMGATE, **popen):
        self.folder = Path(folder)
        self.home = self.folder / "memgate-home"
        self.log = self.folder / "serve.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = command
        self.options = list(map(str, options))
        self.program = program
        self.process = None
        self._clients = []
        user_home = self.folder / "user-home"
        user_home.mkdir(parents=True, exist_ok=True)
        self._popen = {"cwd": user_home, "stdin": subprocess.DEVNULL} | popen
        private = ("MEMGATE_", "DJANGO_", "CELERY_", "DATABASE_URL", "XDG_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(private)}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or every process compiles every library again
        self.env |= {"HOME": str(user_home), "MEMGATE_HOME": str(self.home), "MEMGATE_CACHE": str(cache())}
        self.env |= {"OMP_NUM_THREADS": "1", "MEMGATE_WEB_PROCESSES": "1"} | (env or {})

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def launch(self):
        """Start the process without waiting for it."""
        port = [] if self.command == "worker" else ["--port", str(self.port)]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.program, self.command, *port, *self.options],
                env=self.env,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **self._popen,
            )
        return self

    def migrated(self):
        """Copies an empty database in, which saves time where a first start is not what is tested."""
        self.home.mkdir(mode=0o700)
        shutil.copytree(_migrated_database(), self.home / "postgres")
        return self

    def start(self):
        return self.launch().wait_until_started()

    def wait_until_started(self):
        ready = {"web": "Listening at", "worker": "Taking jobs"}.get(self.command, "is running at")
        try:
            eventually(lambda: ready in self.output or self.process.poll() is not None)
            assert self.process.poll() is None
        except BaseException as error:
            self.stop()
            error.add_note(f"memgate {self.command} did not start:\n{self.output}")
            raise
        return self

    def stop(self, how=signal.SIGTERM):
        """Return the exit status."""
        while self._clients:
            self._clients.pop().close()
        if not self.process:
            return None
        started = self.descendants()
        self.process.send_signal(how)
        try:
            return self.process.wait(90)
        except subprocess.TimeoutExpired:
            self.process.kill()
            for process in started:
                with suppress(psutil.Error):
                    process.kill()
            raise

    def descendants(self):
        if self.process.poll() is not None:
            return []
        return psutil.Process(self.process.pid).children(recursive=True)

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    @property
    def sign_in_link(self):
        return re.search(r"^  (https?://\S+)$", self.output, re.MULTILINE)[1]

    @property
    def agent_token(self):
        return json.loads((self.home / "local.json").read_text())["token"]

    def status(self, path="/readyz"):
        """The HTTP status, or None if nothing is listening."""
        try:
            return httpx.get(self.url + path, timeout=60, **PLAIN_HTTP).status_code
        except httpx.TransportError:
            return None

    def api(self, token=None):
        """A client for `/api/v1`, as the first project's agent unless a token is given."""
        headers = {"Authorization": f"Bearer {token or self.agent_token}"}
        client = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, **PLAIN_HTTP)
        self._clients.append(client)
        return client

    def add_token(self, name, role, project="default"):
        return self.run("token", "add", name, "--project", project, "--role", role).stdout.strip()

    def run(self, *arguments, cwd=None, env=None, check=True, input=None):
        """Run another memgate command on this installation."""
        options = self._popen | ({"cwd": cwd} if cwd else {})
        if input is not None:
            del options["stdin"]
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **options,
        )
        assert not check or done.returncode == 0, f"memgate {arguments} failed:\n{done.stdout}{done.stderr}"
        return done
