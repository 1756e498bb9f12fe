"""Where an installation keeps its files."""

import os
import secrets
import sys
import tempfile
from pathlib import Path

import platformdirs

from memgate.errors import Unavailable


def has_server() -> bool:
    """False in memgate-client, which has none of the server's code."""
    return Path(__file__).with_name("settings.py").exists()


def home() -> Path:
    """All data of one installation. The folder may not exist yet."""
    return _from_environment("MEMGATE_HOME") or platformdirs.user_data_path("memgate", appauthor=False)


def cache() -> Path:
    """Downloads, which installations share. The folder may not exist yet."""
    if chosen := _from_environment("MEMGATE_CACHE"):
        return chosen
    if sys.platform != "win32" and os.geteuid() == 0:
        # PostgreSQL refuses to run as root, and no other account can reach programs under root's home.
        return Path("/var/cache/memgate")
    return platformdirs.user_cache_path("memgate", appauthor=False)


def make_home() -> Path:
    """The home, created if need be, for its owner alone."""
    folder = home()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(
            f"Cannot create {folder}: {error.strerror}. Set MEMGATE_HOME to a folder that you can write to."
        ) from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise Unavailable(f"Cannot write to {folder}. Run memgate as its owner, or set MEMGATE_HOME.")
    return folder


def secret_key() -> str:
    if key := os.environ.get("MEMGATE_SECRET_KEY"):
        return key
    path = make_home() / "secret-key"
    if not path.exists():
        # A hard link fails if the name is taken, so racing processes all end up with the first one's key.
        draft = _private_draft(path, secrets.token_urlsafe(50))
        try:
            os.link(draft, path)
        except OSError:
            if not path.exists():
                draft.replace(path)
        draft.unlink(missing_ok=True)
    if not (key := path.read_text(encoding="utf-8", errors="replace").strip()):
        raise Unavailable(
            f"{path} is empty. Delete it, and memgate makes a new key. Everyone signs in again."
        )
    return key


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    _private_draft(path, text).replace(path)


def _private_draft(path: Path, text: str) -> Path:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(descriptor)
    return Path(name)


def _from_environment(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser().resolve() if value else None
