"""Detects a transcript's format and streams its runs, doing for every reader what they all need."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Protocol

from memgate.errors import Invalid
from memgate.text.decode import NotText
from memgate.trajectories.formats import (
    anthropic_messages,
    atif,
    claude_code,
    codex,
    copilot_cli,
    cursor,
    gemini_cli,
    mini_swe_agent,
    openai_chat,
    openhands,
    otel,
    pi,
    swe_agent,
    tau_bench,
)
from memgate.trajectories.formats.cleaning import clean, clean_key, clean_step
from memgate.trajectories.formats.content_keys import keyed_by_content
from memgate.trajectories.formats.reviews import github, gitlab
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import IMAGE
from memgate.trajectories.steps import CONTEXT_SUFFIX, REVIEW_FORMATS, Kind, Run, RunInfo, Step


class Reader(Protocol):
    NAME: str

    def matches(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Iterator[RunInfo | Step]:
        """A RunInfo opens each run. Leave its key empty if the format gives runs no id."""


# In order of detection: several formats hold a `messages` list.
READERS: tuple[Reader, ...] = (
    atif,
    codex,
    copilot_cli,
    cursor,
    pi,
    claude_code,
    gemini_cli,
    swe_agent,
    mini_swe_agent,
    openhands,
    otel,
    tau_bench,
    anthropic_messages,
    openai_chat,
    github,
    gitlab,
)
FORMATS = sorted(reader.NAME for reader in READERS if reader.NAME not in REVIEW_FORMATS)


class UnknownFormat(Invalid):
    code = "UNKNOWN_FORMAT"


def _unknown(name: str, why: str) -> UnknownFormat:
    return UnknownFormat(f"{name} {why}. The transcript formats that work are {', '.join(FORMATS)}.")


class Transcript:
    def __init__(self, path: Path, name: str = "") -> None:
        try:
            self.source = Source(path, name)
        except NotText:
            raise _unknown(name or path.name, "is not plain text") from None
        reader = next((reader for reader in READERS if reader.matches(self.source)), None)
        if reader is None:
            raise _unknown(name or path.name, self._why_unknown())
        self._reader = reader
        self.format = reader.NAME

    def _why_unknown(self) -> str:
        if damaged := self.source.damaged_lines:
            return f"is not valid JSON at line {min(damaged)}"
        return "is not a transcript in a known format" if self.source.head else "is empty"

    @property
    def skipped(self) -> Counter[str]:
        """What the last reading left out, by reason."""
        return self.source.skipped + Counter({"damaged line": len(self.source.damaged_lines)})

    def runs(self) -> Iterator[tuple[RunInfo, Iterator[Step]]]:
        """Each run with a stream of its steps. Its info is complete once they have all been read."""
        self.source.skipped.clear()
        for (_, info), steps in groupby(self._numbered(), key=lambda entry: entry[0]):
            yield info, self._finish(info, (step for _, step in steps))

    def first_run(self) -> RunInfo | None:
        """Read only as far as is needed to tell where the agent worked."""
        opening = next(self._reader.read(self.source), None)
        if isinstance(opening, RunInfo) and opening.cwd:
            return opening
        return next((info for info, _ in self.runs()), None)

    def _numbered(self) -> Iterator[tuple[tuple[int, RunInfo], Step]]:
        run = (0, RunInfo("", self.format))
        for item in self._reader.read(self.source):
            if isinstance(item, RunInfo):
                item.keyed_by_content = not item.key
                run = (run[0] + 1, item)
            elif item.kind in (Kind.CALL, Kind.RESULT) or item.text.strip():
                yield run, item
            elif not item.key.endswith(CONTEXT_SUFFIX):
                run[1].wordless.add(item.key)

    def _finish(self, info: RunInfo, steps: Iterator[Step]) -> Iterator[Step]:
        steps = map(clean_step, steps)
        for step in keyed_by_content(info, steps) if info.keyed_by_content else steps:
            if images := step.text.count(IMAGE):
                self.source.skipped["image"] += images
            yield step
        info.key, info.session = clean_key(info.key), clean_key(info.session)
        for name in ("agent", "title", "cwd", "remote", "task"):
            setattr(info, name, clean(getattr(info, name)))


def load_runs(path: Path | str) -> list[Run]:
    """Every run of a file, in memory. Use `Transcript.runs` for a file of unknown size."""
    return [Run(info, list(steps)) for info, steps in Transcript(Path(path)).runs()]
