"""Bring an installation to the point where Django can use it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from memgate.errors import Unavailable
from memgate.runtime.database import database_url, running_database

MIGRATION_LOCK = int.from_bytes(b"memgate")


def setup_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "memgate.settings"
    django.setup()


@contextmanager
def installation() -> Iterator[None]:
    """A running, migrated database, with Django set up."""
    with running_database():
        setup_django()
        try:
            with exclusive_connection() as connection:
                migrate(connection)
            yield
        finally:
            disconnect()


def connect() -> psycopg.Connection:
    try:
        return psycopg.connect(database_url(), autocommit=True, connect_timeout=10)
    except psycopg.OperationalError as error:
        cause = str(error).strip().partition("\n")[0]
        raise Unavailable(f"Cannot reach PostgreSQL: {cause}. Check the server and DATABASE_URL.") from error
    except psycopg.ProgrammingError as error:  # its text would quote the password
        raise Unavailable("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.") from error


@contextmanager
def exclusive_connection() -> Iterator[psycopg.Connection]:
    """Hold the lock under which the schema changes. It is in the database, so it spans machines."""
    with connect() as connection:
        connection.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        yield connection


def migrate(connection: psycopg.Connection) -> None:
    from django.core.management import call_command
    from django.db import connections
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connections["default"])
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", interactive=False, verbosity=0)
    if not os.environ.get("CELERY_BROKER_URL"):
        install_broker(connection)


def install_broker(connection: psycopg.Connection) -> None:
    if connection.execute("SELECT FROM pg_namespace WHERE nspname = 'pgmq'").rowcount:
        return
    import pgmq

    pgmq.install_pgmq_from_sql(dsn=database_url())


def disconnect() -> None:
    from django.db import connections

    for connection in connections.all():
        connection.close()
        connection.close_pool()  # type: ignore[attr-defined]
