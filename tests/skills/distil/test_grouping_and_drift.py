from memgate.trajectories.steps import Outcome, Status
from skills.distil import distil
from skills.distil.drift import disagreements, revised
from skills.distil.grouping import groups, profile
from tests.support.procedures import Script, refund, release

BODY = distil([release("1.0.0").run, release("1.1.0").run]).body


def grouped(runs):
    return [set(group) for group in groups([profile(run) for run in runs])]


def test_runs_of_one_kind_are_grouped_and_failures_join_their_task():
    refunds = [refund(1), refund(2), refund(3, outcome=Outcome.FAILURE, acts=False, task="t1")]
    releases = [release(f"1.{minor}.0").run for minor in range(3)]
    assert grouped([*refunds, *releases]) == [{run.info.key for run in kind} for kind in (refunds, releases)]


def test_edit_test_commit_is_not_a_kind_of_task():
    requests = ["Fix the rounding of totals", "Translate the footer", "Speed up search", "Rename helpers"]
    runs = [Script(r, r).edit("src/a.ts").shell("pnpm test").shell("git commit -m x").run for r in requests]
    assert grouped(runs) == []


def test_runs_that_follow_the_skill_do_not_disagree():
    assert disagreements(BODY, [release("2.0.0").run, release("2.1.0").run]) == []


def test_a_replaced_step_is_reported_once():
    runs = [release(version, publish="changeset publish").run for version in ("2.0.0", "2.1.0")]
    findings = disagreements(BODY, runs)
    assert [finding.text for finding in findings] == [
        "Runs finished without `pnpm publish`. (2 of 2 newer runs)",
        "Runs also used `changeset publish`. (2 of 2 newer runs)",
    ]
    assert revised(BODY, findings).startswith(BODY)
    assert disagreements(revised(BODY, findings), runs) == []


def test_one_odd_run_changes_nothing_but_one_objection_does():
    assert disagreements(BODY, [release("2.0.0", publish="changeset publish").run]) == []
    stopped = release("2.0.0", publish="ls").stopped("pnpm publish", "CI publishes now")
    assert "CI publishes now" in disagreements(BODY, [stopped.run])[0].text


def test_a_hand_written_skill_whose_step_keeps_failing():
    body = "Deploy like this:\n\n```bash\nmake deploy\n```\n"
    runs = [Script(k, "Deploy").shell("make deploy", "error: no rule", Status.ERROR).run for k in "ab"]
    assert disagreements(body, runs)[0].text == "`make deploy` no longer works: `error: no rule`. (2 runs)"
