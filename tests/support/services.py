"""PostgreSQL and Redis as an operator would run them: on a port, with a password, and not by memgate."""

import asyncio
import secrets
import shutil
import signal
import subprocess
from contextlib import contextmanager

import psycopg
import redis
from psycopg import pq

from memgate.home import cache
from memgate.runtime import binaries
from memgate.runtime.cluster import Cluster, _spawn
from memgate.runtime.locks import locked
from tests.support.server import eventually, free_port


@contextmanager
def postgresql(folder, *databases):
    """Yield each database's URL. Their owner is no superuser, as on a managed service."""
    cluster, port, password = Cluster(folder), free_port(), secrets.token_hex(8)
    cluster._initialise(binaries.programs())
    rules = ("host all memgate 127.0.0.1/32 trust", "host all owner 127.0.0.1/32 scram-sha-256")
    (cluster.data / "pg_hba.conf").write_text("\n".join(rules))
    options = [f"--port={port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories="]
    with cluster.log.open("wb") as log:
        server = _spawn(binaries.programs() / "postgres", cluster.data, options, stdout=log)
    try:
        as_superuser = f"postgresql://memgate@127.0.0.1:{port}"
        eventually(lambda: pq.PGconn.ping(f"{as_superuser}/postgres".encode()) == pq.Ping.OK)
        with psycopg.connect(f"{as_superuser}/template1", autocommit=True) as connection:
            connection.execute("CREATE EXTENSION vector")
            connection.execute(f"CREATE ROLE owner LOGIN PASSWORD '{password}'")
            for name in databases:
                connection.execute(f"CREATE DATABASE {name} OWNER owner")
        yield [f"postgresql://owner:{password}@127.0.0.1:{port}/{name}" for name in databases]
    finally:
        server.send_signal(signal.SIGINT)
        server.wait(90)


class Redis:
    """It keeps nothing on disk, so a restart loses every message."""

    def __init__(self, folder):
        self.folder, self.port, self.password = folder, free_port(), secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        options = [
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--requirepass",
            self.password,
            "--save",
            "",
        ]
        self._process = subprocess.Popen(
            [_redis_server(), *options], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        eventually(self.command_counts)
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    def command_counts(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                found = client.info("commandstats")
        except redis.ConnectionError:
            return None
        return {name.removeprefix("cmdstat_"): each["calls"] for name, each in found.items()}


def _redis_server():
    prefix = cache() / "redis-8"
    with locked(cache() / "redis.lock"):
        if not (prefix / ".complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(binaries.download(["redis-server 8.*"], prefix))
            (prefix / ".complete").touch()
    return prefix / "bin" / "redis-server"
