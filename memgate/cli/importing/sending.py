"""Sends redacted copies of the files, a few at a time, and follows their jobs."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from memgate import limits
from memgate.client import Client, redaction
from memgate.client.outlived import Outlived
from memgate.errors import Conflict, Invalid, TooLarge
from memgate.intake import walk
from memgate.intake.walk import Item

Entry = dict[str, Any]
OnProgress = Callable[[float], None]

# Enough to keep the workers busy behind one slow file, without a pile of files waiting on the server.
JOBS_AT_ONCE = 12
LARGE_JOBS_AT_ONCE = 4
LARGE_BYTES = 32 * limits.MIB  # in all
UPLOAD_SECONDS = 600


def rehearse(items: list[Item], on_progress: OnProgress) -> dict[str, Any]:
    entries = []
    for done, item in enumerate(items):
        on_progress(done)
        entries.append(rehearsed(item))
    return {"files": entries}


def rehearsed(item: Item) -> Entry:
    entry = _entry(item)
    with _noting_failure(entry), tempfile.TemporaryFile() as copy:
        _prepare(item, copy, entry)
    return entry


def send(items: list[Item], on_progress: OnProgress) -> dict[str, Any]:
    if not items:
        return {"files": []}
    with Client(timeout=UPLOAD_SECONDS) as client:
        project = client.get("/me")["project"]
        sender = Sender(client, on_progress)
        entries = [sender.send(item) for item in items]
        sender.wait(leaving=0)
    queue = f"{client.url}/p/{project}/queue"
    return {"files": entries, "batch": sender.batch or None, "queue": queue}


class Sender:
    def __init__(self, client: Client, on_progress: OnProgress, batch: str = "") -> None:
        self.batch = batch
        self._client = client
        self._on_progress = on_progress
        self._waiting: deque[Entry] = deque()
        self._sent = 0
        self._outlived = Outlived()

    def send(self, item: Item) -> Entry:
        entry, name = _entry(item), item.name.encode(errors="replace").decode()
        with _noting_failure(entry), tempfile.TemporaryFile() as copy:
            _prepare(item, copy, entry)
            if item.kind == walk.SKILL:
                reply = self._client.request("POST", "/skills/imports", files={"file": (f"{name}.zip", copy)})
                entry["result"] = {"format": "skill", "skills": [reply.json()["proposal"]]}
            else:
                fields = {"name": name, "batch": self.batch}
                if item.included_by:
                    fields["included_by"] = item.included_by.encode(errors="replace").decode()
                if item.kind == walk.MEMORY_FILE and (gone := self._outlived.in_file(item.path)) is not None:
                    fields["gone"] = "\n".join(gone)
                started = self._client.request("POST", "/imports", data=fields, files={"file": copy}).json()
                self.batch, entry["job"] = started["batch"], started["job"]
                self._waiting.append(entry)
        self._sent += 1
        self._report(0)
        are_large = sum(each["bytes"] for each in self._waiting) > LARGE_BYTES
        self.wait(leaving=(LARGE_JOBS_AT_ONCE if are_large else JOBS_AT_ONCE) - 1)
        return entry

    def wait(self, *, leaving: int) -> None:
        while len(self._waiting) > leaving:
            entry = self._waiting[0]
            with _noting_failure(entry):
                entry["result"] = self._client.wait(entry["job"], self._report)
            self._waiting.popleft()
            self._report(0)

    def _report(self, of_next_job: float) -> None:
        self._on_progress(self._sent - len(self._waiting) + of_next_job)


def _entry(item: Item) -> Entry:
    return {"path": str(item.path), "kind": item.kind, "format": item.format or None}


@contextmanager
def _noting_failure(entry: Entry) -> Iterator[None]:
    """A fault of one file. Those of the server or the token would fail every file, and end the command."""
    try:
        yield
    except (Invalid, TooLarge, Conflict) as error:
        entry["error"] = error.message
    except OSError as error:
        entry["error"] = f"The file cannot be read: {error.strerror}."


def _prepare(item: Item, copy: IO[bytes], entry: Entry) -> None:
    if item.kind == walk.SKILL:
        entry["redactions"] = redaction.copy_skill(item.path, copy)
    elif item.kind == walk.TRANSCRIPT:
        entry["redactions"] = redaction.copy_json(item.path, copy)
    else:
        entry["redactions"] = redaction.copy_text(item.path, copy)
    entry["bytes"] = copy.tell()
    if copy.tell() > limits.UPLOAD_BYTES:
        raise TooLarge(f"An uploaded file may be at most {limits.UPLOAD_BYTES // limits.MIB} MiB.")
    copy.seek(0)
