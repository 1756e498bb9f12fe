"""Outside programs and optional sample data. A missing program skips a test, except in CI."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CONSTRAINTS = ROOT / "constraints.txt"


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI skips nothing")
    pytest.skip(f"{what} is not installed")


def tool(relative):
    """A path under `.tools`, which `make tools` fills."""
    path = ROOT / ".tools" / relative
    if not path.exists():
        missing(f"{relative} (make tools)")
    return path


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or missing(names[0])


def uv_program():
    return program("uv", ROOT / ".tools/uv/bin/uv")


def uv(*arguments, env=None, **options):
    command = [uv_program(), *arguments]
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def samples(relative=""):
    """Other people's data, which is never part of this repository."""
    path = Path(os.environ.get("MEMGATE_SAMPLES", ROOT.parent / "shared" / "samples")) / relative
    if not path.exists():
        pytest.skip("no samples folder; set MEMGATE_SAMPLES")
    return path
