import pytest

from memgate.checks.schema import leaves, parse_check
from memgate.rules.describe import describe
from tests.checks.cases import CASES, LINT_FIRST


def test_every_check_is_put_into_words():
    for data, _, _ in CASES:
        check = parse_check(data)
        lines = describe(check)
        assert len(lines) == len(list(leaves(check))) and all(line[0].isupper() for line in lines), data


@pytest.mark.parametrize(
    ("scope", "words"),
    [
        ({}, "since `*.go` last changed"),
        ({"files": [], "except": ["docs/**"]}, "since any file but `docs/**` last changed"),
    ],
)
def test_a_prerequisite_says_which_files_it_concerns(scope, words):
    assert describe(parse_check(LINT_FIRST | scope)) == [
        f"Running `git commit` or `git push` when `make lint` or `golangci-lint run` has not passed {words}"
    ]
