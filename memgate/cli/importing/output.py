"""What `memgate import` prints. Progress and questions go to stderr."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from memgate.checks.portable.plurals import counted
from memgate.errors import Invalid
from memgate.intake import memoryfiles
from memgate.text.screen import reveal
from memgate.trajectories.formats import FORMATS
from memgate.trajectories.steps import REVIEW_FORMATS

LOG_SECONDS = 5
REFUSED = ("conflict", "invalid")


@contextmanager
def status(message: str) -> Iterator[None]:
    """Shown on a terminal while the work lasts."""
    _overwrite(f"{message}...")
    try:
        yield
    finally:
        _overwrite("")


@contextmanager
def progress(files: int) -> Iterator[Callable[[float], None]]:
    """On a terminal, a line that changes; in a log, a line now and then."""
    logged_at = time.monotonic()

    def report(done: float) -> None:
        nonlocal logged_at
        line = f"{int(done)} of {counted(files, 'file')} done ({done / max(files, 1):.0%})"
        if sys.stderr.isatty():
            _overwrite(line)
        elif time.monotonic() - logged_at > LOG_SECONDS:
            logged_at = time.monotonic()
            click.echo(line, err=True)

    with status("Importing"):
        yield report


def _overwrite(line: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{line}", nl=False, err=True)


def confirm(question: str, default: bool, *, may_ask: bool) -> bool:
    return (
        click.confirm(printable(question), default, err=True) if may_ask and sys.stdin.isatty() else default
    )


def printable(text: str) -> str:
    """A file's name can hold terminal escapes, or bytes that are no text at all."""
    encoding = sys.stdout.encoding or "utf-8"
    return reveal(text).encode(encoding, "replace").decode(encoding)


def show(result: Mapping[str, Any]) -> None:
    sent = [entry for entry in result["files"] if "error" not in entry]
    done = [entry["result"] for entry in sent if "result" in entry]
    lines = [f"{_short(entry['path'])}: {_describe(entry)}" for entry in sent]
    for copy in result["copies"]:
        lines.append(f"{_short(copy['path'])}: Markdown copy, {counted(len(copy['edits']), 'change')}")
        lines += [f"  {e['path']}: {e['message']}" for e in copy["edits"] if e["outcome"] not in REFUSED]
    skipped = sum((Counter(one.get("skipped")) for one in done), Counter(result["skipped"]))
    redactions = counted(sum(entry["redactions"] for entry in sent), "redaction")
    if result["dry_run"]:
        lines += ["", f"Would send {counted(len(sent), 'file')}, with {redactions}. Nothing was sent."]
    elif sent:
        lines += ["", f"Imported {counted(len(sent), 'file')}, with {redactions}: {_totals(done)}."]
    if reviews := result.get("reviews"):
        lines += reviews["notices"]
        if not any(entry["path"].startswith(reviews["repository"]) for entry in result["files"]):
            lines.append(f"{reviews['repository']} has no new review comments.")
    if idle := sum(
        (Counter(one["left_out"]) for one in done if one["format"] in REVIEW_FORMATS), Counter[str]()
    ):
        lines.append("No lead: " + ", ".join(f"{why} ({count})" for why, count in idle.most_common()) + ".")
    if skipped:
        lines.append(
            "Skipped: " + ", ".join(f"{why} ({count})" for why, count in skipped.most_common()) + "."
        )
    if result["left"]:
        lines.append("Left, as they belong to other repositories:")
        lines += [f"  {origin} ({counted(count, 'file')})" for origin, count in result["left"].items()]
        lines.append("If one of these is this repository, add --alias with its name. --all takes them all.")
    if any(one.get("instruction_files") for one in done):
        page = f"{result['queue'].removesuffix('queue')}instruction-files"
        lines.append(f"Decide each instruction file, and see what is wrong in it: {page}")
    if result.get("batch") and any(
        one.get("candidates") and not one.get("instruction_files") for one in done
    ):
        lines.append(f"Review the candidates: {result['queue']}?batch={result['batch']}")
    if any(one.get("leads") for one in done):
        lines.append("Most lessons are in the leads. To have them worded, run: memgate reflect")
    if any(one["skills"] for one in done):
        lines.append(f"Review the skills: {result['queue']}?kind=skill")
    for line in lines:
        click.echo(printable(line))


def check(result: Mapping[str, Any]) -> None:
    """Ends the command with an error if a file failed, or if there was none to import."""
    failed = [entry for entry in result["files"] if "error" in entry]
    failed += [
        {"path": str(Path(copy["path"], edit["path"])), "error": f"{edit['outcome']}. {edit['message']}"}
        for copy in result["copies"]
        for edit in copy["edits"]
        if edit["outcome"] in REFUSED
    ]
    causes = [printable(f"{_short(entry['path'])}: {entry['error']}") for entry in failed]
    if len(causes) > 1:
        causes.insert(0, f"{len(failed)} files were not imported.")
    if causes:
        raise Invalid("\n  ".join(causes))
    if result["copies"] or result.get("reviews"):
        return
    if not result["files"] and result["left"]:
        raise Invalid("None of these transcripts is from this repository. Use --alias or --all.")
    if not result["files"]:
        raise Invalid(
            f"Nothing to import was found. memgate reads transcripts ({', '.join(FORMATS)}), "
            f"{memoryfiles.FORMATS}, and skill folders."
        )


def _describe(entry: Mapping[str, Any]) -> str:
    if done := entry.get("result"):
        return " ".join([f"{done['format']}, {_totals([done])}.", *done.get("notices", [])])
    size, redactions = _size(entry["bytes"]), counted(entry["redactions"], "redaction")
    return f"{entry['format'] or entry['kind']}, {size}, {redactions}"


def _size(size: int) -> str:
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:,.1f} MB"


def _totals(results: list[Any]) -> str:
    def distinct(name: str) -> dict[str, Any]:
        return {item["id"]: item for result in results for item in result.get(name, [])}

    runs, skills, candidates = distinct("trajectories"), distinct("skills"), distinct("candidates")
    pulls = {run["id"] for one in results if one["format"] in REVIEW_FORMATS for run in one["trajectories"]}
    parts = [counted(len(runs) - len(pulls), "trajectory", "trajectories")] if runs.keys() - pulls else []
    parts += [counted(len(pulls), "pull request")] if pulls else []
    parts += [counted(len(skills), "skill")] if skills else []
    if candidates:
        statuses = Counter(candidate["status"] for candidate in candidates.values())
        split = ", ".join(f"{count} {name}" for name, count in statuses.most_common())
        parts.append(f"{counted(len(candidates), 'candidate')} ({split})")
    elif runs or not skills:
        parts.append("no new candidates")
    leads = {lead for result in results for lead in result.get("leads", [])}
    return ", ".join([*parts, counted(len(leads), "lead")] if leads else parts)


def _short(path: str) -> str:
    for folder, prefix in ((Path.cwd(), ""), (Path.home(), "~/")):
        if Path(path).is_relative_to(folder):
            return prefix + str(Path(path).relative_to(folder))
    return path
