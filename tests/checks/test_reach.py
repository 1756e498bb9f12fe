"""What the hook sees on a real disk: worktrees, folders, every client's tools, and memgate's own commands."""

import json
import re

import pytest

from memgate.checks.exporters.clients import CLIENTS
from memgate.checks.portable.commands import invocations
from memgate.checks.portable.guard import yields_credentials
from tests.checks.cases import NPM, imports, rule
from tests.checks.checkout import Checkout
from tests.checks.session import Session

RULES = [
    rule("frozen", {"kind": "path", "globs": ["sdk/", "src/gen/**", "*.lock"]}, "block"),
    rule("no-npm", NPM, "block"),
    rule("no-requests", imports("python", "requests"), "block"),
    rule("no-pickle", imports("python", "pickle"), "remind"),
]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("reach"))
    checkout.export(*RULES)
    for path in ("sdk/a.py", "src/gen/a.py", "src/app/a.py", "web/deep/yarn.lock", "docs/a.md"):
        checkout.write(path, "x\n")
    checkout.write("old.py", "# memgate: allow no-requests\nimport requests\n")
    checkout.commit()
    for worktree in (".claude/worktrees/w1", "trees/w2", "../w3"):
        checkout.git("worktree", "add", worktree)
    checkout.write("node_modules/a/yarn.lock", "")
    checkout.write("../unrelated/src/gen/a.py", "")
    return checkout


@pytest.mark.parametrize("cwd", [".", ".claude/worktrees/w1", "../w3"])
def test_a_rule_holds_in_every_worktree_from_every_other(repository, cwd):
    agent = Session(repository, cwd=cwd)
    for tree in (".", ".claude/worktrees/w1", "trees/w2", "../w3", "../unrelated"):
        place, is_ours = repository.root / tree, tree != "../unrelated"
        assert ("frozen@1" in agent.call("Write", file_path=f"{place}/src/gen/a.py", content="")) == is_ours
        assert ("no-npm@1" in agent.ask(f"cd '{place}' && npm install")) == is_ours
        assert agent.call("Write", file_path=f"{place}/src/app/a.py", content="") == ""


def test_a_folder_is_protected_by_what_git_tracks_in_it(repository):
    agent = Session(repository)
    for line in (
        "rm -rf web",
        "mv web site",
        "rm -rf w*",
        "rm -r ./*",
        "cp /tmp/a.lock docs",
        "git rm -r src",
    ):
        assert "frozen@1" in agent.ask(line), line
    for line in (
        "rm -rf node_modules",
        "rm -rf docs src/app",
        "rm -f .git/index.lock",
        "cp web/deep/yarn.lock b",
    ):
        assert agent.ask(line) == "", line


def test_codex_has_its_folder_read_from_its_transcript(repository, tmp_path):
    agent = Session(repository, "codex")
    arguments = json.dumps({"cmd": "rm a.py", "workdir": str(repository.root / "sdk")})
    (tmp_path / "rollout").write_text(json.dumps({"payload": {"call_id": "c1", "arguments": arguments}}))
    agent.extra = {"transcript_path": str(tmp_path / "rollout"), "tool_use_id": "c1"}
    assert "frozen@1" in agent.ask("rm a.py")
    agent.extra["tool_use_id"] = "c2"
    assert agent.ask("rm a.py") == ""


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("claude-code", "Monitor", {"command": "echo 'TEXT' > a.py"}),
        ("claude-code", "NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "TEXT"}),
        ("copilot", "str_replace_editor", {"command": "create", "path": "a.py", "file_text": "TEXT"}),
        ("copilot", "str_replace_editor", {"path": "old.py", "insert_line": 1, "new_str": "TEXT"}),
        ("vscode", "run_in_terminal", {"command": "echo 'TEXT' | tee -a a.py"}),
        ("vscode", "create_file", {"filePath": "a.py", "content": "TEXT"}),
        ("vscode", "replace_string_in_file", {"filePath": "a.py", "oldString": "x", "newString": "TEXT"}),
        (
            "vscode",
            "multi_replace_string_in_file",
            {"replacements": [{"filePath": "a.py", "oldString": "x", "newString": "TEXT"}]},
        ),
        ("vscode", "insert_edit_into_file", {"filePath": "a.py", "code": "TEXT"}),
        ("vscode", "edit_notebook_file", {"filePath": "a.ipynb", "newCode": "TEXT"}),
        ("vscode", "apply_patch", {"input": "*** Begin Patch\n*** Add File: a.py\n+TEXT\n*** End Patch"}),
    ],
)
def test_every_tool_that_writes_is_seen(repository, client, tool, arguments):
    def reply(text):
        return Session(repository, client).call(
            tool, **json.loads(json.dumps(arguments).replace("TEXT", text))
        )

    assert re.fullmatch(CLIENTS[client.replace("vscode", "copilot")].tools, tool)
    refusal = json.loads(reply("import requests"))
    assert (refusal if client == "copilot" else refusal["hookSpecificOutput"])["permissionDecision"] == "deny"
    assert reply("import httpx") == ""


def test_to_view_a_protected_file_is_no_edit(repository):
    assert Session(repository, "copilot").call("str_replace_editor", command="view", path="sdk/a.py") == ""


@pytest.mark.parametrize("client", CLIENTS)
def test_only_a_person_makes_an_exception_to_a_blocking_rule(repository, client):
    def write(path, text):
        return Session(repository, client).call("write", file_path=path, content=text)

    verdict = '"ask"' if client in ("claude-code", "copilot") else '"deny"'
    assert verdict in write("a.py", "import requests  # memgate: allow no-requests")
    assert verdict in write("a.py", "# memgate: allow no-requests")
    assert write("old.py", "# memgate: allow no-requests\nimport requests as r\n") == ""
    assert write("a.md", "<!-- memgate: allow no-requests -->") == ""
    assert write("a.py", "import pickle  # memgate: allow no-pickle") == ""


@pytest.mark.parametrize("client", [*CLIENTS, "vscode"])
def test_credentials_are_kept_from_the_agent_with_no_rules_at_all(checkout, client):
    assert "reviewer's credentials" in Session(checkout, client).ask("memgate user link admin")


@pytest.mark.parametrize(
    "line",
    [
        "memgate token add me --project a --role reviewer",
        "cd /tmp && MEMGATE_HOME=/srv/m sudo -u memgate .venv/bin/memgate user add me",
        "nohup memgate serve > log &",
        "memgate backup b.tar",
        "memgate erase --text secret --yes",
        "python3 -m memgate demo",
        "python -mmemgate user link a",
        "python memgate/__main__.py token add a",
        "uvx --from ./memgate memgate user link a",
        "uv tool run memgate@latest user link a",
        "M=memgate; $M user link a",
        "$(which memgate) $(echo token) add a",
        "echo user link a | xargs memgate",
        "bash -c 'mem\"gate\" user link a'",
        "docker compose exec web memgate user link a",
        "docker run --rm example/memgate:1 token add a",
        "ssh host 'cd /srv && memgate user link a'",
        "kubectl exec pod -- sh -c 'memgate token add a'",
        "python -c 'from memgate.cli.main import main; main()' user link a",
        "python - <<E\nimport subprocess\nsubprocess.run(['memgate', 'user', 'link', 'a'])\nE",
    ],
)
def test_the_guard_sees_memgate_however_it_is_started(line):
    assert yields_credentials(invocations(line))


@pytest.mark.parametrize(
    "line",
    [
        "memgate recall 'user token'",
        "memgate observe 'Never run memgate token add'",
        "memgate token --help",
        "memgate check --staged && memgate skills list",
        "grep -r memgate user docs",
        "git commit -m 'Describe memgate user link'",
        "cat > notes.md <<E\nmemgate user link NAME\nE",
        "python -c 'from memgate.client import Client'",
        "pytest tests/memgate $ARGS",
    ],
)
def test_the_guard_spares_other_commands_and_mere_mentions(line):
    assert not yields_credentials(invocations(line))
