import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memgate.checks.matching import hits, prove
from memgate.checks.portable.action import Action
from memgate.checks.portable.matcher import subject_hit
from memgate.checks.portable.patterns import by_library
from memgate.checks.portable.prerequisites import unmet
from memgate.checks.schema import Sample, parse_check, parse_rule, stages_for
from memgate.errors import Invalid
from tests.checks.cases import CASES, LINT_FIRST, NPM, code, command, imports, sample


@pytest.mark.parametrize(("data", "violations", "allowed"), CASES, ids=[str(case[0])[9:60] for case in CASES])
def test_a_check_hits_violations_and_spares_near_misses(data, violations, allowed):
    check = parse_check(data)
    assert [each for each in violations if not hits(check, sample(each))] == []
    assert [each for each in allowed if hits(check, sample(each))] == []
    prove(check, [sample(each) for each in violations], [sample(each) for each in allowed])
    assert parse_check(check.as_json()) == check


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (code("python", " "), "empty"),
        (command(), "empty"),
        (code("python", "$A"), "matches everything"),
        (code("python", "$$$"), "matches everything"),
        (command("*"), "matches everything"),
        (imports("python", "*"), "matches everything"),
        ({"kind": "path", "globs": ["**/*"]}, "matches everything"),
        (code("cobol", "a"), "'python'"),
        (code("python", "a()\nb()"), "ast-grep cannot use"),
        (code("python", "$A()", where={"B": "x"}), r"\$B"),
        (command("npm install"), "each word"),
        (command("npm", flag=["-g"]), "flag"),
        ({"kind": "path", "globs": ["../a"]}, "inside the repository"),
        ({"kind": "path", "globs": ["{a,b}" * 30]}, "alternatives"),
        ({"argv": ["a"]}, "kind"),
        ({"kind": "reminder"}, "needs"),
        ({"kind": "prerequisite", "run": [["make lint"]]}, "each word"),
        ({"kind": "prerequisite", "run": [["fmt", "&&", "lint"]]}, "any_of"),
        ({"kind": "prerequisite", "run": [["make", "lint"]], "before": [["make"]]}, "could never run"),
    ],
)
def test_a_bad_check_is_refused_with_the_cause(data, cause):
    with pytest.raises(Invalid, match=cause):
        parse_check(data)


@pytest.mark.parametrize(
    ("data", "violations", "allowed", "cause"),
    [
        (NPM, ["npm i"], ["ls", "npm add a"], r"hits its own allowed sample 2 \(`npm add a`\)"),
        (code("python", "foo(("), ["foo(1)"], ["bar()"], "misses violation 1"),
        (
            {"kind": "code", "language": "python", "rule": {"kind": "module"}},
            ["a"],
            ["b"],
            "matches everything",
        ),
        (NPM, [], ["ls"], "violations"),
        (NPM, ["npm i"], [], "near miss"),
    ],
)
def test_a_failed_proof_names_the_sample(data, violations, allowed, cause):
    with pytest.raises(Invalid, match=cause):
        prove(parse_check(data), [sample(each) for each in violations], [sample(each) for each in allowed])


def test_each_kind_has_the_stages_that_can_see_it():
    assert stages_for(parse_check(NPM)) == ("remind", "block")
    assert stages_for(parse_check({"kind": "companion", "when": ["a"], "require": ["b"]})) == (
        "remind",
        "lint",
    )
    with pytest.raises(Invalid, match="use remind or block"):
        parse_rule({"name": "a", "revision": 1, "message": "m", "check": NPM, "stage": "lint"})


def fires(check, command="", paths=(), written="", root=""):
    action = Action(command, root=root)
    action.changed += paths
    action.edits += [(path, "", written) for path in paths]
    return subject_hit(check.as_json(), action, by_library) is not None


def test_calls_are_judged_by_what_they_change():
    frozen, banned = (
        parse_check({"kind": "path", "globs": ["sdk/"]}),
        parse_check(imports("python", "requests")),
    )
    for line in ("rm -r sdk", "cd sdk && echo a > b", "sed -i s/a/b/ sdk/a", "git mv sdk/a b", "cp a sdk/"):
        assert fires(frozen, command=line), line
    for line in ("cat sdk/a > b", "cp sdk/a b", "sed -n 1p sdk/a", "rm /tmp/sdk/a", "ls sdk 2>&1"):
        assert not fires(frozen, command=line), line
    assert fires(frozen, command="cd /srv/app && git add sdk/a", root="/srv/app")
    assert fires(banned, paths=["a.py"], written="import requests")
    assert fires(banned, command="cat > a.py <<'EOF'\nimport requests\nEOF")
    assert not fires(banned, paths=["a.md"], written="import requests")


@pytest.mark.parametrize(
    ("line", "is_hit"),
    [
        *(
            (line, True)
            for line in ("rm -rf src", "mv src old", "rm -rf .", "git -C sdk rm a.py", "cp /tmp/uv.lock .")
        ),
        *((line, True) for line in ("cp -t web a.lock", "perl -pi -e s/a/b/ sdk/a", "find sdk -delete")),
        ('echo x > "$PWD/sdk/a.py"', True),
        ('cd /tmp; cd "$CLAUDE_PROJECT_DIR" && rm sdk/a.py', True),
        ('cd web; cd "$(git rev-parse --show-toplevel)" && rm src/gen/a.py', True),
        ('R=$(pwd); cd /tmp; rm "${R}/sdk/a.py"', True),
        ("for f in sdk/*.py; do rm $f; done", True),
        ("rm .claude/worktrees/w1/src/gen/a.py", True),
        ("git worktree add ../w2 && rm ../w2/src/gen/a.py", True),
        *(
            (line, False)
            for line in ("rm -f .git/index.lock", "rm -rf src/app", "rm -rf node_modules", "git add src")
        ),
        *(
            (line, False)
            for line in ("cp uv.lock /tmp/", "git -C /tmp rm sdk/a", "rm $OTHER/sdk/a", "git rm -n sdk/a")
        ),
        ("git -C sdk status > status.txt", False),
    ],
)
def test_a_protected_path_is_known_however_a_command_names_it(line, is_hit):
    check = parse_check({"kind": "path", "globs": ["sdk/", "src/gen/**", "*.lock"]})
    assert (
        subject_hit(check.as_json(), Action(line, "/srv/app", "/srv/app"), by_library) is not None
    ) == is_hit


def test_text_that_is_piped_into_a_file_is_an_edit():
    banned = parse_check(imports("python", "requests"))
    assert fires(banned, command="echo 'import requests' | tee -a src/a.py")
    assert fires(banned, command="printf 'import os\\nimport requests\\n' >> a.py")
    assert not fires(banned, command="echo 'import requests' | tee notes.md")


def test_a_session_is_judged_turn_by_turn_and_an_unknown_status_counts_as_a_pass():
    check = {"kind": "any_of", "checks": [LINT_FIRST, {"kind": "prerequisite", "run": [["make", "test"]]}]}
    end = (None, None)
    steps = [(Action("touch a.go"), True), end, (Action("ls"), True), end, (Action("git push"), True)]
    steps += [(Action("make lint | tail"), None), (Action("git push"), True)]
    assert list(unmet(check, steps)) == [
        (1, "`make test` has not run since a.go was changed."),
        (4, "`make lint` or `golangci-lint run` has not run since a.go was changed."),
    ]


CHECKS = [parse_check(case[0]) for case in CASES]
PIECES = [
    *"\"'`\\(){}<>|&;#$=\n ,.*/",
    "<<",
    "$(",
    "npm",
    "bash -c",
    "import",
    "from",
    "use",
    "requests",
    "axios",
    "-",
    "std",
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gets_an_answer_and_a_comment_never_runs(text):
    assert {hits(check, Sample(text)) for check in CHECKS} <= {True, False}
    assert not hits(CHECKS[0], Sample("# npm install " + text.replace("\n", " ")))
    assert hits(CHECKS[0], Sample("npm install\n" + text))
