"""What memgate needs of a database session, whether PostgreSQL or a pooler answers."""

import select
from collections.abc import Callable
from typing import Any, Self

import psycopg
from psycopg import pq
from psycopg.adapt import Dumper

from memgate.errors import Unavailable

PATIENCE_SECONDS = 20
PLANS_KEPT = 256

# With its defaults, a filtered HNSW scan misses most matching rows. The plan cache serves `core.prepared`.
SETTINGS = """
SET hnsw.iterative_scan = relaxed_order;
SET hnsw.ef_search = 100;
SET jit = off;
SET plan_cache_mode = force_generic_plan
"""


class Encoded(bytes):
    """A query's value, already in the binary form of the type that the query expects."""


class _EncodedDumper(Dumper):
    format = pq.Format.BINARY

    def dump(self, obj: Encoded) -> bytes:
        return obj


class TunedConnection(psycopg.Connection[Any]):
    """It makes its settings after connecting, because poolers refuse them as start-up options."""

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        connection = super().connect(conninfo, **options)
        connection.adapters.register_dumper(Encoded, _EncodedDumper)
        connection.prepared_max = PLANS_KEPT
        try:
            connection.execute(SETTINGS, prepare=False)
        except BaseException:
            connection.close()
            raise
        return connection


def is_pooled(connection: psycopg.Connection) -> bool:
    """A pooler greets each client with a process number of its own making."""
    return connection.info.backend_pid != _server_process(connection)


def require_own_session(connection: psycopg.Connection, connect: Callable[[], psycopg.Connection]) -> None:
    """Settings, locks and prepared statements would pass to whoever is lent the session next."""
    if not is_pooled(connection):
        return
    with connect() as other:
        first, second = ({_server_process(each) for _ in range(3)} for each in (connection, other))
    if len(first) > 1 or len(second) > 1 or first == second:
        raise Unavailable(
            "The pooler at DATABASE_URL shares sessions between clients, and memgate needs its own. "
            "For PgBouncer, set `pool_mode = session` on this database, or connect to PostgreSQL directly."
        )


def _server_process(connection: psycopg.Connection) -> int:
    """A pooler with no session left lets a client in, and then keeps its first query waiting."""
    session = connection.pgconn
    session.send_query(b"SELECT pg_backend_pid()")
    while session.is_busy():
        if not select.select([session.socket], [], [], PATIENCE_SECONDS)[0]:
            connection.close()
            raise Unavailable(
                f"The database let memgate in, and has not answered for {PATIENCE_SECONDS} seconds. "
                "If DATABASE_URL names a pooler, it has no session left: for PgBouncer, raise `pool_size`."
            )
        session.consume_input()
    result, *_ = iter(session.get_result, None)
    if result.status != pq.ExecStatus.TUPLES_OK:
        raise Unavailable(f"The database refused a query: {result.get_error_message()}")
    return int(result.get_value(0, 0) or 0)
