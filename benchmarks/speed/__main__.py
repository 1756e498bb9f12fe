"""Recall, observation, a 304, a decision, a crowd and an import, each beside what it is held against.

    python -m benchmarks.speed [--quick] [--only WORK ...] [--history FOLDER] [--cache FOLDER]

The first run installs mem0 and release 0.1.0, embeds 100,000 texts and fills the databases, all of which
later runs reuse. The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import comparisons
from benchmarks.speed.comparisons import Sizes
from benchmarks.speed.crowd import crowd
from benchmarks.speed.importing import importing
from benchmarks.speed.rows import HEADING, Row
from benchmarks.speed.stores import Stores
from memgate import home
from memgate.runtime.database import running_database
from memgate.text import embed

COMPARISONS = {
    "recall": comparisons.recall,
    "observation": comparisons.observation,
    "pull": comparisons.pull,
    "decision": comparisons.decision,
}
QUICK = Sizes(memories=(1000,), behind_pages=1000, many_pending=500, turns=1, crowd_seconds=15, imports=1)
PEER_NOTE = (
    "mem0 ran without LLM extraction and without spaCy, on the same PostgreSQL and embedder, with HNSW."
)


def measure(stores: Stores, sizes: Sizes, only: list[str], history: Path | None) -> Iterator[Row]:
    with running_database():
        for name, compare in COMPARISONS.items():
            if name in only:
                yield from compare(stores, sizes)
    if "crowd" in only:
        yield from crowd(stores, sizes)
    if "import" in only and history:
        yield from importing(stores.release, history, sizes.imports)


def main() -> None:
    everything = [*COMPARISONS, "crowd", "import"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--quick", action="store_true", help="1,000 memories, and fewer calls")
    parser.add_argument("--history", type=Path, help="transcripts; without them, no import is timed")
    parser.add_argument("--cache", type=Path, default=home.cache() / "speed-benchmark", help="about 8 GB")
    options = parser.parse_args()
    os.environ.pop("MEMGATE_EMBEDDER", None)
    os.environ.pop("DATABASE_URL", None)
    os.environ.pop("CELERY_BROKER_URL", None)
    embed.download()
    stores = Stores(options.cache.resolve())
    os.environ["MEMGATE_HOME"] = str(stores.cluster.home)
    print(HEADING)
    missed = False
    for row in measure(stores, QUICK if options.quick else Sizes(), options.only, options.history):
        print(row, flush=True)
        missed |= row.met is False
    if {"recall", "observation"} & set(options.only):
        print(f"\n{PEER_NOTE}")
    sys.exit(missed)


if __name__ == "__main__":
    main()
