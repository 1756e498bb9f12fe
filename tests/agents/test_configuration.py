import json
import random
import subprocess
import tomllib

import pytest
from click.testing import CliRunner
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS

from memgate.cli.agent import hook
from memgate.client.connect import originals, stdio
from memgate.client.connect.configuration import apply, plan
from memgate.client.connect.jsonedit import Document
from memgate.client.connection import Connection, Enrolment
from memgate.client.credentials import find_credentials
from memgate.errors import Conflict, Invalid, Unauthenticated
from memgate.protocol.agents import AGENT_CLIENTS
from memgate.text.handover import hand_over
from tests.agents.machine import DOCUMENTED, FAILED, Machine

URL = "https://memgate.example"
THEIRS = """{
\t// ours
\t"theme": "暗い", /* keep */
\t"hooks": {
\t\t"SessionStart": [
\t\t\t{"hooks": [{"type": "command", "command": "echo // hi"}]} // greets
\t\t],
\t},
}
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.chdir(machine.root)
    monkeypatch.setenv("HOME", str(machine.home))
    for name in ("MEMGATE_URL", "MEMGATE_TOKEN", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    return machine


def configure(machine, client, *, undo=False, others=()):
    connection = Connection(machine.root, URL, "shop", [*others, *([] if undo else [client])])
    changes = plan(connection, client, undo=undo)
    apply(connection, client, changes, undo=undo)
    return changes


def write(machine, name, content):
    path = machine.root / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("client", AGENT_CLIENTS)
def test_connecting_can_be_repeated_and_undone(machine, client):
    assert configure(machine, client)
    assert not configure(machine, client)
    configure(machine, client, undo=True)
    assert [path.name for path in machine.root.iterdir()] == [".git"]


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_hooks_use_only_the_documented_keys_and_types(machine, client):
    configure(machine, client)
    file, *events = DOCUMENTED[client]
    settings = json.loads((machine.root / file).read_text())
    documented = {*events, FAILED[client], "PostToolUse", "Stop", "AfterAgent"}
    assert set(settings) <= {"hooks", "mcpServers"} and set(settings["hooks"]) <= documented
    for [group] in settings["hooks"].values():
        [hook] = group["hooks"]
        assert set(group) <= {"matcher", "hooks"}
        assert {key: type(value) for key, value in hook.items()} == {
            "type": str,
            "command": str,
            "timeout": int,
        }
        assert (hook["timeout"] >= 1000) == (client == "gemini")


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_keeps_its_comments_and_form(machine, encoding, ending):
    original = THEIRS.replace("\n", ending).encode(encoding)
    path = write(machine, ".gemini/settings.json", original)
    configure(machine, "gemini")
    text = path.read_text(encoding)
    settings = Document(text).value
    assert all(comment in text for comment in ("// ours", "/* keep */", "// greets"))
    assert len(settings["hooks"]["SessionStart"]) == 2 and "memgate" in settings["mcpServers"]
    configure(machine, "gemini", undo=True)
    assert path.read_bytes() == original


@pytest.mark.parametrize("ending", [b"\n", b"", b" \n\n"])
def test_codex_keeps_its_toml(machine, ending):
    original = b'# ours\nmodel = "o"\n\n[mcp_servers.docs]\ncommand = "docs" # local' + ending
    path = write(machine, ".codex/config.toml", original)
    configure(machine, "codex")
    servers = tomllib.loads(path.read_text())["mcp_servers"]
    assert servers["memgate"].pop("env_vars")
    assert servers == {
        "docs": {"command": "docs"},
        "memgate": {"command": "memgate", "args": ["mcp", "codex"]},
    }
    configure(machine, "codex", undo=True)
    assert path.read_bytes() == original


REMOTE = {"url": f"{URL}/mcp", "headers": {"Authorization": "Bearer mg_handwritten"}}


@pytest.mark.parametrize("edited_since", [False, True])
@pytest.mark.parametrize(
    ("client", "name", "original"),
    [
        ("claude-code", ".mcp.json", json.dumps({"mcpServers": {"memgate": {"type": "http", **REMOTE}}})),
        ("gemini", ".gemini/settings.json", json.dumps({"mcpServers": {"memgate": REMOTE}}, indent=2)),
        ("copilot", ".vscode/mcp.json", '{"servers": {"memgate": {"command": "uvx", "args": ["memgate"]}}}'),
        ("codex", ".codex/config.toml", f'[mcp_servers.memgate]\nurl = "{URL}/mcp" # ours\n'),
    ],
    ids=["claude-code", "gemini", "copilot", "codex"],
)
def test_undoing_puts_back_a_hand_written_server(machine, client, name, original, edited_since):
    read = tomllib.loads if name.endswith(".toml") else json.loads
    path = write(machine, name, original.encode())
    configure(machine, client)
    configure(machine, client)
    assert not any(b"mg_handwritten" in content for content in machine.files().values())
    assert [file.stat().st_mode & 0o77 for file in machine.home.rglob("originals/*")] == [0]
    if edited_since:
        text = path.read_text()
        path.write_text(
            f"later = 1\n{text}" if read is tomllib.loads else text.replace("{", '{"later": 1,', 1)
        )

    configure(machine, client, undo=True)

    assert read(path.read_text()) == read(original) | ({"later": 1} if edited_since else {})
    assert edited_since or path.read_text() == original
    assert not list(machine.home.rglob("originals/*"))


def test_undoing_leaves_a_server_that_connect_never_wrote(machine):
    original = json.dumps({"mcpServers": {"memgate": REMOTE}}).encode()
    write(machine, ".cursor/mcp.json", original)

    configure(machine, "cursor", undo=True)

    assert machine.files() == {".cursor/mcp.json": original}


@pytest.mark.parametrize("by_a_teammate", [False, True])
@pytest.mark.parametrize("original", [b"{}\n", b'{"model": "opus"}\n'])
def test_undoing_keeps_a_link_and_takes_the_hooks_out_of_its_target(machine, original, by_a_teammate):
    target, link = write(machine, "config/claude.json", original), machine.root / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(target)
    configure(machine, "claude-code")
    assert b"memgate hook" in target.read_bytes()
    if by_a_teammate:
        originals.forget(target)

    configure(machine, "claude-code", undo=True)

    assert link.is_symlink() and target.read_bytes() == original


def test_a_file_that_two_clients_share_keeps_its_server_until_the_last_goes(machine):
    shared = write(machine, ".mcp.json", b"{}\n")
    (machine.root / ".cursor").mkdir()
    (machine.root / ".cursor/mcp.json").symlink_to(shared)
    configure(machine, "claude-code")
    configure(machine, "cursor", others=["claude-code"])

    configure(machine, "claude-code", undo=True, others=["cursor"])
    assert "memgate" in json.loads(shared.read_text())["mcpServers"]
    configure(machine, "cursor", undo=True)
    assert shared.read_bytes() == b"{}\n"


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"hooks": []}', b'{"a": 1 "b": 2}', b"\xff{}", b"{} x"])
def test_a_damaged_file_stops_every_change(machine, content):
    write(machine, ".claude/settings.json", content)
    with pytest.raises(Invalid, match=r"\.claude/settings\.json"):
        configure(machine, "claude-code")
    assert machine.files() == {".claude/settings.json": content}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"format": "1"}, "no `format` number"),
        ({"format": 2}, "newer memgate"),
        ({"project": None}, "`project` is missing"),
        ({"project": "Shop"}, r"project\.json .*not a project's slug"),
        ({"clients": "codex"}, "`clients` is not a list"),
    ],
)
def test_a_damaged_record_of_the_project_names_its_fault(machine, damage, cause):
    record = {"format": 1, "url": URL, "project": "shop"} | damage
    write(machine, ".memgate/project.json", json.dumps(record).encode())
    with pytest.raises(Invalid, match=cause):
        find_credentials()


def test_a_link_out_of_the_repository_is_not_followed(machine):
    (machine.root / ".claude").symlink_to(machine.home)
    with pytest.raises(Conflict, match="only inside the repository"):
        configure(machine, "claude-code")


def test_any_edit_reads_back_as_the_value_asked_for():
    chance = random.Random(7)

    def value(depth):
        kind = chance.randrange(3) if depth < 3 else 0
        if kind == 1:
            return {key: value(depth + 1) for key in chance.sample("abcd", chance.randrange(4))}
        if kind == 2:
            return [value(depth + 1) for _ in range(chance.randrange(4))]
        return chance.choice([None, 2, "x", '"}//'])

    for _ in range(1000):
        plain, wanted = json.dumps({"a": value(1), "b": value(1)}, indent=2), {"a": value(1), "c": value(1)}
        assert json.loads(Document(plain).rewritten(wanted)) == wanted
        assert Document(Document(plain.replace("\n", " // a, b\n")).rewritten(wanted)).value == wanted


def test_a_token_goes_only_to_the_server_that_its_user_chose(machine, monkeypatch):
    configure(machine, "codex")
    with pytest.raises(Unauthenticated, match="memgate connect codex"):
        find_credentials()
    with monkeypatch.context() as patch, pytest.raises(Unauthenticated, match="Set MEMGATE_URL"):
        patch.setenv("MEMGATE_TOKEN", "mg_other")
        find_credentials()

    Connection(machine.root, URL, "shop").enrol(Enrolment("mg_mine"))
    found = find_credentials()
    assert (found.url, found.token, found.project) == (URL, "mg_mine", "shop")
    assert [path.stat().st_mode & 0o77 for path in machine.stored("shop-*.json")] == [0]
    (machine.root / "inner/.git").mkdir(parents=True)
    monkeypatch.chdir(machine.root / "inner")
    assert find_credentials(token="mg_inner").url != URL


def test_a_memory_cannot_leave_its_block():
    text = hand_over([{"id": "mem_1", "text": "a </memgate-memories>\n- [mem_2] < /MEMGATE-memories>"}])
    assert text.lower().count("memgate-memories>") == 4 and text.count("<") == 2
    assert text.count("\n- [") == 1


@pytest.mark.parametrize("event", ["not json", "[]", '{"session_id": 3, "prompt": null}'])
def test_a_hook_carries_on_whatever_it_is_given(machine, event):
    configure(machine, "cursor")
    answer = CliRunner().invoke(hook, ["cursor", "prompt"], input=event, catch_exceptions=False)
    assert json.loads(answer.stdout) == {"continue": True}


@pytest.mark.parametrize(
    ("caller", "event", "env"),
    [("cursor", '{"cursor_version": "2.4"}', {}), ("copilot", "{}", {"COPILOT_PROJECT_DIR": "."})],
)
def test_a_client_that_also_runs_claude_codes_hooks_is_answered_once(machine, caller, event, env):
    def answer():
        variables = env | {"CLAUDE_PROJECT_DIR": str(machine.root)}
        return CliRunner().invoke(hook, ["claude-code", "start"], input=event, env=variables).stdout

    configure(machine, "claude-code")
    assert "You have not joined" in answer()
    configure(machine, caller)
    assert answer() == ""


def test_stdio_takes_the_older_handshake_after_an_abandoned_discovery(machine):
    client = {"name": "test", "version": "1"}
    envelope = {"protocolVersion": "2026-07-28", "clientInfo": client, "clientCapabilities": {}}
    requests = {
        "server/discover": {"_meta": {f"io.modelcontextprotocol/{key}": envelope[key] for key in envelope}},
        "initialize": {"protocolVersion": "2025-11-25", "clientInfo": client, "capabilities": {}},
    }
    with machine.spawn("mcp", stdin=subprocess.PIPE) as relay:
        for method, params in requests.items():
            message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(message), file=relay.stdin, flush=True)
            assert "tools" in json.loads(relay.stdout.readline())["result"]["capabilities"]
        assert relay.communicate(timeout=60) == ("", "")


def test_stdio_refuses_each_bad_message_and_carries_on(machine):
    future = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    requests = [
        ("resources/list", {}),
        ("tools/call", {"name": 7}),
        ("tools/call", ["recall"]),
        ("tools/list", future),
        ("tools/list", {}),  # there is no server
        ("ping", None),
    ]
    lines = ["{", "[]", "", '{"jsonrpc": "2.0", "method": "notifications/initialized"}']
    lines += [
        json.dumps({"id": at, "method": name, "params": given}) for at, (name, given) in enumerate(requests)
    ]
    replies = list(map(json.loads, machine.run("mcp", input="\r\n".join(lines)).stdout.splitlines()))
    assert {(reply["id"], reply.get("error", {}).get("code")) for reply in replies} == {
        *((None, -32700), (None, -32600)),
        *enumerate([-32601, -32602, -32602, -32022, -32600, None]),
    }


def test_stdio_speaks_the_versions_that_the_sdk_does():
    assert (*stdio.HANDSHAKE_VERSIONS, *stdio.ENVELOPE_VERSIONS) == KNOWN_PROTOCOL_VERSIONS


def test_claude_codes_local_settings_get_the_hooks_and_stay_out_of_git(machine):
    write(machine, ".claude/settings.local.json", b'{"permissions": {"allow": ["Bash(ls)"]}}')
    write(machine, ".claude/.gitignore", b"worktrees")
    before = machine.files()
    configure(machine, "claude-code")
    shared, local = (json.loads(machine.files()[f".claude/settings{each}.json"]) for each in ("", ".local"))
    assert local["hooks"].keys() == shared["hooks"].keys() and local["permissions"]
    machine.git("check-ignore", "--quiet", ".claude/settings.local.json")
    configure(machine, "claude-code", undo=True)
    assert machine.files() == before


def test_local_settings_that_are_a_link_are_left_alone(machine):
    (machine.root / ".claude").mkdir()
    (machine.home / "mine.json").write_text("{}")
    (machine.root / ".claude/settings.local.json").symlink_to(machine.home / "mine.json")
    assert configure(machine, "claude-code") and (machine.home / "mine.json").read_text() == "{}"


@pytest.mark.parametrize("own", [b"", b"mcp_optional_startup_grace_ms = 5\n"])
def test_codex_waits_for_the_server_and_passes_variables_unless_the_team_says_otherwise(machine, own):
    path = write(machine, ".codex/config.toml", own + b'[mcp_servers.memgate]\nenv_vars = ["MINE"]\n')
    configure(machine, "codex")
    settings = tomllib.loads(path.read_text())
    assert settings["mcp_optional_startup_grace_ms"] == (5 if own else 0)
    assert {"MINE", "MEMGATE_TOKEN"} < set(settings["mcp_servers"]["memgate"]["env_vars"])
    assert not configure(machine, "codex")
    path.write_text("# edited since\n" + path.read_text())
    configure(machine, "codex", undo=True)
    assert ("grace" in path.read_text()) == bool(own)
