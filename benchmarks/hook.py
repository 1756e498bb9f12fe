"""How long the exported hook takes with 200 rules, against an empty Python start.

python -m benchmarks.hook [--rules N] [--runs N]
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from memgate.checks.exporters import export
from memgate.checks.exporters.clients import LAUNCHER
from memgate.checks.schema import Rule, parse_rule

PYTHON = str(Path(sys.executable).resolve())
TARGET = 3.0


def make_rule(n: int) -> Rule:
    check, violation = [
        ({"kind": "command", "argv": ["git", f"task{n}"], "flags": ["--force"]}, f"git task{n} --force"),
        ({"kind": "command", "argv": [f"tool{n}", "wipe"]}, f"tool{n} wipe"),
        (
            {"kind": "import", "language": "python", "module": f"legacy{n}x", "except": ["tests/"]},
            f"import legacy{n}x",
        ),
        (
            {"kind": "code", "language": "python", "pattern": f"old{n}x.call($$$)", "files": ["src/**"]},
            f"old{n}x.call()",
        ),
        ({"kind": "path", "globs": [f"vendor{n}/", f"*.gen{n}"]}, f"vendor{n}/a.py"),
        ({"kind": "text", "text": f"MARK-{n}-X"}, f"MARK-{n}-X"),
    ][n % 6]
    return parse_rule(
        {
            "name": f"rule-{n}",
            "revision": 1,
            "message": "This broke a release. Use the documented replacement, which keeps the audit trail.",
            "check": check,
            "stage": "block",
            "violations": [{"text": violation}] * 2,
            "allowed": [{"text": "a near miss that the rule must spare"}] * 2,
        }
    )


def events() -> dict[str, tuple[str, dict[str, Any], bool]]:
    source = "".join(f"def step_{n}(order):\n    return total(order) + {n}\n\n" for n in range(100))
    return {
        "command, allowed": ("Bash", {"command": "cd web && FOO=1 git status | head -5"}, False),
        "command, refused": ("Bash", {"command": "bash -c 'cd web && tool1 wipe'"}, True),
        "300-line write, allowed": ("Write", {"file_path": "src/app/a.py", "content": source}, False),
        "300-line write, refused": (
            "Write",
            {"file_path": "src/app/a.py", "content": source + "import legacy2x"},
            True,
        ),
    }


def medians(commands: list[list[str]], stdin: bytes, root: Path, runs: int) -> list[float]:
    """Milliseconds. The commands take turns, so that a busy moment slows them alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, taken in zip(commands, times, strict=True):
            start = time.perf_counter()
            subprocess.run(command, input=stdin, cwd=root, capture_output=True, check=True)
            taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken) for taken in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=200)
    parser.add_argument("--runs", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for path, content in export(map(make_rule, range(options.rules))).items():
            (root / ".memgate" / path).parent.mkdir(parents=True, exist_ok=True)
            (root / ".memgate" / path).write_bytes(content)
        hook = [PYTHON, *shlex.split(LAUNCHER)[1:], str(root / ".memgate/hook.py"), "claude-code"]
        direct = [PYTHON, "-I", "-S", *hook[-2:]]
        commands = [hook, direct, [PYTHON, "-c", "pass"], [PYTHON, "-I", "-S", "-c", "pass"]]
        print(f"{options.rules} rules, median of {options.runs} runs; target: {TARGET:g}× an empty start\n")
        print("| Event | Hook | With no bytecode | `python -c pass` | `python -I -S -c pass` |")
        print("|---|---|---|---|---|")
        for name, (tool, arguments, refused) in events().items():
            stdin = json.dumps({"cwd": folder, "tool_name": tool, "tool_input": arguments}).encode()
            done = subprocess.run(hook, input=stdin, cwd=root, capture_output=True, check=True)
            if done.stderr or (b'"deny"' in done.stdout) != refused:
                sys.exit(f"The hook got `{name}` wrong: {done.stdout!r} {done.stderr!r}")
            own, uncached, *empty = medians(commands, stdin, root, options.runs)
            ratios = " | ".join(f"{each:.1f} ms, {own / each:.1f}×" for each in empty)
            print(f"| {name} | {own:.1f} ms | {uncached:.1f} ms | {ratios} |")


if __name__ == "__main__":
    main()
