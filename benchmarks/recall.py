"""Recall's hit rate and silence, through the code that serves `POST /recall`.

    python -m benchmarks.recall FOLDER

FOLDER holds gate.jsonl, whose `keep` items are the store, and recall.jsonl, the tasks. MEMGATE_EMBEDDER
chooses the model.
The exit status is 1 if hit@5 is under 0.72, or under 60% of the tasks with nothing relevant get nothing.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import django
import numpy as np
from django.core.management import call_command

from memgate.runtime.database import running_database
from memgate.text import embed

if TYPE_CHECKING:
    from memgate.core.access import Actor

Row = dict[str, Any]
HIT_TARGET = 0.72
SILENCE_TARGET = 0.6


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def approve_all(reviewer: "Actor", items: Sequence[Row]) -> dict[str, str]:
    """Gives each item's memory. Items that the product merges share one."""
    from memgate.memory.actions import observe
    from memgate.memory.schemas import ObservationIn
    from review.actions import decide
    from review.ruling import Ruling

    memories = {}
    for item in items:
        observed = observe(reviewer, ObservationIn(text=item["text"]))
        if observed.proposal.is_open:
            ruling = Ruling(action="approve", digest=observed.proposal.digest, override="Benchmark data.")
            decide(reviewer, observed.proposal.pk, ruling)
        memories[item["id"]] = observed.memory.pk
    return memories


def ask(actor: "Actor", tasks: Sequence[Row]) -> list[set[str]]:
    from memgate.memory.models import Memory
    from memgate.memory.recall import recall

    answers, times = [], []
    for task in tasks:
        started = time.perf_counter()
        answers.append({item.memory.pk for item in recall(actor, task["query"]).memories})
        times.append(1000 * (time.perf_counter() - started))
    median, slow = statistics.median(times), np.percentile(times, 95)
    print(f"{Memory.objects.count()} memories: median {median:.0f} ms, 95th percentile {slow:.0f} ms")
    return answers


def report(name: str, results: Sequence[tuple[set[str], set[str]]]) -> bool:
    hits = [bool(wanted & got) for wanted, got in results if wanted]
    silent = [not got for wanted, got in results if not wanted]
    cells = [f"{np.mean(each):.2f} ({sum(each)}/{len(each)})" if each else "" for each in (hits, silent)]
    print(f"| {name} | {' | '.join(cells)} | {statistics.mean(len(got) for _, got in results):.1f} |")
    return sum(hits) >= HIT_TARGET * len(hits) and sum(silent) >= SILENCE_TARGET * len(silent)


def run(folder: Path) -> bool:
    django.setup()
    call_command("migrate", verbosity=0)
    from memgate.core import jobs
    from memgate.core.access import Actor, authenticate
    from memgate.core.actions import add_project, add_token
    from memgate.core.models import Role

    jobs.send = lambda job: None  # there is no worker, and recall needs none
    system = Actor.system(add_project("benchmark"))
    reviewer, agent = (authenticate(add_token(system, role, role)) for role in (Role.REVIEWER, Role.AGENT))
    memories = approve_all(reviewer, [row for row in read(folder / "gate.jsonl") if row["label"] == "keep"])
    tasks = read(folder / "recall.jsonl")
    results = list(
        zip([{memories[item] for item in task["relevant"]} for task in tasks], ask(agent, tasks), strict=True)
    )
    print("| Tasks | hit@5 | Silent when nothing is relevant | Memories per task |\n|---|---|---|---|")
    within = report("all", results)
    for field in ("lang", "overlap"):
        for value in sorted({task[field] for task in tasks if task.get(field)}):
            part = [result for task, result in zip(tasks, results, strict=True) if task.get(field) == value]
            report(f"{field}: {value}", part)
    return within


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    embed.download()
    if problem := embed.embedder_problem():
        parser.error(problem)
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"MEMGATE_HOME": home, "DJANGO_SETTINGS_MODULE": "memgate.settings"}
        os.environ.pop("DATABASE_URL", None)
        with running_database():
            within = run(options.folder)
    sys.exit(not within)


if __name__ == "__main__":
    main()
