"""What a settings file held before `connect` changed it. It may hold secrets, so it is kept with the user."""

import hashlib
import os
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel

from memgate.client.storage import read_record
from memgate.home import write_private


class Original(BaseModel):
    format: Literal[1] = 1
    before: str
    connected: str  # as `connect` left it


def find(file: Path) -> Original | None:
    record = _record_of(file)
    return read_record(record, Original) if record.exists() else None


def keep(file: Path, before: str, connected: str) -> None:
    record = _record_of(file)
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(record, Original(before=before, connected=connected).model_dump_json())


def forget(file: Path) -> None:
    _record_of(file).unlink(missing_ok=True)


def _record_of(file: Path) -> Path:
    name = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()[:32]
    return platformdirs.user_state_path("memgate", appauthor=False) / "originals" / f"{name}.json"
