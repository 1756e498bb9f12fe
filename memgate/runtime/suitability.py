"""Whether memgate can live in a database. An operator's own may be too old, or set up otherwise."""

from collections.abc import Iterator
from typing import Any

import psycopg

from memgate.errors import Unavailable

OLDEST_POSTGRESQL = 17
OLDEST_PGVECTOR = (0, 8)


def require(connection: psycopg.Connection) -> None:
    if found := list(problems(connection)):
        raise Unavailable("\n".join(found))


def problems(connection: psycopg.Connection) -> Iterator[str]:
    if (major := connection.info.server_version // 10_000) < OLDEST_POSTGRESQL:
        yield f"This is PostgreSQL {major}, and memgate needs {OLDEST_POSTGRESQL} or later."
    # Under plain C, punctuation beyond ASCII counts as letters, and full-text search misses words.
    is_utf8 = connection.info.parameter_status("server_encoding") == "UTF8"
    if not is_utf8 or _ask(connection, "length(to_tsvector('simple', '支付，退款'))") != 2:
        yield (
            "The database must have the encoding UTF8, and a locale other than C. "
            "Make one with `CREATE DATABASE memgate TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8'`."
        )
        return
    version = pgvector_version(connection)
    if not version or tuple(map(int, version.split(".")[:2])) < OLDEST_PGVECTOR:
        yield "PostgreSQL needs the pgvector extension, 0.8 or later. Install or update it on that server."
    elif not _can_enable_pgvector(connection):
        yield "This user cannot enable pgvector. Have a superuser run `CREATE EXTENSION vector` there."
    if not _ask(connection, "has_schema_privilege(current_schema(), 'CREATE')"):
        yield "This user cannot create tables. Make it the database's owner."


def pgvector_version(connection: psycopg.Connection) -> str | None:
    known = "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions"
    version: str | None = _ask(connection, f"({known} WHERE name = 'vector')")
    return version


def _can_enable_pgvector(connection: psycopg.Connection) -> bool:
    """Only trying tells, since managed services allow it to users who are no superusers."""
    try:
        with connection.transaction(force_rollback=True):
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.errors.InsufficientPrivilege:
        return False
    return True


def _ask(connection: psycopg.Connection, expression: str) -> Any:
    return connection.execute(f"SELECT {expression}".encode()).fetchall()[0][0]
