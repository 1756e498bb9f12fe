"""The part of `memgate import` that takes Markdown copies."""

from pathlib import Path
from typing import Any

from memgate.client import Client, markdown_copy, markdown_copy_folder
from memgate.errors import Conflict, Invalid, TooLarge

UPLOAD_SECONDS = 600


def send(folder: Path, *, dry_run: bool) -> dict[str, Any]:
    try:
        files = markdown_copy_folder.read(folder)
        if dry_run:
            changed = markdown_copy.changed_files(files, markdown_copy.manifest_of(files))
            edits = [{"path": path, "outcome": "changed", "message": "Not sent."} for path in sorted(changed)]
        else:
            with Client(timeout=UPLOAD_SECONDS) as client:
                edits = markdown_copy_folder.send_edits(client, files)
    except (Invalid, TooLarge, Conflict, OSError) as error:
        edits = [{"path": "", "outcome": "invalid", "message": str(error)}]
    return {"path": str(folder), "edits": edits}
