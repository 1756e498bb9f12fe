"""The embedded PostgreSQL server of one home.

It has no port. Its socket is in its data folder, which only the owner and root can enter.
"""

import hashlib
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memgate.errors import Unavailable
from memgate.runtime import disk
from memgate.runtime.locks import is_held, locked

NAME = "memgate"
SOCKET = ".s.PGSQL.5432"
LONGEST_SOCKET_PATH = 100
START_SECONDS = 300
STOP_SECONDS = 30
LOG_BYTES = 8 * 1024 * 1024
SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "unix_socket_directories": ".",
    "max_connections": "200",
    "shared_buffers": "384MB",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
    # Statements and error details quote users' text, which erasure could not reach in a log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


@dataclass(frozen=True)
class Cluster:
    home: Path

    @property
    def data(self) -> Path:
        return self.home / "postgres"

    @property
    def log(self) -> Path:
        return self.home / "postgres.log"

    @property
    def _alive_lock(self) -> Path:
        """Inherited by every server process, so it is free only once the last of them has gone."""
        return self.home / "postgres-alive.lock"

    @property
    def socket_folder(self) -> Path:
        """The data folder, or a link to it where libpq could not use its path."""
        path = os.fsencode(self.data / SOCKET)
        if len(path) <= LONGEST_SOCKET_PATH and b"," not in path:
            return self.data
        return Path(f"/tmp/memgate-{os.geteuid()}") / hashlib.sha256(path).hexdigest()[:16]

    def url(self, database: str = NAME) -> str:
        return f"postgresql://{NAME}@{quote(str(self.socket_folder), safe='')}:5432/{database}"

    def is_alive(self) -> bool:
        return is_held(self._alive_lock)

    def answers(self) -> bool:
        from psycopg import pq

        return pq.PGconn.ping(f"{self.url('postgres')}?connect_timeout=5".encode()) == pq.Ping.OK

    def pid(self) -> int | None:
        import psutil

        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self.data / "postmaster.pid").read_bytes().partition(b"\n")[0]))
            if process.name() == "postgres" and process.status() != psutil.STATUS_ZOMBIE:
                return process.pid
        return None

    def start(self) -> None:
        """Return once the server answers, whether it was running, stopped, killed or never made."""
        self.link_socket()
        server = None
        deadline = time.monotonic() + START_SECONDS
        while not self.answers():
            if server and server.poll() is not None:
                if disk.home_is_full():
                    raise Unavailable(f"PostgreSQL cannot start: the disk that holds {self.home} is full.")
                raise Unavailable(
                    f"PostgreSQL did not start. {self.log} ends:\n{self._log_tail()}\n"
                    "If its files are damaged, restore a backup into an empty home."
                )
            if time.monotonic() > deadline:
                raise Unavailable(f"PostgreSQL does not answer. {self.log} ends:\n{self._log_tail()}")
            if not server and not self.is_alive():
                server = self._launch()
            time.sleep(0.05)
        self._create_database()

    def stop(self) -> None:
        for request in (signal.SIGINT, signal.SIGQUIT):
            if self.is_alive() and (pid := self.pid()):
                with suppress(ProcessLookupError):
                    os.kill(pid, request)
            deadline = time.monotonic() + STOP_SECONDS
            while self.is_alive() and time.monotonic() < deadline:
                time.sleep(0.02)
        if self.socket_folder != self.data:
            self.socket_folder.unlink(missing_ok=True)

    def link_socket(self) -> None:
        link = self.socket_folder
        if link == self.data:
            return
        link.parent.mkdir(mode=0o700, exist_ok=True)
        found = link.parent.lstat()
        if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
            raise Unavailable(
                f"{link.parent} is not private to you. Remove it, or set MEMGATE_HOME to a shorter path."
            )
        if not link.is_symlink():
            link.symlink_to(self.data)

    def _launch(self) -> subprocess.Popen[bytes]:
        from memgate.runtime.binaries import programs

        folder = programs()
        if not self.data.exists():
            self._initialise(folder)
        # No server process is left, but PostgreSQL would believe these if their number has been reused.
        for stale in ("postmaster.pid", f"{SOCKET}.lock"):
            (self.data / stale).unlink(missing_ok=True)
        if self.log.exists() and self.log.stat().st_size > LOG_BYTES:
            self.log.replace(self.log.with_suffix(".log.1"))
        options = [f"--{name}={value}" for name, value in SETTINGS.items()]
        with locked(self._alive_lock) as alive, self.log.open("ab") as log:
            server = _spawn(folder / "postgres", self.data, options, stdout=log, pass_fds=[alive])
        _reap_later(server)
        return server

    def _initialise(self, programs: Path) -> None:
        # Built aside, so that an interrupted first start leaves nothing that looks like a database.
        draft = self.home / "postgres.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if os.geteuid() == 0:
            account = _unprivileged_account()
            os.chown(draft, account.pw_uid, account.pw_gid)
        locale = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
        options = [f"--username={NAME}", "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8"]
        options += ["--locale-provider=builtin", "--builtin-locale=C.UTF-8", f"--locale={locale}"]
        with _spawn(programs / "initdb", draft, options, stdout=subprocess.PIPE) as initdb:
            try:
                output = initdb.communicate()[0].decode(errors="replace")
            except BaseException:
                os.killpg(initdb.pid, signal.SIGKILL)
                raise
        if initdb.returncode:
            raise Unavailable(f"Could not create the database in {self.home}:\n{output.strip()[-1000:]}")
        draft.rename(self.data)

    def _create_database(self) -> None:
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [NAME]).rowcount:
                connection.execute(f"CREATE DATABASE {NAME}")

    def _log_tail(self) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-5:]) if self.log.exists() else ""


def _spawn(program: Path, data: Path, options: list[str], **popen: Any) -> subprocess.Popen[bytes]:
    """Run one of PostgreSQL's programs on a data folder, as the folder's owner."""
    path = str(data)
    if os.geteuid() == 0:
        owner = data.stat()
        if owner.st_uid == 0:  # copied here by root, which PostgreSQL will not run as
            account = _unprivileged_account()
            for entry in (*data.rglob("*"), data):
                os.lchown(entry, account.pw_uid, account.pw_gid)
            owner = data.stat()
        popen |= {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
        if sys.platform == "linux":
            # The child enters the folder while still root, and then names it without passing through its
            # parents. So the home stays closed to the account, and the account gains no privilege.
            path = "/proc/self/cwd"
    environment = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    try:
        return subprocess.Popen(
            [str(program), "-D", path, *options],
            cwd=data,
            env=environment | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **popen,
        )
    except OSError as error:
        remedy = (
            "As root, memgate runs PostgreSQL under an unprivileged account: "
            "set MEMGATE_CACHE to a folder that every account can read."
            if "user" in popen
            else "Set MEMGATE_CACHE to another folder to download it afresh."
        )
        raise Unavailable(f"Cannot run {program}: {error.strerror}. {remedy}") from error


def _reap_later(process: subprocess.Popen[bytes]) -> None:
    threading.Thread(target=process.wait, name="postgres-reaper", daemon=True).start()


def _unprivileged_account() -> pwd.struct_passwd:
    for name in ("postgres", "nobody", "daemon"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise Unavailable(
        "PostgreSQL cannot run as root, and there is no `nobody` account. Use an ordinary user."
    )
