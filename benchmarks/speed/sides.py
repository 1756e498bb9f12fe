"""Each side of a comparison is a process of its own, which times its calls itself."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

from benchmarks.speed.versions import Version


class Side:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def call(self, method: str, *arguments: Any) -> Any:
        return self._exchange(method, arguments)["result"]

    def time(self, method: str, *arguments: Any) -> float:
        """Milliseconds."""
        return self._exchange(method, arguments)["milliseconds"]

    def _exchange(self, method: str, arguments: Any) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            sys.exit(f"`{method}` failed, with the error above.")
        return json.loads(reply)


@contextmanager
def started(version: Version, module: str, environment: Mapping[str, str]) -> Iterator[Side]:
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(version.command(module), cwd=version.source, env=environment, **pipes) as process:
        yield Side(process)


def answer_calls(target: object) -> None:
    for line in sys.stdin:
        method, arguments = json.loads(line)
        with redirect_stdout(sys.stderr):
            began = time.perf_counter()
            result = getattr(target, method)(*arguments)
            milliseconds = 1000 * (time.perf_counter() - began)
        print(json.dumps({"result": result, "milliseconds": milliseconds}), flush=True)
