"""A teammate runs the Agents page's line against a real server, and then every command that it installed."""

import asyncio
import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from mcp import Client

from memgate.cli.main import FROM_ANYWHERE
from memgate.light import wheel
from memgate.trajectories.formats.compression import zstd
from tests.agents.machine import Machine
from tests.agents.mcp_calls import call
from tests.checks.cases import code
from tests.pull_request.conftest import Shop
from tests.runtime.probes import observe, signed_in_browser
from tests.support import forge, reviews
from tests.support.server import Server, eventually, free_port
from tests.support.tools import CONSTRAINTS, ROOT, uv, uv_program

MOST_BYTES = 80_000_000
LESSON = "Gateway error 117 means the buyer cancelled, so never retry the charge."
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
SKILL = {"name": "reseed", "description": "Reseed the database.", "body": "1. Run `make seed`."}
RULE = {
    "name": "same",
    "message": "Compare two different things.",
    "stage": "lint",
    "check": code("python", "$A == $A"),  # only ast-grep can match a repeated variable
    "violations": [{"text": "a == a"}],
    "allowed": [{"text": "a == b"}],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("light"), env={"MEMGATE_EMBEDDER": "none"}).migrated() as running:
        yield running


@pytest.fixture(scope="module")
def reviewers_token(server):
    token = server.add_token("ada", "reviewer")
    for route, content in (("/observations", {"text": LESSON}), ("/skills", SKILL), ("/rules", RULE)):
        publish(server.api(token), route, content)
    return token


def publish(reviewer, route, content):
    proposal = reviewer.post(route, json=content).raise_for_status().json()["proposal"]["id"]
    digest = reviewer.get(f"/proposals/{proposal}").json()["digest"]
    decision = {"action": "approve", "digest": digest, "override": "A sample."}
    reviewer.post(f"/proposals/{proposal}/decision", json=decision).raise_for_status()


@pytest.fixture(scope="module")
def teammate(server, reviewers_token, tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("teammate"))
    folders = (each for each in os.get_exec_path() if not Path(each, "memgate").exists())
    machine.env["PATH"] = os.pathsep.join([str(Path(uv_program()).parent), *folders])
    # Certificates and mirrors stay as this machine has them.
    installing = {name: value for name, value in server.env.items() if not name.startswith("MEMGATE_")}
    installing |= machine.env | {"UV_CACHE_DIR": uv("cache", "dir").strip(), "UV_PYTHON": sys.executable}
    installing |= {"UV_CONSTRAINT": str(CONSTRAINTS), "UV_COMPILE_BYTECODE": "1"}

    with closing(signed_in_browser(server, server.sign_in_link)) as browser:
        line = html.unescape(re.search(r'id="line">(.+?)</pre>', browser.get("/p/default/agents").text)[1])
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(
            line, shell=True, cwd=machine.root, env=installing, text=True, **pipes
        ) as shell:
            machine.said = ""
            for printed in shell.stdout:
                machine.said += printed
                if asked := re.search(r"code (\S+):\n +(\S+)\n\Z", machine.said):
                    form = {"csrfmiddlewaretoken": browser.cookies["memgate_csrf"], "code": asked[1]}
                    assert "is approved" in browser.post(asked[2], data=form | {"name": "laptop"}).text
    assert shell.returncode == 0, machine.said

    machine.env["PATH"] = f"{machine.home / '.local/bin'}{os.pathsep}{machine.env['PATH']}"
    machine.environment = (machine.home / ".local/bin/memgate").resolve().parents[1]
    machine.git("add", "--all")
    machine.git("commit", "--quiet", "--message", "Connect")
    yield machine
    shutil.rmtree(machine.environment)


@pytest.fixture
def shop(teammate, server, tmp_path, monkeypatch):
    """A checkout whose origin is on the mock forge."""
    monkeypatch.setenv("PATH", teammate.env["PATH"])
    with forge.serving(tmp_path / "home", monkeypatch) as mock:
        agent = SimpleNamespace(actor=SimpleNamespace(project=SimpleNamespace(slug="default")))
        shop = Shop(tmp_path, mock, agent, forge.GITHUB)
        env = os.environ | {"MEMGATE_URL": server.url, "MEMGATE_TOKEN": server.agent_token}
        shop.memgate = lambda *words: subprocess.check_output(
            ["memgate", *words], cwd=shop.root, env=env, text=True
        )
        yield shop


def printed(machine, *arguments, **options):
    return json.loads(machine.run(*arguments, "--json", **options).stdout)


def in_python(machine, program):
    command = [machine.environment / "bin/python", "-c", program]
    return subprocess.check_output(command, cwd=machine.root, env=machine.env, text=True)


def test_every_command_has_a_test_here():
    tested = {name.split("_")[1] for name in globals() if name.startswith("test_")}
    assert FROM_ANYWHERE.keys() - tested == set()


def test_it_fits_in_its_size_with_dependencies_and_bytecode(teammate):
    files = [path for path in teammate.environment.rglob("*") if path.is_file() and not path.is_symlink()]
    assert any(path.suffix == ".pyc" for path in files)
    assert sum(path.stat().st_size for path in files) <= MOST_BYTES


def test_a_server_command_says_what_to_install_and_no_server_is_assumed(teammate):
    refused = teammate.run("token", "add", "--help", check=False)
    assert refused.returncode == 1 and refused.stderr.count("\n") == 1
    assert "memgate-workbench" in refused.stderr and "`pip install .`" in refused.stderr
    here, _, elsewhere = teammate.run("--help").stdout.partition("On the server (not installed here):")
    assert "\n  recall " in here and "\n  serve" not in here and "serve, demo" in elsewhere

    def outside_a_repository(**env):
        options = {"cwd": teammate.home, "env": teammate.env | {"MEMGATE_TOKEN": "mg_made_up"} | env}
        return subprocess.run(["memgate", "recall", "x"], capture_output=True, text=True, **options).stderr

    assert "No memgate server is set here" in outside_a_repository()
    unreachable = outside_a_repository(MEMGATE_URL=f"http://127.0.0.1:{free_port()}")
    assert "Cannot reach" in unreachable and "memgate serve" not in unreachable
    assert not teammate.stored("secret-key")


def test_the_address_that_outlives_upgrades_names_the_same_wheel(server):
    resolved = uv("pip", "compile", "--no-deps", "--no-header", f"{server.url}/client/requirements.txt")
    assert f"memgate-client @ {server.url}/client/{wheel.FILE_NAME}" in resolved


def test_the_python_client(teammate):
    program = "from memgate.client import Client; print(Client().recall('gateway error 117'))"
    assert LESSON in in_python(teammate, program)


def test_connect(teammate):
    assert "Claude Code is connected" in teammate.said and "not on your PATH" in teammate.said
    teammate.run("connect", "codex")
    assert "[mcp_servers.memgate]" in (teammate.root / ".codex/config.toml").read_text()
    assert "Codex" in teammate.run("connect", "--verify", check=False).stdout


def test_recall(teammate):
    assert LESSON in teammate.run("recall", "gateway error 117").stdout


def test_brief(teammate):
    assert LESSON in teammate.run("brief").stdout


def test_observe(teammate):
    observed = printed(teammate, "observe", "Refunds need the ledger's lock, or they post twice.")
    assert observed["proposal"]["status"] == "pending"


def test_review(teammate, server, reviewers_token):
    proposal, reviewer = observe(server)["id"], {"MEMGATE_TOKEN": reviewers_token}
    digest = printed(teammate, "review", "show", proposal, env=reviewer)["digest"]
    teammate.run("review", "decide", proposal, "reject", "--digest", digest, env=reviewer)
    assert proposal in teammate.run("review", "list", "--status", "rejected", env=reviewer).stdout


def test_import_of_files_redacts_them_first(teammate, tmp_path):
    messages = [{"role": "user", "content": f"Use {SECRET}."}, {"role": "assistant", "content": "Done."}]
    (tmp_path / "run.jsonl.zst").write_bytes(zstd.compress(json.dumps({"messages": messages}).encode()))
    (tmp_path / "AGENTS.md").write_text("- Always run the linter before a push, or CI fails.\n", "utf-16")
    files = printed(teammate, "import", "--all", str(tmp_path))["files"]
    assert sorted((file["redactions"], bool(file["result"])) for file in files) == [(0, True), (1, True)]
    assert "\r\x1b[K" in teammate.at_a_terminal("import", "--all", "--dry-run", tmp_path, typing="", env={})


def test_import_of_reviews(shop):
    comments = reviews.thread(f"ann: {reviews.ASKS}", "bo: Done.")
    shop.mock.lists("repos/acme/shop/pulls/comments", lambda request: comments)
    shop.mock.graphql("pullRequest", lambda _: {"repository": {"p7": reviews.resolutions(comments)}})
    assert "github-reviews" in shop.memgate("import", "--reviews")


def test_hook_recalls_blocks_and_captures(teammate, server, reviewers_token):
    session = teammate.session("claude-code")
    session.start()
    assert LESSON in session.prompt("The gateway answers with error 117. What does it mean?")
    written = {"file_path": str(teammate.root / "new.py"), "content": "x == x"}
    assert "same@1" in session._fire("PreToolUse", tool_name="Write", tool_input=written)
    session.end()
    reviewer = server.api(reviewers_token)
    eventually(lambda: reviewer.get("/trajectories", params={"session": session.id}).json()["items"], 90)


def test_spool(teammate, server, reviewers_token):
    waiting = "Stock levels must never be cached, because the warehouse changes them every minute."
    in_python(
        teammate,
        "import pathlib; from memgate.client import connection; from memgate.client.connect import spool\n"
        "here = connection.find_connection(pathlib.Path.cwd())\n"
        f"spool.Spool(here).add_observation({{'text': {waiting!r}}})",
    )
    teammate.run("spool")
    assert "Stock levels" in server.api(reviewers_token).get("/proposals").text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_mcp(teammate, mode):
    async def session():
        async with Client(teammate.mcp_server(), mode=mode) as client:
            assert "observe" in {tool.name for tool in (await client.list_tools()).tools}
            prompts = (await client.list_prompts()).prompts
            assert (
                await client.get_prompt(next(each.name for each in prompts if not each.arguments))
            ).messages
            return await call(client, "recall", task="gateway error 117")

    assert LESSON in asyncio.run(session())


def test_reflect(teammate, tmp_path):
    turns = [
        "Tidy up.",
        "Done.",
        "No, don't edit the lock file, because the resolver overwrites it.",
        "Undone.",
    ]
    messages = [{"role": ("user", "assistant")[at % 2], "content": turn} for at, turn in enumerate(turns)]
    (tmp_path / "run.json").write_text(json.dumps({"session_id": "corrected", "messages": messages}))
    teammate.run("import", str(tmp_path / "run.json"))
    writer = [sys.executable, f"{ROOT}/tests/reflect/scripted_writer.py", f"{tmp_path}/log", "answer"]
    results = printed(teammate, "reflect", "--with", shlex.join(writer))["results"]
    assert sum(result["kept"] for result in results) > 0


def test_replay(teammate):
    assert printed(teammate, "replay").keys() >= {"sessions", "repeats", "reached", "interruptions"}


def test_skills_and_their_trial(teammate):
    assert "make seed" in (teammate.root / ".agents/skills/reseed/SKILL.md").read_text()
    teammate.run("skills", "verify")
    options = ("--run", "true", "--verify", "test -e .agents/skills/reseed", "--runs", "1", "--yes")
    assert "1 of 1" in teammate.run("skills", "trial", "reseed", *options).stdout


def test_rules_are_exported_here_as_the_server_would(teammate):
    teammate.run("rules", "export", "checks")
    for name in ("hook.py", "check.py"):
        assert (teammate.root / "checks" / name).read_text() == (
            teammate.root / ".memgate" / name
        ).read_text()
    assert (teammate.root / "checks/eslint.mjs").exists()


def test_check(teammate):
    (teammate.root / "total.py").write_text("a == b\nx == x\n")
    checked = teammate.run("check", "total.py", check=False)
    assert checked.returncode == 1 and "total.py:2" in checked.stdout and "total.py:1" not in checked.stdout


def test_citations(teammate, server, reviewers_token):
    (teammate.root / "tax.py").write_text("RATE = 20\n")
    evidence = [{"kind": "code", "path": "tax.py", "line": 1, "quote": "RATE = 20"}]
    cited = {"text": "The tax rate is a whole percentage, never a fraction.", "evidence": evidence}
    publish(server.api(reviewers_token), "/observations", cited)
    checked = printed(teammate, "citations")["citations"]
    assert [each["state"] for each in checked if each["path"] == "tax.py"] == ["valid"]


def test_task(teammate):
    task = printed(teammate, "task", "start", "Move the invoices to the new ledger.")["id"]
    teammate.run("task", "add", task, "--finding", "Half of them have no currency.")
    assert "no currency" in teammate.run("task", "show", task).stdout


def test_handoff(teammate):
    task = printed(teammate, "task", "start", "Rotate the keys.")["id"]
    handoff = printed(teammate, "handoff", "create", task, "Two of three are done.")["id"]
    assert "Two of three" in teammate.run("handoff", "claim", handoff).stdout


def test_export_as_markdown(teammate, tmp_path):
    teammate.run("export", str(tmp_path / "copy"))
    assert any(LESSON in path.read_text() for path in (tmp_path / "copy").rglob("*.md"))


def test_export_as_a_pull_request(shop):
    shop.commit({"AGENTS.md": "# Shop\n"})
    assert "/pull/1" in shop.memgate("export", "--pull-request")
    assert {".memgate/rules.json", "memgate.lock"} <= set(shop.changed())
