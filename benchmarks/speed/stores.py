"""The databases that are measured. Each is filled once and kept, and every measurement works on a copy."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import psycopg

from benchmarks.speed import sides
from benchmarks.speed.sides import ROOT, Side
from memgate.runtime.cluster import Cluster
from memgate.text.embed import get_embedder

PEER_REQUIREMENTS = Path(__file__).with_name("peer-requirements.txt")
EMBEDDER_PACKAGES = ("numpy", "onnxruntime", "platformdirs", "PyStemmer", "tokenizers")
TEXT_SOURCES = ("benchmarks/speed/corpus.py", "benchmarks/data/speed-words.toml")
SCHEMA_SOURCES = ("memgate/*/migrations/0*.py", "skills/**/migrations/0*.py", "review/**/migrations/0*.py")


@dataclass(frozen=True)
class Stores:
    cache: Path

    @cached_property
    def cluster(self) -> Cluster:
        return Cluster(self.cache / "home")

    def ours(self, size: int) -> str:
        def fill(database: str) -> None:
            with self.our_side(database) as side:
                side.call("load", size, str(self.cache))

        return self._kept(f"ours_{size}", TEXT_SOURCES + SCHEMA_SOURCES, fill)

    def with_pending(self, size: int, pending: int) -> str:
        def fill(database: str) -> None:
            with self.our_side(database) as side:
                side.call("fill_queue", pending, "pending")

        return self._kept(f"queue_{size}_{pending}", TEXT_SOURCES + SCHEMA_SOURCES, fill, self.ours(size))

    def peers(self, size: int) -> str:
        def fill(database: str) -> None:
            with self.peer_side(database) as side:
                side.call("load", size, str(self.cache))

        return self._kept(f"peer_{size}", (*TEXT_SOURCES, str(PEER_REQUIREMENTS.relative_to(ROOT))), fill)

    def our_side(self, database: str) -> AbstractContextManager[Side]:
        return sides.started(sys.executable, "benchmarks.speed.ours", self.environment(database))

    def peer_side(self, database: str) -> AbstractContextManager[Side]:
        return sides.started(self._peer_python(), "benchmarks.speed.peer", self.environment(database))

    def environment(self, database: str) -> dict[str, str]:
        return {**os.environ, "DATABASE_URL": self.cluster.url(database)}

    @contextmanager
    def copy_of(self, database: str) -> Iterator[str]:
        copy = f"copy_of_{database}"
        self.replace(copy, database)
        try:
            yield copy
        finally:
            self._run(f"DROP DATABASE {copy} WITH (FORCE)")

    def replace(self, database: str, template: str) -> None:
        self._run(f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")
        self._run(f"CREATE DATABASE {database} TEMPLATE {template} STRATEGY FILE_COPY")

    def _kept(
        self, what: str, sources: tuple[str, ...], fill: Callable[[str], None], base: str = "template1"
    ) -> str:
        """Its name holds a digest of what it was made from, so a change there makes it again."""
        files = sorted(path for pattern in sources for path in ROOT.glob(pattern))
        made_from = b"".join([get_embedder().name.encode(), *(path.read_bytes() for path in files)])
        name = f"{what}_{hashlib.sha256(made_from).hexdigest()[:8]}"
        kept = [found for (found,) in self._run("SELECT datname FROM pg_database")]
        if name not in kept:
            print(f"Filling {what}, which is kept for later runs", file=sys.stderr)
            for outdated in (found for found in kept if found.rpartition("_")[0] == what):
                self._run(f"DROP DATABASE {outdated}")
            self.replace("unfinished", base)
            fill("unfinished")
            self._run("VACUUM (FREEZE, ANALYZE)", "unfinished")
            self._run(f"ALTER DATABASE unfinished RENAME TO {name}")
        return name

    def _run(self, statement: str, database: str = "postgres") -> list[tuple[str]]:
        with psycopg.connect(self.cluster.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _peer_python(self) -> Path:
        wanted = PEER_REQUIREMENTS.read_text() + "".join(f"{n}=={version(n)}\n" for n in EMBEDDER_PACKAGES)
        folder = self.cache / "peer"
        python, installed, asked = folder / "bin" / "python", folder / "installed.txt", folder / "asked.txt"
        if not installed.exists() or installed.read_text() != wanted:
            print("Installing mem0 in an environment of its own", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            asked.write_text(wanted)
            subprocess.run([python, "-m", "pip", "install", "-qq", "--requirement", asked], check=True)
            asked.replace(installed)
        return python
