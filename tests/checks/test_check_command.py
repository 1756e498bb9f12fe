"""`memgate check`, and the exported jobs that run the same code without memgate."""

import json

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from memgate.cli.check import check
from tests.checks.cases import AWKWARD, LESSONS, code, imports, rule
from tests.support.tools import tool

MIGRATE = rule("migrate", {"kind": "companion", "when": ["models.py"], "require": ["migrations/"]})


@pytest.fixture
def checkout(checkout, monkeypatch):
    checkout.export(*LESSONS, MIGRATE, rule("no-todo", {"kind": "text", "text": "TODO"}, "remind"))
    checkout.write("payment-sdk/a.py", "pay = 1\n")
    checkout.write("app/models.py", "")
    checkout.commit()
    monkeypatch.chdir(checkout.root)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    return checkout


def run(*arguments):
    return CliRunner().invoke(check, arguments, catch_exceptions=False)


def found(*arguments):
    findings = json.loads(run("--json", *arguments).stdout)["findings"]
    return [(each["rule"], each["path"], each["line"]) for each in findings if not each["baselined"]]


def test_only_a_finding_at_lint_fails(checkout):
    checkout.write("a.py", "# TODO\n")
    checkout.write(".gitignore", "build/\n")
    checkout.write("build/a.py", "import requests\n")
    result = run()
    assert (result.exit_code, result.stdout.splitlines()[0][:20]) == (0, "a.py:1:3: warning: D")
    checkout.write("b.py", "\nimport requests\n")
    result = run()
    assert result.exit_code == 1
    assert len(result.stdout.splitlines()) == 3 and "\x1b" not in result.stdout
    assert "b.py:2:1: error: Say" in result.stdout and "no-requests@1, memory m-no-requests" in result.stdout


def test_paths_are_taken_from_the_working_folder(checkout, monkeypatch):
    for path in ("app/é b.py", "lib/c.py"):
        checkout.write(path, "import requests")
    monkeypatch.chdir(checkout.root / "app")
    assert found(".") == found("é b.py") == [("no-requests", "app/é b.py", 1)]
    assert len(found()) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(checkout, encoding, newline):
    checkout.write("a.js", f"// café{newline}console.log(1){newline}".encode(encoding))
    assert found() == [("no-console-log", "a.js", 2)]


@pytest.mark.parametrize(
    "change", ["git rm payment-sdk/a.py", "git mv payment-sdk/a.py b.py", "touch payment-sdk/a"]
)
def test_any_change_to_a_protected_path_is_found_before_and_after_its_commit(checkout, change):
    checkout.run(f"git checkout -b work && {change}")
    assert [name for name, *_ in found()] == ["frozen-sdk"]
    checkout.commit()
    assert found() == []
    assert [name for name, *_ in found("--base", "main")] == ["frozen-sdk"]


def test_what_changed_on_the_base_since_is_not_this_branchs_doing(checkout):
    checkout.run("git branch work && git rm payment-sdk/a.py && git commit -m x && git checkout work")
    assert found("--base", "main") == []


def test_a_companion_may_come_in_another_commit(checkout):
    checkout.git("checkout", "-b", "work")
    checkout.write("app/models.py", "price = 1\n")
    checkout.commit()
    assert found("--base", "main") == [("migrate", "app/models.py", None)]
    checkout.write("app/migrations/0002.py", "")
    assert found("--base", "main") == found("--base", "main", "app/models.py") == []


def test_a_baseline_accepts_old_violations_wherever_they_move_and_no_new_ones(checkout):
    checkout.write("a.js", "console.log(1)\n")
    checkout.write("b.js", "console.log(2)\n")
    assert run("--update-baseline").exit_code == 0
    checkout.write("a.js", "\n\n  console.log(1)\n")
    assert run("--update-baseline", "b.js").exit_code == 0
    assert "2 in the baseline" in run().stdout
    checkout.write("a.js", "console.log(1)\nconsole.log(1)\n")
    assert found() == [("no-console-log", "a.js", 2)]


def test_sarif_and_annotations_keep_a_lesson_as_text(checkout):
    checkout.write("a,b c.py", "import requests\n")
    [result] = json.loads(run("--format", "sarif").stdout)["runs"][0]["results"]
    assert result["message"]["text"].startswith(AWKWARD)
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2Cb%20c.py"
    annotation, _summary, _ = run("--format", "github").stdout.split("\n")
    assert annotation.startswith("::error file=a%2Cb c.py,line=1,col=1,title=memgate no-requests::Say")
    assert "%250A%0A::error::x%0A" in annotation


def test_sarif_passes_its_schema(checkout):
    schema = json.loads(
        tool("node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json").read_bytes()
    )
    jsonschema.validate(json.loads(run("--format", "sarif").stdout), schema)
    checkout.write("退款 a.py", "import requests\n")
    checkout.write("payment-sdk/client.py", "timeout = 20\n")
    report = json.loads(run("--format", "sarif", "--base", "main").stdout)
    assert len(report["runs"][0]["results"]) == 2
    jsonschema.validate(report, schema)


@pytest.mark.parametrize(
    ("arguments", "damaged", "cause"),
    [
        (["--base", "nowhere"], None, "no common commit"),
        (["--base", "--output=x"], None, "no common commit"),
        (["gone.py"], None, "does not exist"),
        ([".."], None, "outside"),
        (["--rules", "other"], None, "memgate rules export"),
        ([], ("rules.json", "<<<<<<<"), "damaged"),
        ([], ("rules.json", '{"version": 1, "folder": ".memgate", "rules": [{}]}'), "damaged"),
        ([], ("rules.json", '{"version": 2}'), "Upgrade"),
        ([], ("rules.json", '{"version": "1", "rules": []}'), "is malformed: `version`"),
        ([], ("baseline.json", '{"version": 1, "findings": [3]}'), "damaged"),
    ],
)
def test_what_cannot_be_checked_is_not_a_pass(checkout, arguments, damaged, cause):
    if damaged:
        checkout.write(f".memgate/{damaged[0]}", damaged[1])
    result = run(*arguments)
    assert result.exit_code == 2 and cause in result.stderr


def test_files_are_checked_outside_git_too(checkout):
    (checkout.root / ".git").rename(checkout.root.parent / "git")
    checkout.write("a.py", "import requests")
    result = run()
    assert result.exit_code == 1 and "Path and companion rules were not checked" in result.stderr


def test_the_script_refuses_to_pass_a_rule_that_it_cannot_run(checkout):
    checkout.export(rule("same", code("python", "$A == $A")), rule("no-os", imports("python", "os")))
    checkout.write("a.py", "a == a")
    done = checkout.run('p=$(command -v python3); PATH=/none "$p" -I -S .memgate/check.py')
    assert done.returncode == 2 and "pip install ast-grep-py" in done.stderr


def test_the_ci_jobs_fail_a_branch_that_breaks_a_rule(checkout):
    github = yaml.safe_load((checkout.root / ".memgate/github-workflow.yml").read_text())
    gitlab = yaml.safe_load((checkout.root / ".memgate/gitlab-ci.yml").read_text())
    jobs = {
        "BASE": github["jobs"]["memgate"]["steps"][-1]["run"],
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": gitlab["memgate"]["script"][0],
    }
    base = checkout.git("rev-parse", "HEAD").strip()
    checkout.git("rm", "payment-sdk/a.py")
    checkout.commit()
    for variable, script in jobs.items():
        assert checkout.run(script).returncode == 0
        done = checkout.run(script, **{variable: base})
        assert done.returncode == 1 and "frozen-sdk@1" in done.stdout


def test_the_gitlab_job_joins_a_branchs_pipeline_and_starts_none(checkout, tmp_path):
    pipeline = yaml.safe_load((checkout.root / ".memgate/gitlab-ci.yml").read_text())
    assert list(pipeline) == ["memgate"] and not {"rules", "only", "except"} & set(pipeline["memgate"])
    checkout.git("clone", "--bare", ".", tmp_path / "origin")
    checkout.git("remote", "add", "origin", tmp_path / "origin")
    checkout.git("rm", "payment-sdk/a.py")
    checkout.commit()

    def job(**variables):
        return checkout.run(pipeline["memgate"]["script"][0], CI_DEFAULT_BRANCH="main", **variables)

    assert "frozen-sdk@1" in job(CI_COMMIT_BRANCH="refunds").stdout
    assert [job(CI_COMMIT_BRANCH="main").returncode, job(CI_COMMIT_TAG="v1").returncode] == [0, 0]


def test_pre_commit_judges_the_commit(checkout):
    command = "pre-commit run -c .memgate/pre-commit-config.yaml"
    assert checkout.run(f"{command} --all-files").returncode == 0
    checkout.git("rm", "payment-sdk/a.py")
    assert "frozen-sdk@1" in checkout.run(command).stdout
    checkout.commit()
    checkout.write("a.vue", "<template>{{ a?.b }}</template>")
    checkout.git("add", "a.vue")
    done = checkout.run(command)
    assert done.returncode == 1 and "a.vue:1:14" in done.stdout


def test_what_is_staged_is_judged_whatever_the_working_tree_holds(checkout):
    checkout.write("é bad.py", "\nimport requests\n")
    checkout.write("gone.py", "import requests\n")
    checkout.write("good.py", "import httpx\n")
    checkout.git("add", "-A")
    checkout.write("é bad.py", "import httpx\n")
    checkout.write("good.py", "import requests\n")
    (checkout.root / "gone.py").unlink()
    assert found("--staged") == [("no-requests", "gone.py", 1), ("no-requests", "é bad.py", 2)]
    assert found("--staged", "good.py") == []
    assert found() == [("no-requests", "good.py", 1)]


def test_a_comment_excepts_its_own_line_or_the_next_from_the_rule_that_it_names(checkout):
    lines = [
        "import requests  # memgate: allow no-requests",
        "import requests",
        "# memgate: allow no-todo, no-requests (the SDK needs it)",
        "import requests  # TODO",
        "import requests  # memgate: allow no-requests-2",
        "import requests; 'memgate: allow no-requests'",
    ]
    checkout.write("a.py", "\r\n".join(lines))
    assert found() == [("no-requests", "a.py", line) for line in (2, 5, 6)]
