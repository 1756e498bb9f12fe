"""PostgreSQL's programs: a folder that the operator names, or conda-forge's build, downloaded once."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from memgate.errors import Unavailable
from memgate.home import cache
from memgate.runtime.console import say
from memgate.runtime.locks import locked

MAJOR_VERSION = "18"
PACKAGES = [f"postgresql {MAJOR_VERSION}.*", "pgvector >=0.8"]


def installed_programs() -> Path | None:
    """The `bin` folder, if there is one already."""
    if chosen := os.environ.get("MEMGATE_POSTGRES_BIN"):
        folder = Path(chosen).expanduser().resolve()
        if not (folder / "initdb").exists():
            raise Unavailable(
                f"MEMGATE_POSTGRES_BIN is {folder}, which has no initdb. Name PostgreSQL's bin."
            )
        return folder
    return _prefix() / "bin" if (_prefix() / ".complete").exists() else None


def programs() -> Path:
    """The `bin` folder, downloaded if need be."""
    if folder := installed_programs():
        return folder
    # Root runs these programs as another account, which must be able to read them.
    umask = os.umask(0o022)
    try:
        cache().mkdir(parents=True, exist_ok=True)
        with locked(cache() / "postgresql.lock"):
            if not installed_programs():
                _install()
    except OSError as error:
        raise Unavailable(
            f"Cannot write to {cache()}: {error.strerror}. Set MEMGATE_CACHE to a folder for downloads."
        ) from error
    finally:
        os.umask(umask)
    return _prefix() / "bin"


def _prefix() -> Path:
    return cache() / f"postgresql-{MAJOR_VERSION}"


def _install() -> None:
    say(f"Downloading PostgreSQL {MAJOR_VERSION} and pgvector to {cache()} (first start only)")
    # The programs embed their own path, so they cannot be moved into place: a marker says they are whole.
    shutil.rmtree(_prefix(), ignore_errors=True)
    try:
        asyncio.run(download(PACKAGES, _prefix()))
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise Unavailable(
            f"Could not download PostgreSQL: {cause}\n"
            "Check the network and run this again. Or set MEMGATE_CONDA_CHANNEL to a mirror of conda-forge, "
            "MEMGATE_POSTGRES_BIN to the bin folder of a PostgreSQL with pgvector, or DATABASE_URL."
        ) from error
    (_prefix() / ".complete").touch()
    say("PostgreSQL is installed")


async def download(packages: list[str], prefix: Path) -> None:
    import rattler

    downloads = cache() / "conda"
    animated = sys.stderr.isatty()
    records = await rattler.solve(
        [os.environ.get("MEMGATE_CONDA_CHANNEL") or "conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=animated),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    say(f"Fetching {len(records)} packages, {sum(record.size or 0 for record in records) / 1e6:.0f} MB")
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "packages",
        execute_link_scripts=False,
        show_progress=animated,
    )
