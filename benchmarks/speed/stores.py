"""The databases that are measured. Each is filled once and kept, and every measurement works on a copy.

The release fills memgate's, and this checkout upgrades them, so that both answer from the same rows.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psycopg

from benchmarks.speed import sides, versions
from benchmarks.speed.sides import Side
from benchmarks.speed.versions import CHECKOUT, ROOT, Version
from memgate.runtime.cluster import Cluster
from memgate.text.embed import get_embedder

TEXT_SOURCES = ("benchmarks/speed/corpus.py", "benchmarks/data/speed-words.toml")
SCHEMA_SOURCES = ("memgate/**/migrations/0*.py", "skills/**/migrations/0*.py", "review/**/migrations/0*.py")


@dataclass(frozen=True)
class Stores:
    cache: Path

    @cached_property
    def cluster(self) -> Cluster:
        return Cluster(self.cache / "home")

    @cached_property
    def release(self) -> Version:
        return versions.release(self.cache)

    def memories(self, version: Version, size: int, pending: int = 0) -> str:
        if version != CHECKOUT:
            return self._queued(size, pending) if pending else self._released(size)

        def upgrade(database: str) -> None:
            with self.side(CHECKOUT, database) as side:
                side.call("fill_queue", pending, "pending")

        return self._kept(f"upgraded_{size}_{pending}", SCHEMA_SOURCES, upgrade, self._released(size))

    def _released(self, size: int) -> str:
        def fill(database: str) -> None:
            with self.side(self.release, database) as side:
                side.call("load", size, str(self.cache))

        return self._kept(f"released_{size}", (), fill)

    def _queued(self, size: int, pending: int) -> str:
        def fill(database: str) -> None:
            with self.side(self.release, database) as side:
                side.call("fill_queue", pending, "pending")

        return self._kept(f"queued_{size}_{pending}", (), fill, self._released(size))

    def peers(self, size: int) -> str:
        def fill(database: str) -> None:
            with self.peer_side(database) as side:
                side.call("load", size, str(self.cache))

        requirements = str(versions.PEER_REQUIREMENTS.relative_to(ROOT))
        return self._kept(f"peer_{size}", (*TEXT_SOURCES, requirements), fill)

    def side(self, version: Version, database: str) -> AbstractContextManager[Side]:
        return sides.started(version, "benchmarks.speed.ours", self.environment(database))

    def peer_side(self, database: str) -> AbstractContextManager[Side]:
        return sides.started(versions.peer(self.cache), "benchmarks.speed.peer", self.environment(database))

    def environment(self, database: str) -> dict[str, str]:
        return {**os.environ, "DATABASE_URL": self.cluster.url(database), "MEMGATE_SKIP_UPGRADE_BACKUP": "1"}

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
            self.replace(unfinished := f"unfinished_{what}", base)
            fill(unfinished)
            self._run("VACUUM (FREEZE, ANALYZE)", unfinished)
            self._run(f"ALTER DATABASE {unfinished} RENAME TO {name}")
        return name

    def _run(self, statement: str, database: str = "postgres") -> list[tuple[str]]:
        with psycopg.connect(self.cluster.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []
