"""A backup is a zip of `manifest.json` and `database.dump`, which is pg_dump's custom format."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from pydantic import BaseModel

from memgate import __version__
from memgate.errors import Invalid, Unavailable
from memgate.home import home, write_private
from memgate.runtime.binaries import programs
from memgate.runtime.database import database_url

FORMAT = 1
MANIFEST = "manifest.json"
DUMP = "database.dump"
HomeFile = Literal["secret-key", "local.json"]
HOME_FILES: tuple[HomeFile, ...] = ("secret-key", "local.json")
UPGRADE_BACKUPS_KEPT = 2


class Manifest(BaseModel):
    format: int
    version: str
    created_at: datetime
    migrations: list[tuple[str, str]]
    files: dict[HomeFile, str]


def write(target: Path) -> None:
    """One consistent snapshot, which blocks no reader or writer. Needs Django and a running database."""
    from django.apps import apps
    from django.db import connection
    from django.db.migrations.recorder import MigrationRecorder

    manifest = Manifest(
        format=FORMAT,
        version=__version__,
        created_at=datetime.now(UTC),
        migrations=sorted(MigrationRecorder(connection).applied_migrations()),
        files={name: (home() / name).read_text("utf-8") for name in HOME_FILES if (home() / name).exists()},
    )
    # The broker holds only job ids, which the sweep sends again.
    options = ["--format=custom", "--exclude-schema=pgmq"]
    for model in apps.get_models():
        if not getattr(model, "in_backups", True):
            options.append(f"--exclude-table-data={model._meta.db_table}")
    try:
        with _replacing(target) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
            with archive.open(DUMP, "w", force_zip64=True) as entry, _running("pg_dump", options) as pg_dump:
                assert pg_dump.stdout
                shutil.copyfileobj(pg_dump.stdout, entry)
    except OSError as error:
        raise Unavailable(f"Cannot write {target}: {error.strerror}.") from error


def write_before_upgrade() -> Path:
    folder = home() / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    target = folder / f"before-upgrade-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"
    write(target)
    return target


def prune_upgrade_backups() -> None:
    for old in sorted((home() / "backups").glob("before-upgrade-*.zip"))[:-UPGRADE_BACKUPS_KEPT]:
        old.unlink()


def inspect(source: Path) -> Manifest:
    """Check that the file is a whole backup that this release can read."""
    try:
        with zipfile.ZipFile(source) as archive:
            fields = json.loads(archive.read(MANIFEST))
            if fields["format"] > FORMAT:
                raise Invalid(f"{source} was made by a newer memgate. Upgrade, then restore it.")
            archive.getinfo(DUMP)
            if archive.testzip():
                raise Invalid(f"{source} is damaged: its checksum does not match. Nothing was restored.")
            return Manifest.model_validate(fields)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise Invalid(f"{source} is not a memgate backup, or is damaged. Nothing was restored.") from error
    except OSError as error:
        raise Invalid(f"Cannot read {source}: {error.strerror}.") from error


def load(source: Path, manifest: Manifest) -> None:
    """Fill an empty database, in one transaction."""
    options = ["--single-transaction", "--no-owner", "--no-privileges", "--no-comments"]
    with (
        zipfile.ZipFile(source) as archive,
        archive.open(DUMP) as entry,
        _running("pg_restore", options) as pg_restore,
        suppress(BrokenPipeError),  # pg_restore has failed, and its own message says why
    ):
        assert pg_restore.stdin
        shutil.copyfileobj(entry, pg_restore.stdin)
    for name, text in manifest.files.items():
        write_private(home() / name, text)


@contextmanager
def _running(program: str, options: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    parameters = conninfo_to_dict(database_url())
    environment = dict(os.environ)
    if password := parameters.pop("password", None):  # a command line is visible to every account
        environment["PGPASSWORD"] = str(password)
    command = [str(programs() / program), "--no-password", f"--dbname={make_conninfo('', **parameters)}"]
    with tempfile.TemporaryFile() as messages:
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command + options, stdin=pipe, stdout=pipe, stderr=messages, env=environment
        )
        try:
            yield process
        except BaseException:
            process.kill()
            raise
        finally:
            process.communicate()
        if process.returncode:
            messages.seek(0)
            raise Unavailable(f"{program} failed: {messages.read(2000).decode(errors='replace').strip()}")


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """A failed backup must not destroy the good one that it would have replaced."""
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".memgate-backup-", delete=False) as file:
        draft = Path(file.name)
        try:
            yield draft
            os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
