import pytest

from memgate.trajectories.formats import load_runs
from skills.distil import Draft, Refusal, distil
from skills.distil.grouping import groups, profile
from tests.support.tools import samples


def runs_in(pattern):
    return [run for path in sorted(samples("trajectories").glob(pattern)) for run in load_runs(path)]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (
            "tau-bench/cancel-*",
            [
                'under "Cancel flight"',
                "it lists them in `reservations`. (4 of 6)",
                "`cabin=business` (4 runs) or `cabin=basic_economy, insurance=yes` (2 runs)",
                "`cabin=basic_economy, insurance=no`: 2 failed runs",
                "2 failed runs called `cancel_reservation` exactly as",
            ],
        ),
        (
            "tau-bench/change-*",
            ['under "Modify flight"', "`payment method not found`, change `<payment_id>`"],
        ),
        ("tau-bench/compensation-*", ['under "Refund"', "`send_certificate(<user_id>, <amount>)`. (5 of 5)"]),
        ("mini-swe-agent/sqlfluff*", ["Edit `src/sqlfluff/rules/<rule>.py`", "run `pip install -e .` first"]),
        (
            "claude-code/test-harness-skill.jsonl",
            ["`STRATEGY=<strategy>`", "rewind <id>", "From a single run"],
        ),
    ],
)
def test_sample_groups_give_a_runbook(pattern, expected):
    draft = distil(runs_in(pattern))
    assert isinstance(draft, Draft)
    assert [text for text in expected if text not in draft.body] == []
    assert [text for text in ("/tmp/", "/home/", "patch.txt", "COMPLETE_TASK") if text in draft.body] == []


def test_runs_that_end_differently_are_refused():
    refusal = distil(runs_in("tau-bench/transfer-*"))
    assert isinstance(refusal, Refusal)
    assert "only 6 of 10" in refusal.reason


def test_grouping_recovers_the_cancellations_among_other_runs():
    found = groups([profile(run) for run in runs_in("tau-bench/*") + runs_in("claude-code/*.jsonl")])
    assert {run.info.key for run in runs_in("tau-bench/cancel-*")} in [set(group) for group in found]
    assert not {run.info.key for run in runs_in("claude-code/*.jsonl")} & {key for g in found for key in g}
