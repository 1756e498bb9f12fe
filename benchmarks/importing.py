"""How an import's time and peak memory grow with the transcript.

    python -m benchmarks.importing FOLDER [--megabytes N]

For each of three formats, the largest transcript in FOLDER is repeated, with fresh record ids, up to N
megabytes and to ten times that. Each size runs in a new process: once through the reader alone, and once
through the whole job (reading, redacting, storing in PostgreSQL, drawing and scoring lessons).
Figures are medians of three rounds.
The exit status is 1 if ten times the size takes over twelve times as long, or over twice the memory.
"""

import argparse
import json
import math
import multiprocessing
import os
import re
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

from memgate.intake import walk
from memgate.runtime.database import running_database
from memgate.trajectories.formats import Transcript

LINE_FORMATS = ("claude-code", "codex")
DOCUMENT_FORMAT = "mini-swe-agent"
ROUNDS = 3
RECORD_ID = re.compile(r'("(?:uuid|id|tool_use_id|call_id)": ?")')


class Cost(NamedTuple):
    steps: int
    seconds: float
    cpu_seconds: float  # of this process, without PostgreSQL's
    peak_mib: float


def repeat(sample: walk.Item, copies: int, target: Path) -> None:
    text = sample.path.read_text(encoding="utf-8")
    with target.open("w", encoding="utf-8") as file:
        if sample.format in LINE_FORMATS:
            file.writelines(RECORD_ID.sub(rf"\g<1>{copy}-", text).rstrip() + "\n" for copy in range(copies))
        else:
            document = json.loads(text)
            json.dump(document | {"messages": document["messages"] * copies}, file, indent=2)


def timed(work: Callable[[], int]) -> Cost:
    started, cpu_started = time.perf_counter(), time.process_time()
    steps = work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(steps, time.perf_counter() - started, time.process_time() - cpu_started, peak)


def reader(path: Path, sample: Path) -> Cost:
    return timed(lambda: sum(1 for _, steps in Transcript(path).runs() for _ in steps))


def job(path: Path, sample: Path) -> Cost:
    import django

    django.setup()
    from django.core.files import File

    from memgate.core import jobs
    from memgate.core.access import Actor
    from memgate.core.actions import add_project
    from memgate.intake.actions import start_import

    jobs.send = lambda job: None  # run here, to be measured, and not by a worker

    def run(source: Path) -> int:
        project = add_project(f"benchmark-{time.time_ns()}")
        with source.open("rb") as file:
            upload = start_import(Actor.system(project), File(file), name=source.name)
        jobs.run(upload.job_id)
        upload.job.refresh_from_db()
        if upload.job.error:
            raise RuntimeError(upload.job.error)
        return sum(project.trajectories.values_list("step_count", flat=True))

    run(sample)  # loads the models, whose fixed cost would flatter the ratio of times
    return timed(lambda: run(path))


def migrate() -> None:
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)


def compare(sample: walk.Item, megabytes: float, scratch: Path, pool: ProcessPoolExecutor) -> bool:
    copies = math.ceil(megabytes * 1e6 / sample.path.stat().st_size)
    paths = [scratch / "small", scratch / "large"]
    repeat(sample, copies, paths[0])
    repeat(sample, 10 * copies, paths[1])
    within = True
    for stage in (reader, job):
        rounds = [[pool.submit(stage, path, sample.path).result() for path in paths] for _ in range(ROUNDS)]
        small, large = (Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True))
        cells = [f"{paths[0].stat().st_size / 1e6:.1f} → {paths[1].stat().st_size / 1e6:.1f}"]
        cells += [f"{small.steps} → {large.steps}"]
        cells += [f"{a:.2f} → {b:.2f} (×{b / a:.2f})" for a, b in zip(small[1:], large[1:], strict=True)]
        print(f"| {sample.format} | {stage.__name__} | {' | '.join(cells)} |", flush=True)
        within &= large.seconds <= 12 * small.seconds and large.peak_mib <= 2 * small.peak_mib
    return within


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=float, default=2)
    options = parser.parse_args()
    by_size = sorted(walk.find([options.folder]).items, key=lambda item: item.path.stat().st_size)
    largest = {item.format: item for item in by_size if item.format in (*LINE_FORMATS, DOCUMENT_FORMAT)}
    if not largest:
        parser.error(f"{options.folder} has no transcript of {', '.join(LINE_FORMATS)} or {DOCUMENT_FORMAT}")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"MEMGATE_HOME": home, "DJANGO_SETTINGS_MODULE": "memgate.settings"}
        for name in ("DATABASE_URL", "MEMGATE_LLM_URL"):
            os.environ.pop(name, None)
        # A child inherits the peak of the process that it was forked from, so it must be a small one.
        context = multiprocessing.get_context("forkserver")
        with running_database(), ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
            pool.submit(migrate).result()
            print("| Format | Stage | MB | Steps | Seconds | CPU seconds | Peak MiB |\n" + "|---" * 7 + "|")
            within = [compare(largest[name], options.megabytes, Path(home), pool) for name in sorted(largest)]
    sys.exit(not all(within))


if __name__ == "__main__":
    main()
