import json
from pathlib import Path

from memgate.gate import rephrasing

ROOT = Path(__file__).parents[2]


def test_a_patterns_signs_hide_none_of_its_matches():
    pairs = map(json.loads, (ROOT / "benchmarks/data/pairs.jsonl").read_text("utf-8").splitlines())
    for text in {pair[side] for pair in pairs for side in "ab"}:
        by_every_pattern = text
        for _, pattern, replacement in rephrasing._REPHRASINGS:
            by_every_pattern = pattern.sub(replacement, by_every_pattern)

        assert rephrasing.rephrase(text) == by_every_pattern
