"""Identity for the runs of formats that give them no id."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace

from memgate.trajectories.steps import Kind, RunInfo, Step


def keyed_by_content(info: RunInfo, steps: Iterator[Step]) -> Iterator[Step]:
    """Keys each step by a digest of the run so far, and the run by its last step.

    Two runs that open alike then stay apart, and a run that has grown still holds its earlier key.
    """
    digest = hashlib.sha256(f"{info.task}\n{info.title}".encode(errors="replace"))
    calls: dict[str, str] = {}
    for step in steps:
        digest.update(json.dumps([step.kind, step.text, step.tool, step.arguments], sort_keys=True).encode())
        info.key = digest.hexdigest()[:24]
        if step.kind is Kind.CALL:
            calls[step.key] = info.key
        yield replace(step, key=info.key, answers=calls.get(step.answers, ""))
