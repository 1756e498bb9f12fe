"""How often `suggest` drafts the right check: python -m benchmarks.suggest [SAMPLES] [--misses]"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from memgate.checks.matching import hits
from memgate.checks.schema import Sample
from memgate.rules.suggest import suggest

DATA = Path(__file__).parent / "data"


def grade(item: dict[str, Any], *, with_language: bool) -> str:
    check = suggest(item["lesson"], item["language"] if with_language else None).check
    if item["kind"] == "none":
        return "invented" if check else "declined"
    if check is None:
        return "no draft"
    if any(hits(check, Sample(text, item["file"])) for text in item["allowed"]):
        return "hits a near miss"
    return (
        "right" if all(hits(check, Sample(text, item["file"])) for text in item["violations"]) else "misses"
    )


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(total, 1):.0%})"


def report(path: Path, *, misses: bool) -> None:
    items = read_lines(path)
    for with_language in (True, False):
        grades = [grade(item, with_language=with_language) for item in items]
        counts = Counter(grades)
        others = counts["invented"] + counts["declined"]
        mechanical = len(items) - others
        drafts = mechanical - counts["no draft"]
        print(f"{path.name}, language {'given' if with_language else 'not given'}")
        print("  all samples right:      ", share(counts["right"], mechanical))
        print("  drafts with a false hit:", share(counts["hits a near miss"], drafts))
        print("  checks invented:        ", share(counts["invented"], others))
        for item, result in zip(items, grades, strict=True):
            if misses and result not in ("right", "declined"):
                print(f"    {item['id']} {result}: {item['lesson'][:100]}")


def report_census(path: Path) -> None:
    others = [item for item in read_lines(path) if item["kind"] in ("not_mechanical", "not_a_rule")]
    invented = sum(suggest(item["text"]).check is not None for item in others)
    print("Checks invented for census statements that are not mechanical:", share(invented, len(others)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "samples",
        type=Path,
        nargs="?",
        help="a folder with rules.jsonl or evaluation/rules.jsonl; without it, the lessons in data/",
    )
    parser.add_argument("--misses", action="store_true", help="list the lessons that went wrong")
    arguments = parser.parse_args()
    if arguments.samples is None:
        report(DATA / "rules.jsonl", misses=arguments.misses)
        return
    folder = (
        arguments.samples / "evaluation" if (arguments.samples / "evaluation").is_dir() else arguments.samples
    )
    report(folder / "rules.jsonl", misses=arguments.misses)
    if (census := folder / "rule-census.jsonl").exists():
        report_census(census)


if __name__ == "__main__":
    main()
