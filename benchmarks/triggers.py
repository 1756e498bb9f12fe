"""How often a task reaches the right skill, and how often one fires that should not.

    python -m benchmarks.triggers [FILE] [--split tuning|fresh] [--words-only]

FILE is YAML or JSON shaped like benchmarks/data/triggers.yaml. A folder is searched for triggers.yaml.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import yaml

from memgate.text import embed
from skills.format.draft import Triggers
from skills.triggers.routing import Boundary, Router
from skills.triggers.testing import run_trigger_tests

OWN_DATA = Path(__file__).parent / "data" / "triggers.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, default=OWN_DATA)
    parser.add_argument("--split", default="fresh")
    parser.add_argument("--words-only", action="store_true", help="route without the embedding model")
    arguments = parser.parse_args()
    path = arguments.data
    if path.is_dir():
        path = next(path.rglob("triggers.yaml"), OWN_DATA)
    data, split = yaml.safe_load(path.read_text(encoding="utf-8")), arguments.split

    if not arguments.words_only:
        embed.download()
    embedder = None if arguments.words_only else embed.get_embedder()
    boundaries = [Boundary(s["name"], s["description"], Triggers.from_json(s)) for s in data["skills"]]
    tasks = [(task, skill["name"]) for skill in data["skills"] for task in skill["tasks"][split]]
    outside = {kind: data[kind][split] for kind in ("unrelated", "near_misses")}
    router = Router(boundaries, embedder)
    print(f"{path}, {split}: {len(boundaries)} skills, {embedder.name if embedder else 'words only'}")

    router.rank("Load every skill's examples before timing")
    ranked, seconds = [], []
    for task, wanted in tasks:
        started = time.perf_counter()
        ranked.append((router.rank(task)[0], wanted))
        seconds.append(time.perf_counter() - started)
    report("routed rightly", [best.fires and best.name == wanted for best, wanted in ranked])
    report("routed wrongly", [best.fires and best.name != wanted for best, wanted in ranked])
    report("silent", [not best.fires for best, _ in ranked])
    report("right skill ranked first", [best.name == wanted for best, wanted in ranked])
    fired = {kind: [bool(router.match(task)) for task in group] for kind, group in outside.items()}
    report("fired out of scope", fired["unrelated"] + fired["near_misses"])
    report("  on unrelated tasks", fired["unrelated"])
    report("  on near misses", fired["near_misses"])
    tests = [test for boundary in boundaries for test in run_trigger_tests(boundary, boundaries, embedder)]
    report("trigger tests passed", [test.passed for test in tests])
    report("  of them borderline", [test.borderline for test in tests if test.passed])
    if embedder:
        report("centroid, equally silent", centroid_baseline(embedder, boundaries, tasks, outside, fired))
    print(f"{'median match':28}{statistics.median(seconds) * 1000:.1f} ms")


def centroid_baseline(embedder, boundaries, tasks, outside, fired):
    """Nearest centroid, with its cut-off set so that it fires out of scope as often as the router did."""
    centroids = np.array([embedder.embed(b.triggers.should).mean(axis=0) for b in boundaries])
    centroids /= np.linalg.norm(centroids, axis=1, keepdims=True)
    strays = embedder.embed([task for group in outside.values() for task in group]) @ centroids.T
    cut = np.sort(strays.max(axis=1))[::-1][min(sum(map(sum, fired.values())), len(strays) - 1)]
    scores = embedder.embed([task for task, _ in tasks]) @ centroids.T
    return [
        row.max() > cut and boundaries[row.argmax()].name == wanted
        for row, (_, wanted) in zip(scores, tasks, strict=True)
    ]


def report(label: str, outcomes: list[bool]) -> None:
    if outcomes:
        print(f"{label:28}{sum(outcomes) / len(outcomes):6.1%}  ({sum(outcomes)} of {len(outcomes)})")


if __name__ == "__main__":
    main()
