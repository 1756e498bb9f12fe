"""Writes the sample repository, with its history and its writer in the folder `sample`."""

import shlex
import subprocess
import sys
from pathlib import Path

from memgate.errors import Conflict, Invalid, Unavailable
from review.sample import read, writer
from review.sample.transcripts import transcript

HISTORY = "sample/history"
WRITER = f"sample/{writer.NAME}"
_GIT_SETTINGS = ("user.name=Sample data", "user.email=sample@example.test", "commit.gpgsign=false")


def write(root: Path) -> int:
    """Gives the number of transcripts."""
    sessions = read("history.yaml")
    files = {path: text.encode() for path, text in read("repository.yaml").items()}
    files |= {f"{HISTORY}/{each['name']}.jsonl": transcript(each, str(root.resolve())) for each in sessions}
    files[WRITER] = f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m {writer.__name__}\n".encode()
    try:
        if root.exists() and any(root.iterdir()):
            raise Conflict(f"{root} is not empty. Name a new folder.")
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        (root / WRITER).chmod(0o755)
    except OSError as error:
        raise Invalid(f"Cannot write {error.filename}: {error.strerror}.") from None
    _git(root, "init", "--initial-branch", "main")
    _git(root, "add", ".")
    _git(root, "commit", "--no-verify", "--message", "Add the sample code")
    return len(sessions)


def _git(root: Path, *arguments: str) -> None:
    settings = [word for setting in _GIT_SETTINGS for word in ("-c", setting)]
    try:
        subprocess.run(["git", *settings, *arguments], cwd=root, capture_output=True, text=True, check=True)
    except FileNotFoundError:
        raise Unavailable("The sample is a git repository, and git is not on your PATH.") from None
    except subprocess.CalledProcessError as error:
        raise Unavailable(f"git {arguments[0]} failed in {root}: {error.stderr.strip()}") from None
