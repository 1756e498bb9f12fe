"""Observations and transcripts on their way to the server. Each leaves only once the server has it."""

import json
import os
import secrets
import shutil
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memgate.client.connection import Connection
from memgate.client.detached import start_detached
from memgate.errors import Conflict, Invalid, MemgateError, TooLarge
from memgate.home import write_private

if TYPE_CHECKING:
    from memgate.client import Client

SPOOLED = "memgate is not answering. The observation waits in the spool, and is sent with a later session."
UPLOAD_SECONDS = 600
ENTRY, RAW, PROMPTS, REDACTED = "entry.json", "raw", "prompts", "transcript"


class Spool:
    """A folder for each item. Its `entry.json` is written last, so a half-made one is never sent."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.folder = connection.state / "spool"
        self.refused = connection.state / "refused"

    def waiting(self) -> list[Path]:
        return sorted(entry.parent for entry in self.folder.glob(f"*/{ENTRY}"))

    def add_observation(self, observation: dict[str, Any]) -> None:
        from memgate.text.redact import redact_json

        _seal(self._new_item(), observation=redact_json(observation))

    def add_transcript(self, file: Path | None, prompts: dict[str, Any] | None, *, cited_only: bool) -> None:
        """Quick, as a client gives its last hook little time. `prompts` replace an unreadable file."""
        item = self._new_item()
        if file:
            try:
                os.link(file, item / RAW)  # also gets the lines that the client has yet to write
            except OSError:
                shutil.copyfile(file, item / RAW)
        if prompts:
            write_private(item / PROMPTS, json.dumps(prompts))
        _seal(item, name=file.name if file else "prompts.json", cited_only=cited_only)

    def send_in_background(self) -> None:
        if self.waiting():
            start_detached(["memgate", "spool"], str(self._connection.root))

    def send(self, client: "Client") -> Counter[str]:
        """Counts what was `sent` and `refused`. A fault of the server or the token raises; the rest wait."""
        from filelock import FileLock

        done: Counter[str] = Counter()
        with FileLock(self.folder.with_suffix(".lock")):
            for step in (_redact, lambda item: _send(client, item)):
                for item in self.waiting():
                    try:
                        step(item)
                    except (Invalid, TooLarge, Conflict, OSError, ValueError) as error:
                        self._set_aside(item, error)
                        done["refused"] += 1
                    else:
                        done["sent"] += not item.exists()
        return done

    def _new_item(self) -> Path:
        item = self.folder / f"{time.time_ns()}-{secrets.token_hex(4)}"
        item.mkdir(mode=0o700, parents=True)
        return item

    def _set_aside(self, item: Path, error: Exception) -> None:
        write_private(item / "why.txt", error.message if isinstance(error, MemgateError) else str(error))
        self.refused.mkdir(exist_ok=True)
        item.rename(self.refused / item.name)


def _seal(item: Path, **entry: Any) -> None:
    write_private(item / ENTRY, json.dumps({"format": 1, **entry}))


def _redact(item: Path) -> None:
    from memgate.client.redaction import copy_json
    from memgate.trajectories.formats import Transcript

    sources = [item / name for name in (RAW, PROMPTS) if (item / name).exists()]
    if not sources:
        return
    source = sources[0]
    try:
        Transcript(source, "the transcript")
    except Invalid:
        source = sources[-1]
    if not (item / REDACTED).exists():
        with (item / "draft").open("wb") as draft:
            copy_json(source, draft)
        (item / "draft").replace(item / REDACTED)
    for each in sources:
        each.unlink()


def _send(client: "Client", item: Path) -> None:
    entry = json.loads((item / ENTRY).read_bytes())
    if "observation" in entry:
        client.post("/observations", entry["observation"], idempotency_key=item.name)
    elif (item / REDACTED).exists():
        with (item / REDACTED).open("rb") as file:
            fields = {"name": entry["name"], "cited_only": entry["cited_only"]}
            client.request("POST", "/imports", data=fields, files={"file": file}, timeout=UPLOAD_SECONDS)
    else:
        return  # it arrived after the others were redacted, and its own sender is next
    shutil.rmtree(item)
