"""`memgate.lock`: which revision of which skill a repository uses. It is meant to be committed."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from memgate.client.storage import read_record, write_record

LOCK_FILE = "memgate.lock"

Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=64)]


class Locked(BaseModel):
    revision: int = Field(ge=1)
    digest: str
    sha256: str  # of the archive
    pinned: bool
    revoked: str | None = None  # the server's words


class Lock(BaseModel):
    format: Literal[1] = 1
    follows_all: bool = False
    skills: dict[Name, Locked] = {}


def read_lock(root: Path) -> Lock | None:
    return read_record(root / LOCK_FILE, Lock) if (root / LOCK_FILE).exists() else None


def write_lock(root: Path, lock: Lock) -> None:
    write_record(root / LOCK_FILE, lock)
