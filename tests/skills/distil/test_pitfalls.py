"""What a draft says of errors and of failed runs."""

import pytest

from memgate.trajectories.steps import Outcome, Status
from skills.distil import distil
from skills.distil.attempts import moves_in
from tests.support.procedures import Script, release


def pitfalls(*scripts):
    draft = distil([script.run for script in scripts], name="anything")
    return [entry.text for entry in draft.support if entry.section == "Pitfalls"]


@pytest.mark.parametrize(
    ("failed", "error", "then", "lesson"),
    [
        (
            "mkdocs build",
            "bash: line 1: mkdocs: command not found",
            ["pip install mkdocs", "mkdocs build"],
            "If `mkdocs build` fails with `mkdocs: command not found`, run `pip install mkdocs` first.",
        ),
        (
            "alembic upgrade tip",
            "Error: no revision tip\nExit code 1",
            ["alembic upgrade head"],
            "`alembic upgrade tip` fails with `no revision tip`. Use `alembic upgrade head`.",
        ),
        (
            "pytest",
            "E   connection refused",
            ["docker compose up -d", "pytest"],
            "If `pytest` fails with `connection refused`, run `docker compose up -d` first.",
        ),
        ("pytest", "2 failed", ["pytest tests/test_easy.py"], None),
        ("pytest", "2 failed", ["pytest"], None),
    ],
)
def test_a_remedy_is_what_got_past_the_error_and_not_a_narrower_or_luckier_try(failed, error, then, lesson):
    script = Script("a", "Get the site ready").shell(failed, error, Status.ERROR)
    for command in then:
        script.shell(command)
    assert pitfalls(script) == ([f"{lesson} (1 run)"] if lesson else [])


def test_a_corrected_call_names_the_argument_and_where_its_value_came_from():
    script = Script("a", "Book me a seat").call(
        "book_seat", "Error: row 14 is full", Status.ERROR, seat="14C"
    )
    script.call("list_seats", ["15A"]).call("book_seat", "Booked.", seat="15A")
    assert pitfalls(script) == [
        "If `book_seat` answers `row <n> is full`, change `<seat>` to one that `list_seats` gives. (1 run)"
    ]


@pytest.mark.parametrize(
    ("outcome", "said"),
    [
        (Outcome.UNKNOWN, "`pnpm test` never passed in 1 run, ending with `3 failed`."),
        (Outcome.FAILURE, "Finishing while `pnpm test` still failed: 1 failed run; 1 task."),
    ],
)
def test_a_check_that_was_left_failing_is_named(outcome, said):
    stuck = release("1.2.0", tests=False, outcome=outcome).shell("pnpm test", "3 failed", Status.ERROR)
    assert pitfalls(release("1.0.0"), release("1.1.0"), stuck) == [said]


@pytest.mark.parametrize(
    ("rooms", "cause"),
    [
        (["attic"], "Stopping early, after 1 of the 2 `cancel_room` calls"),
        (["attic", "loft", "suite"], "Going too far, with 3 `cancel_room` calls where the task needed 2"),
        (["attic", "suite"], "Passing `cancel_room` other `<room>` than"),
    ],
)
def test_a_failed_run_is_compared_with_the_calls_that_its_task_needed(rooms, cause):
    def cancelling(key, rooms, outcome):
        script = Script(key, "Cancel my rooms", outcome=outcome, task="rooms")
        for room in rooms:
            script.call("cancel_room", "Cancelled.", room=room, refund=True)
        return script

    [said] = pitfalls(
        cancelling("a", ["attic", "loft"], Outcome.SUCCESS), cancelling("b", rooms, Outcome.FAILURE)
    )
    assert said.startswith(cause)


def test_shell_commands_are_read_as_searches_edits_and_scratch_work():
    script = Script("a", "Mend the totals").shell("grep -rn -A 3 Total src").shell("find . -name '*.toml'")
    script.shell("echo 'import shop' > repro.py").shell("python repro.py").shell("rm repro.py")
    script.shell("sed -i 's/a/b/' /home/ann/shop/src/totals.py")
    script.shell("git rebase main", "CONFLICT (content): in src/totals.py", Status.ERROR)

    moves = moves_in(script.run)

    labels = ["search total", "search .toml", "script", "edit src/totals.py", "$ git rebase"]
    assert [move.label for move in moves] == labels
    assert moves[-1].ok
