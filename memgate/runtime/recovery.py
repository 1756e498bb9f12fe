"""Backing up and restoring a whole installation."""

from pathlib import Path

from memgate.errors import Conflict, Invalid, NotFound
from memgate.home import home
from memgate.runtime import backups, suitability
from memgate.runtime.claim import claimed_home
from memgate.runtime.database import database_exists, running_database
from memgate.runtime.startup import (
    disconnect,
    has_tables,
    migrate,
    schema_lock,
    setup_django,
    unknown_migrations,
)


def back_up(target: Path) -> None:
    nothing = NotFound(
        f"There is no installation in {home()} to back up. Check MEMGATE_HOME and DATABASE_URL."
    )
    if not database_exists():
        raise nothing
    if target.exists() and not target.is_file():
        raise Invalid(f"{target} is not a file. Name the file that the backup should be written to.")
    with running_database(), schema_lock(shared=True) as connection:
        if not has_tables(connection):
            raise nothing
        setup_django()
        try:
            backups.write(target)
        finally:
            disconnect()


def restore(source: Path) -> backups.Manifest:
    manifest = backups.inspect(source)
    with claimed_home(), running_database(), schema_lock() as connection:
        if has_tables(connection):
            raise Conflict(
                "This installation already holds data, and restore overwrites nothing. "
                "Set MEMGATE_HOME to an empty folder, or DATABASE_URL to an empty database."
            )
        suitability.require(connection)
        setup_django()
        if unknown_migrations(manifest.migrations):
            raise Invalid(f"{source} was made by memgate {manifest.version}. Upgrade, then restore it.")
        try:
            backups.load(source, manifest)
            migrate(connection, back_up=False)
            connection.execute("ANALYZE")
        finally:
            disconnect()
    return manifest
