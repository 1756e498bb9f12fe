"""A temporary git repository with an export in it."""

import os
import subprocess
import sys
from pathlib import Path

from memgate.checks.exporters import export

BIN = Path(sys.executable).parent


class Checkout:
    def __init__(self, place):
        self.root = place / "my repo"
        self.root.mkdir()
        (place / "home").mkdir()
        self.env = {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(place / "home"),
            "LANG": "C.UTF-8",
            "SEMGREP_SEND_METRICS": "off",
        }
        self.git("init", "-b", "main")
        self.git("config", "user.name", "Sample")
        self.git("config", "user.email", "sample@example.com")

    def run(self, command, stdin="", cwd=".", **env):
        return subprocess.run(
            command,
            shell=isinstance(command, str),
            input=stdin,
            cwd=self.root / cwd,
            env=self.env | env,
            capture_output=True,
            encoding="utf-8",
        )

    def git(self, *arguments):
        done = self.run(["git", *arguments])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def export(self, *rules):
        for path, content in export(rules).items():
            self.write(f".memgate/{path}", content)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Change")
