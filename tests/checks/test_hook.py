"""The exported hook, started by each client's own configuration and fed that client's events."""

import ast
import json
import shutil
import sys
from collections import Counter

import pytest

from memgate.checks.exporters import enforcement, export
from memgate.checks.exporters.clients import CLIENTS
from memgate.checks.matching import hits
from memgate.checks.portable.patterns import by_tokens, is_plain
from memgate.checks.schema import parse_check
from tests.checks.cases import AWKWARD, CASES, LESSONS, code, command, rule, sample
from tests.checks.checkout import BIN

WIPE = rule("no-wipe", command("demo-wipe"), "block", ["demo-wipe"], ["ls"], AWKWARD)
SILENCE = {"claude-code": "", "codex": "", "cursor": '{"permission":"allow"}', "gemini": "{}", "copilot": ""}
SHELL = {
    "claude-code": "Bash",
    "codex": "Bash",
    "cursor": "Shell",
    "gemini": "run_shell_command",
    "copilot": "bash",
}


@pytest.fixture
def checkout(checkout, tmp_path):
    """With a Python that has no packages, and no ast-grep."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(sys.executable)
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    checkout.full_path, checkout.env["PATH"] = checkout.env["PATH"], str(tmp_path / "bin")
    return checkout


def event(checkout, client, tool, arguments, after=False, cwd="."):
    place = str(checkout.root / cwd)
    if client == "copilot":
        result = {"toolResult": {"resultType": "success"}} if after else {}
        return {
            "sessionId": "s1",
            "cwd": place,
            "toolName": tool,
            "toolArgs": json.dumps(arguments),
            **result,
        }
    name = CLIENTS[client].events[-1 if after else 0]
    session = {"conversation_id": "s1", "cursor_version": "2"} if client == "cursor" else {"session_id": "s1"}
    return {**session, "cwd": place, "hook_event_name": name, "tool_name": tool, "tool_input": arguments}


def send(checkout, client, payload, cwd=".", **env):
    settings = json.loads((checkout.root / f".memgate/clients/{client}.json").read_text())
    entry = settings["hooks"][CLIENTS[client].events[0]][0]
    line = entry.get("bash") or entry.get("hooks", [entry])[0]["command"]
    stdin = payload if isinstance(payload, str) else json.dumps(payload)
    done = checkout.run(line, stdin, cwd, CLAUDE_PROJECT_DIR=str(checkout.root), **env)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def call(checkout, client, tool, after=False, **arguments):
    return send(checkout, client, event(checkout, client, tool, arguments, after))


def spooled(checkout):
    return [
        json.loads(line) for line in (checkout.root / ".memgate/local/hits.jsonl").read_text().splitlines()
    ]


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_is_refused_a_banned_command_and_may_list_files(checkout, client):
    checkout.export(WIPE)
    checkout.commit()
    reason = (
        f"Refused by a rule that this team approved:\n{AWKWARD} [memgate rule no-wipe@1, memory m-no-wipe]"
    )
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    expected = {
        "cursor": {"permission": "deny", "user_message": reason, "agent_message": reason},
        "gemini": {"decision": "deny", "reason": reason},
        "copilot": decision,
    }.get(client, {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}})
    assert json.loads(call(checkout, client, SHELL[client], command="cd x && FOO=1 demo-wipe")) == expected
    for harmless in ("ls", 'echo "demo-wipe"'):
        assert call(checkout, client, SHELL[client], command=harmless) == SILENCE[client]
    [hit] = spooled(checkout)
    assert (hit["rule"], hit["action"], hit["client"], hit["session"]) == ("no-wipe", "block", client, "s1")
    assert checkout.git("status", "--porcelain") == ""


@pytest.mark.parametrize("client", CLIENTS)
def test_a_reminder_comes_at_the_event_that_takes_context(checkout, client):
    checkout.export(WIPE.model_copy(update={"stage": "remind"}))
    late = len(CLIENTS[client].events) > 1
    if late:
        assert call(checkout, client, SHELL[client], command="demo-wipe") == SILENCE[client]
    reply = json.loads(call(checkout, client, SHELL[client], after=late, command="demo-wipe"))
    reply = reply.get("hookSpecificOutput", reply)
    assert AWKWARD in reply.pop("additional_context" if client == "cursor" else "additionalContext")
    assert set(reply) <= {"hookEventName"}
    assert [hit["action"] for hit in spooled(checkout)] == ["remind"]


def test_a_lesson_tied_to_paths_is_shown_once_in_a_session(checkout):
    checkout.export(rule("billing", {"kind": "reminder", "paths": ["billing/"]}, "remind"))
    payload = event(checkout, "claude-code", "Read", {"file_path": str(checkout.root / "billing/a.py")})
    assert "billing@1" in send(checkout, "claude-code", payload)
    assert send(checkout, "claude-code", payload) == ""
    assert "billing@1" in send(checkout, "claude-code", payload | {"session_id": "s2"})


def test_a_companion_rule_never_refuses(checkout):
    checkout.export(rule("migrate", {"kind": "companion", "when": ["models.py"], "require": ["migrations/"]}))
    reply = call(checkout, "claude-code", "Write", file_path="models.py", content="")
    assert "additionalContext" in reply and "deny" not in reply


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("claude-code", "Write", {"file_path": "PATH", "content": "TEXT"}),
        (
            "claude-code",
            "MultiEdit",
            {"file_path": "PATH", "edits": [{"old_string": "x", "new_string": "TEXT"}]},
        ),
        ("claude-code", "Bash", {"command": "cat > 'PATH' <<'EOF'\nTEXT\nEOF"}),
        ("codex", "apply_patch", {"command": "*** Begin Patch\n*** Add File: PATH\n+TEXT\n*** End Patch"}),
        (
            "codex",
            "Bash",
            {"command": ["bash", "-lc", "apply_patch <<'E'\n*** Update File: PATH\n@@\n-x\n+TEXT\nE"]},
        ),
        ("cursor", "Write", {"path": "PATH", "contents": "TEXT"}),
        ("gemini", "replace", {"file_path": "PATH", "old_string": "x", "new_string": "TEXT"}),
        ("copilot", "create", {"path": "PATH", "file_text": "TEXT"}),
    ],
)
def test_edits_are_judged_by_path_and_content(checkout, client, tool, arguments):
    checkout.export(*LESSONS)

    def reply(path, text):
        filled = json.dumps(arguments).replace("PATH", str(checkout.root / path)).replace("TEXT", text)
        return call(checkout, client, tool, **json.loads(filled))

    assert "frozen-sdk@1" in reply("payment-sdk/a.py", "y")
    assert "no-requests@1" in reply("a.py", "import requests")
    assert "no-console-log@1" in reply("a.ts", "console.log(1)")
    assert (
        reply("tests/a.ts", "console.log(1)")
        == reply("../payment-sdk/a.py", "import requests")
        == SILENCE[client]
    )


def test_an_edit_is_judged_in_its_file_and_only_for_what_it_adds(checkout):
    checkout.export(*LESSONS)
    checkout.write("a.vue", "<template>\r\n{{ a.b }} {{ old?.one }}\r\n</template>\r\n<script>c.d</script>")

    def edit(old, new):
        return call(checkout, "claude-code", "Edit", file_path="a.vue", old_string=old, new_string=new)

    assert "no-chaining@1" in edit("a.b", "a?.b")
    assert edit("c.d", "c?.d") == edit("old?.one", "old?.two") == ""


def test_a_move_out_of_a_protected_folder_is_refused_from_a_subfolder(checkout):
    checkout.export(*LESSONS)
    checkout.write("web/a", "")
    patch = "*** Begin Patch\n*** Update File: ../payment-sdk/a.py\n*** Move to: b.py\n*** End Patch"
    payload = event(checkout, "codex", "apply_patch", {"command": patch}, cwd="web")
    assert "frozen-sdk@1" in send(checkout, "codex", payload, cwd="web")


def test_a_pattern_that_needs_ast_grep_uses_it_where_it_is_installed(checkout):
    same = rule("same", code("python", "$A == $A"), "block", ["a == a"], ["a == b"])
    assert "ast-grep" in enforcement(same)[0].reason
    checkout.export(same, *LESSONS)

    def reply(text, **env):
        payload = event(checkout, "claude-code", "Write", {"file_path": "a.py", "content": text})
        return send(checkout, "claude-code", payload, **env)

    assert "same@1" in reply("'é'; x == x", PATH=checkout.full_path)
    assert reply("x == y", PATH=checkout.full_path) == reply("x == x") == ""
    assert "no-requests@1" in reply("x == x\nimport requests")
    (checkout.root.parent / "bin/memgate").symlink_to(BIN / "memgate")  # as pipx installs it
    assert "same@1" in reply("x == x")


def test_tokens_agree_with_ast_grep_on_plain_patterns():
    plain = [case for case in CASES if case[0]["kind"] == "code" and is_plain(case[0], case[0]["language"])]
    assert len(plain) >= 8
    for data, violations, allowed in plain:
        found = [each for each in violations + allowed if hits(parse_check(data), sample(each), by_tokens)]
        assert found == violations


@pytest.mark.parametrize("client", ["claude-code", "cursor"])
def test_a_broken_hook_never_blocks(checkout, client):
    checkout.export(WIPE)
    payload = event(checkout, client, SHELL[client], {"command": "demo-wipe"})
    for garbage in ("", "[]", "{", '{"tool_name": "Bash", "tool_input": 3}'):
        assert send(checkout, client, garbage) == SILENCE[client]
    checkout.write(".memgate/local", "a file where the spool's folder should be")
    assert "deny" in send(checkout, client, payload)
    for name, content in (
        ("rules.json", "<<<<<<< HEAD"),
        ("rules.json", '{"version": 2}'),
        ("hook.py", "def ("),
    ):
        checkout.write(f".memgate/{name}", content)
        assert send(checkout, client, payload) == SILENCE[client]
    (checkout.root / ".memgate/hook.py").unlink()
    assert send(checkout, client, payload) == send(checkout, client, payload, PATH="/none") == SILENCE[client]


def test_the_script_runs_directly_and_tells_the_client_from_the_event(checkout):
    checkout.export(WIPE)
    payload = {"hook_event_name": "beforeShellExecution", "command": "demo-wipe", "cwd": str(checkout.root)}
    assert (
        json.loads(checkout.run("python3 .memgate/hook.py", json.dumps(payload)).stdout)["permission"]
        == "deny"
    )


@pytest.mark.parametrize("name", ["hook.py", "check.py"])
def test_a_joined_script_is_python_3_9_and_defines_each_name_once(name):
    tree = ast.parse(export([])[name], feature_version=(3, 9))
    defined = Counter(node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    assigned = (target for node in tree.body if isinstance(node, ast.Assign) for target in node.targets)
    defined.update(target.id for target in assigned if isinstance(target, ast.Name))
    assert [each for each, count in defined.items() if count > 1] == ["TYPE_CHECKING"]
