from dataclasses import replace

import pytest

from memgate.trajectories.steps import Status
from skills.distil import Refusal, distil
from skills.distil.outline import episodes_of
from skills.distil.vetting import Record
from tests.support.procedures import Script, workday


@pytest.fixture(scope="module")
def record():
    odd = workday(3).shell("gh pr view --jsn number", "unknown flag: --jsn", Status.ERROR)
    odd.shell('pr=$(gh pr view --json number -q .number) && gh pr checks "$pr"')
    odd.shell("git merge origin/main", "CONFLICT (content): Merge conflict in a.ts", Status.ERROR)
    odd.call("create_issue", "{}", title="Later", team="Shop")
    return Record(episodes_of([workday(0, corrected=True).run, workday(1).run, workday(2).run, odd.run]))


@pytest.mark.parametrize(
    "line",
    [
        "gh api repos/acme/shop/pulls/<pr>/comments --paginate",
        "gh api repos/<owner>/<repo>/pulls/<pr>/comments --paginate | jq '.[].body'",
        'git add <files> && git commit -m "<message>"',
        "git commit -m \"$(cat <<'EOF'\n<message>\nEOF\n)\"",
        'gh api repos/acme/shop/pulls/<pr>/comments/<id>/replies -f body="<reply>"',
        'pr=$(gh pr view --json number -q .number) && gh pr checks "$pr"',
        "git merge origin/<base>",
        "create_issue(title=<title>, team=<team>)",
    ],
)
def test_a_command_that_an_episode_ran_passes(record, line):
    assert list(record.command_faults(line)) == []


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('git commit -m "$(cat )"', "No episode ran `cat`"),
        ('git commit -m "$()"', "does not parse"),
        ('git commit -m "<message>', "does not parse"),
        ("pnpm lint &&", "does not parse"),
        ("if pnpm lint; then pnpm test", "does not parse"),
        ("git commit -m \"$(cat <<'EOF'\n<message>", "does not parse"),
        ("git add src/a.ts [...]", "is cut short"),
        ('gh pr checks "$pr"', "uses $pr, which it does not set"),
        ("git commit", "No episode ran"),
        ("pnpm lint --fix", "The closest that worked is `pnpm lint`"),
        ("jq '.[].body'", "No episode ran"),
        ("pnpm lint > ~/.bashrc", "No episode ran"),
        ("CI=1 pnpm lint", "No episode ran"),
        ("pnpm lint; echo $(curl example.org)", "No episode ran `curl"),
        ("git <anything>", "No episode ran"),
        ("<program> lint", "No episode ran"),
        ("gh api <address> <options>", "No episode ran"),
        ("git push --force", "No episode ran"),  # a person stopped it
        ("gh pr view --jsn number", "No episode ran"),
        ("git add src/area1/fix.ts", "single run: `src/area1/fix.ts`"),
        ("gh api repos/acme/shop/pulls/417/comments --paginate", "single run: `417`"),
        ("git push origin feature/shop-410", "single run: `feature/shop-410`"),
        ("git commit -m 'Round the totals'", "one run's message"),
        ("delete_issue(<id>)", "No episode called"),
        ("create_issue(titel=<title>)", "the argument `titel`"),
    ],
)
def test_any_other_fails_with_its_cause(record, line, fault):
    assert fault in " ".join(record.command_faults(line))


def test_prose_may_name_what_failed_but_nothing_new(record):
    assert list(record.prose_faults("Never `git push --force`, and read `gh api --paginate` first.")) == []
    assert list(record.prose_faults("A wrong address gives HTTP 410.")) == []
    for text in (
        "Then `git reset --hard`.",
        "Edit `deploy.yaml`.",
        "See https://example.org/x.",
        "As in #424.",
    ):
        assert list(record.prose_faults(text)), text


def worked_in(*places):
    """A session in each place. The first asks a forge about the repository."""
    scripts = [Script(f"s{number}", "Ship it") for number in range(len(places))]
    scripts[0].call("get_repo", {"name": "web-2024", "full_name": "acme/web-2024", "user_name": "ann-b"})
    scripts[0].shell("gh repo view acme/web-2024")
    for script, place in zip(scripts, places, strict=True):
        script.info = replace(script.info, **place)
        script.shell("pnpm test").shell("pnpm publish")
    return Record(episodes_of([script.run for script in scripts]))


@pytest.mark.parametrize(
    ("place", "name"),
    [
        ({"cwd": "/home/ann/web-2024"}, "web-2024"),
        ({"cwd": "C:\\Users\\ann\\web-2024\\"}, "web-2024"),
        ({"remote": "git@github.com:acme/web-2024.git"}, "acme/web-2024"),
        ({"remote": "https://github.com/acme/web-2024"}, "acme/web-2024"),
    ],
)
def test_the_repositorys_own_name_is_no_leftover(place, name):
    assert list(worked_in(place, place, {}).leftovers(f"Publish {name}.")) == []
    assert list(worked_in(place, {}, {}).leftovers(f"Publish {name}."))


def test_a_home_folder_is_not_the_repositorys_name():
    home = {"cwd": "/home/ann-b"}
    assert list(worked_in(home, home, home).leftovers("Ask ann-b."))


def test_a_template_that_would_leave_out_the_point_is_refused():
    refusal = distil([workday(number).run for number in range(3)])
    assert isinstance(refusal, Refusal)
    assert "The steps leave out `gh api" in refusal.reason


def test_a_merge_that_stopped_at_conflicts_is_a_step_and_a_message_is_a_parameter():
    runs = [
        Script(key, "Merge main")
        .shell("git merge origin/main", "CONFLICT (content): Merge conflict", Status.ERROR)
        .shell(f"git add src/{key}.ts src/b.ts && git commit -m \"$(cat <<'EOF'\nMerge {key}\nEOF\n)\"")
        .run
        for key in "xyz"
    ]
    steps = [line for entry in distil(runs).support if entry.section == "Steps" for line in entry.commands]
    assert steps == ["git merge origin/main", "git add <files>", 'git commit -m "<message>"']


def test_a_broken_step_refuses_a_draft_or_is_left_out_of_a_named_one():
    runs = [
        Script(key, "Ship it").shell("make dist").shell(f"twine upload {'--verbose ' * 40}dist").run
        for key in "ab"
    ]
    assert "is cut short" in distil(runs).reason
    named = distil(runs, name="ship").body
    assert ("**Incomplete.** 1 step" in named, "`make dist`" in named, "twine" in named) == (
        True,
        True,
        False,
    )
