import pytest

from memgate.trajectories.steps import Outcome
from tests.support.runs import Script

FAILED = "FAILED tests/test_cart.py::test_total\n=== 1 failed, 4 passed in 0.2s ==="
PASSED = "=== 5 passed in 0.2s ==="


@pytest.mark.parametrize(
    ("failed", "error", "then", "text"),
    [
        (
            "pytest",
            "KeyError: 'APP_ENV'",
            ["APP_ENV=test pytest"],
            "Set `APP_ENV=test` when running `pytest`; otherwise it fails with “KeyError: 'APP_ENV'”.",
        ),
        (
            "python gen.py",
            "bash: python: command not found",
            ["which python3", "python3 gen.py"],
            "Use `python3`, not `python`, which fails with “python: command not found”.",
        ),
        (
            "pytest -q",
            "zsh: command not found: pytest",
            ["uv run pytest -q"],
            "Use `uv run pytest`, not `pytest`, which fails with “command not found: pytest”.",
        ),
        (
            "npm install",
            "npm ERR! ERESOLVE unable to resolve",
            ["npm install --legacy-peer-deps"],
            "Pass `--legacy-peer-deps` to `npm install`; "
            "otherwise it fails with “ERESOLVE unable to resolve”.",
        ),
        (
            "grep -P 'a+' log",
            "grep: invalid option -- P",
            ["grep -E 'a+' log"],
            "Do not pass `-P` to `grep`: it answers “grep: invalid option -- P”.",
        ),
        (
            "npm test",
            'npm error Missing script: "test"',
            ["cd web && npm test"],
            'Run `npm test` from `web`; elsewhere it fails with “Missing script: "test"”.',
        ),
        (
            "npm test",
            'npm error Missing script: "test"',
            ["cd /home/sample/work/shop/web && npm test"],
            'Run `npm test` from `web`; elsewhere it fails with “Missing script: "test"”.',
        ),
        (
            "npm test",
            'npm error Missing script: "test"',
            ["cat package.json", "npm run test:unit"],
            'Use `npm run test:unit`, not `npm test`, which fails with “Missing script: "test"”.',
        ),
        (
            "make test",
            "Error: connection refused",
            ["docker compose up -d db", "make test"],
            "Run `docker compose up -d db` before `make test`, "
            "which otherwise fails with “Error: connection refused”.",
        ),
        (
            "npm run build",
            "Error: Cannot find module '.prisma/client'",
            ["npx prisma generate && npm run build"],
            "Run `npx prisma generate` before `npm run build`, which otherwise fails with "
            "“Error: Cannot find module '.prisma/client'”.",
        ),
        (
            "pip install fastapi[all]",
            "zsh: no matches found: fastapi[all]",
            ["pip install 'fastapi[all]'"],
            "Quote arguments that hold `*`, `?` or `[` in shell commands: zsh aborts the command with "
            "“no matches found” when an unquoted glob matches nothing.",
        ),
    ],
)
def test_a_retry_that_differs_teaches_the_difference(failed, error, then, text):
    run = Script().run(failed, error, 1)
    for command in then:
        run.run(command)
    (lesson,) = run.lessons
    assert lesson.text == text
    assert (lesson.steps[0].origin, lesson.steps[0].quote) == ("tool", error)
    assert [step.line for step in run.steps if step.key == lesson.steps[0].key] == [3]
    assert lesson.steps[-1].quote == then[-1]


@pytest.mark.parametrize(
    ("failed", "error", "then", "opening"),
    [
        ("helm list", "Error: forbidden", ["helm --kube-context dev list"], "Pass `--kube-context dev` to"),
        (
            "rake db:seed",
            "LoadError: wrong rake",
            ["bundle exec rake db:seed"],
            "Use `bundle exec rake db:seed`",
        ),
        ("mvn verify", "Maven version 3.9 is required", ["./mvnw verify"], "Use `./mvnw`, not `mvn`"),
        (
            "mix test",
            "error: stale schema",
            ["mix ecto.migrate", "mix test"],
            "Run `mix ecto.migrate` before",
        ),
        (
            "make docs",
            "No rule to make target 'docs'",
            ["cd site", "make docs"],
            "Run `make docs` from `site`",
        ),
        (
            "hg push",
            "abort: push creates a new remote head",
            ["ls", "hg pull --rebase", "hg push"],
            "When `hg push` fails with “abort: push creates a new remote head”, run `hg pull --rebase`",
        ),
    ],
)
def test_remedies_do_not_depend_on_the_ecosystem(failed, error, then, opening):
    run = Script().run(failed, error, 1)
    for command in then:
        run.run(command)
    (text,) = run.texts
    assert text.startswith(opening)


def test_one_cause_met_twice_is_one_lesson():
    run = Script()
    for command in ("cargo fetch", "git fetch"):
        run.run(command, "fatal: Could not resolve host: example.test", 128)
        run.run(command, sandbox_permissions="require_escalated")
    (lesson,) = run.lessons
    assert lesson.text.startswith("Run `cargo fetch` with escalated permissions: the sandbox has no network")
    assert len(lesson.steps) == 6


@pytest.mark.parametrize(
    ("diagnostic", "rule"),
    [
        ("app/a.py:3:9: DTZ005 `datetime.now()` called without a `tz` argument", "DTZ005"),
        ("  4:1  error  Use the shared client, not axios  no-restricted-imports", "no-restricted-imports"),
        ("a.go:9:2: error returned from external package is unwrapped (wrapcheck)", "wrapcheck"),
        ("PTH123 `open()` should be replaced by `Path.open()`\n --> a.py:2:1\nFound 1 error.", "PTH123"),
        (
            "error: used `unwrap()` on an `Option` value\n = note: `-D clippy::unwrap-used`",
            "clippy::unwrap-used",
        ),
        ("a.ts(1,9): error TS1484: Import it as a type when 'verbatimModuleSyntax' is enabled.", "TS1484"),
    ],
)
def test_a_lint_rule_that_had_to_be_obeyed(diagnostic, rule):
    (lesson,) = Script().run("make lint", diagnostic, 1).edit("app/a").run("make lint").lessons
    assert lesson.text.startswith(f"`make lint` enforces the `{rule}` rule, as in")
    assert lesson.sessions == 2


def diagnosed(edited):
    run = Script().run("pytest | tail -3", FAILED)
    run.agent("The problem is that `Money.round` only accepts whole cents.")
    return run.edit(edited, "total = Money.round(int(amount))").run("pytest | tail -3", PASSED)


def test_editing_a_test_until_it_passes_is_neither_lesson_nor_success():
    extraction = diagnosed("tests/test_cart.py").extract()
    assert (extraction.lessons, extraction.outcome) == ((), Outcome.UNKNOWN)


def linted():
    run = Script().run("make lint", "cart.py:3:9: DTZ005 `datetime.now()` called without a `tz` argument", 1)
    return run.edit("src/cart.py", "now = datetime.now(LOCAL_ZONE)").run("make lint")


@pytest.mark.parametrize(
    "said", ["no, your change to cart.py is wrong", "now = datetime.now(LOCAL_ZONE)\nthat is not correct"]
)
def test_a_later_correction_cancels_the_fix(said):
    extraction = linted().person(said).extract()
    assert extraction.lessons == ()
    assert extraction.left_out["fixes that a person later corrected"] == 1


def test_a_correction_about_something_else_does_not():
    assert len(linted().person("never add emojis to the changelog").lessons) == 2


@pytest.mark.parametrize(
    "run",
    [
        Script().run("rg coupon src", "", 1).run("rg -i coupon src"),
        Script().run("ls docs", "ls: docs: No such file or directory", 1).run("cd web && ls docs"),
        Script().run("pytest", FAILED, 1).run("pytest", PASSED),
        Script().run("pytest", FAILED, 1).run("pytest -k shipping", PASSED),
        Script().run("pytest", FAILED, 1).edit("src/cart.py").run("pytest", PASSED),
        Script().run("git commit -m x", "hook failed", 1).run("git commit -m x --no-verify"),
        Script()
        .run("gh pr list", "<tool_use_error>Cancelled</tool_use_error>", 1)
        .run("gh pr list --limit 5"),
        Script().run("make lint", "a.py:1:1: F401 `os` imported but unused", 1).edit("a.py").run("make lint"),
        Script().run("pytest", "KeyError: 'A'", 1).run("A=1 pytest | tail", FAILED),
        Script().run("pytest", FAILED, 1).run("pip install rich").run("pytest", PASSED),
        Script().run("npm ci", "npm ERR! ETIMEDOUT", 1).run("npm ci --no-audit"),
        Script().run("cargo test", "test result: FAILED. 1 failed", 1).run("cargo test --no-run"),
        Script().run("git push --dry-run", "error: unknown option `dry-run'", 1).run("git status"),
        Script().run("rm out", "rm: out: No such file or directory", 1).run("git clone ../shop out"),
        Script().run("go build", "FAIL: undefined", 1).run("rm internal/sync/a.bak").run("go build"),
    ],
    ids=[
        "search",
        "look",
        "flaky",
        "narrowed",
        "routine",
        "bypass",
        "harness",
        "slip",
        "still-failing",
        "coincidence",
        "network",
        "not-run",
        "another-subcommand",
        "another-job",
        "a-path-is-no-verb",
    ],
)
def test_no_real_fix_no_lesson(run):
    extraction = run.extract()
    assert extraction.lessons == () and extraction.left_out


@pytest.mark.parametrize(
    ("run", "outcome"),
    [
        (Script().edit("a.py").run("pytest", PASSED).edit("README.md"), Outcome.SUCCESS),
        (Script().run("pytest | tail", "ERROR: logged by a test\n" + PASSED), Outcome.SUCCESS),
        (Script().edit("a.py").run("pytest | tail", FAILED).agent("All tests pass!"), Outcome.FAILURE),
        (Script().run("pytest", PASSED).run("ruff check | tail", "Found 2 errors."), Outcome.FAILURE),
        (Script().run("pytest", PASSED).edit("a.py"), Outcome.UNKNOWN),
        (Script().run("pytest", PASSED).run("sed -i s/a/b/ a.py"), Outcome.UNKNOWN),
        (Script().run("pytest | head -1", "platform linux"), Outcome.UNKNOWN),
        (Script().run("pytest -k x", "=== 9 deselected in 0.1s ===", 5), Outcome.UNKNOWN),
        (Script().run("pytest", PASSED).person("it still fails for me"), Outcome.UNKNOWN),
        (Script().edit("a.py").run("submit", "Submitted"), Outcome.UNKNOWN),
    ],
)
def test_the_outcome_comes_from_the_final_checks(run, outcome):
    assert run.extract().outcome is outcome


def test_a_reward_outranks_the_checks():
    run = Script().run("pytest", PASSED)
    run.info.outcome = Outcome.FAILURE
    assert run.extract().outcome is Outcome.FAILURE
