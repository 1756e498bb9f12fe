"""Runs a release's own client against this server, and keeps its requests for `replaying`.

python -m tests.runtime.releases.record_client VERSION FOLDER_OF_ITS_SOURCE
"""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import Client

from memgate.protocol.lesson_files import BEGIN, END, mark
from tests.agents.machine import Machine
from tests.agents.mcp_calls import call
from tests.runtime.releases.opening import FOLDER
from tests.runtime.releases.replaying import CORE, CUE, DRAFT, LESSON, furnish
from tests.support.server import Server, eventually
from tests.trajectories.logs import ClaudeLog, write_lines

NOTE = "The staging queue drops messages over 256 KB, so store large payloads in S3."
WRITER = Path(__file__).parents[2] / "reflect/scripted_writer.py"
PROPOSE = "import json, sys, memgate.client as c; c.Client().post('/rules', json.load(sys.stdin))"
LISTENER = """
import json, os, httpx, memgate
from memgate.client.connect import direct  # the hooks do without httpx

assert memgate.__file__.startswith(os.environ["RELEASE"])
READ = ("content-type", "accept", "if-none-match", "idempotency-key", "etag", "memgate-", "mcp-")

def keep(request, body, reply):
    exchange = {
        "role": request.headers["authorization"].removeprefix("Bearer "),
        "method": request.method,
        "path": request.url.raw_path.decode(),
        "headers": {name: value for name, value in request.headers.items() if name.startswith(READ)},
        "body": body.decode("latin-1"),
        "status": reply.status_code,
        "reply_headers": {name: value for name, value in reply.headers.items() if name.startswith(READ)},
        "reply": reply.json() if "json" in reply.headers.get("content-type", "") else None,
    }
    with open(os.environ["EXCHANGES"], "a") as file:
        file.write(json.dumps(exchange) + "\\n")

def send(self, request, send=httpx.Client.send, **options):
    body = request.read()
    reply = send(self, request, **options)
    keep(request, body, reply)
    return reply

def post(target, token, path, body, post=direct.post):
    status, answer = post(target, token, path, body)
    headers = target["headers"] | {"Authorization": f"Bearer {token}"}
    request = httpx.Request("POST", target["path"] + path, headers=headers, json=body)
    keep(request, request.read(), httpx.Response(status, json=answer))
    return status, answer

httpx.Client.send, direct.post = send, post
"""


def use_commands(machine, tokens):
    def run(*arguments, **options):
        return machine.run(*arguments, **options).stdout

    options = ("--path", "billing/**", "--tag", "aws", "--kind", "fact")
    observed = json.loads(run("observe", NOTE, *options, "--json"))
    assert LESSON in run("recall", "How is VAT computed?", "--limit", "3", "--budget", "900", "--background")
    (machine.root / "AGENTS.md").write_text("- Never edit vendor/, as the sync overwrites it.\n")
    skill = machine.root / "guides/deploy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: Deploy the shop.\n---\n1. Push the tag.\n")
    log = ClaudeLog().say("No, never use moment here. We always use dayjs.").run("make", "ok")
    write_lines(machine.root / "session.jsonl", log.records)
    run("import", "--all", "AGENTS.md", "guides/deploy", "session.jsonl")
    run("skills", "sync", "--all")
    run("skills", "verify")
    assert (machine.root / ".agents/skills/release/SKILL.md").exists()
    run("rules", "export")
    run("rules", "report", "--false-hit", "no-npm", "--reason", "It was a global tool.")
    run("brief")
    run("export", "copy", "--agents-md")
    assert any(LESSON in path.read_text() for path in (machine.root / "copy/memories").iterdir())
    task = json.loads(run("task", "start", "Move to the new gateway", "--json"))["id"]
    run("task", "add", task, "--next", "Port webhooks")
    run("handoff", "create", task, "Charges work.")
    proposal, reviewer = observed["proposal"], {"MEMGATE_TOKEN": tokens["reviewer"]}
    assert proposal["id"] in run("review", "list", env=reviewer)
    for ruling in (["reject", "--reason", "Unsure."], ["undo"], ["snooze"], ["approve"]):
        run("review", "decide", proposal["id"], *ruling, "--digest", proposal["digest"], env=reviewer)


def use_the_writer(machine):
    machine.run("reflect")
    claimed = json.loads(machine.run("reflect", "next", "--kind", "lessons", "--json").stdout)
    machine.run("reflect", "release", claimed["id"])
    writer = shlex.join([sys.executable, str(WRITER), str(machine.home / "prompts.jsonl"), "answer"])
    worked = json.loads(machine.run("reflect", "--with", writer, "--limit", "1", "--json").stdout)
    assert worked["results"][0]["kept"]
    machine.run("replay")


def use_the_checkout(machine):
    # No command proposes a rule. This is recorded too, so that a replay has the draft.
    subprocess.run(
        [sys.executable, "-c", PROPOSE],
        input=json.dumps(DRAFT).encode(),
        cwd=machine.root,
        env=machine.env,
        check=True,
    )
    assert DRAFT["name"] in machine.run("rules", "drafts").stdout
    trial = ("--run", "true", "--verify", "true", "--task", "Cut a release.", "--runs", "1")
    assert json.loads(machine.run("skills", "trial", "release", *trial, "--yes", "--json").stdout)["id"]
    machine.run("connect", "--verify", check=False)  # not every hook has fired


def hold_a_lesson_in_a_file(machine, log):
    """As after a merged pull request. A session's start asks whether the lesson still holds."""
    recalled = json.loads(machine.run("recall", "How is VAT computed?", "--json").stdout)["memories"][0]
    line = f"- {recalled['text']} <!-- {mark(recalled['id'], recalled['text'])} -->"
    (machine.root / "CLAUDE.md").write_text(f"{BEGIN}\n{line}\n{END}\n")
    machine.session("claude-code").start()
    eventually(lambda: "/repository-export" in log.read_text())


def use_hooks(machine):
    session = machine.session("claude-code")
    assert CORE in session.start()
    assert LESSON in session.prompt("How is VAT computed in billing?")
    assert "deny" in session.shell("npm install left-pad")
    session.prompt("No, never use yarn here. We always use corepack in this repository.")
    session.end()
    eventually(lambda: not machine.stored("entry.json"))
    assert "memgate:" not in json.loads(session.start()).get("systemMessage", "")
    assert not machine.stored("why.txt")
    assert LESSON in machine.session("claude-code").shell(CUE)


async def use_mcp(machine):
    async with Client(machine.mcp_server()) as client:
        assert LESSON in await call(client, "recall", task="How is VAT computed?")
        assert (await call(client, "observe", text=NOTE))["memory"]
        assert "Tag it" in await call(client, "load_skill", name="release")


def worth_keeping(exchange):
    """Of the answers about a job, the last."""
    about_a_job = exchange["path"].startswith("/api/v1/jobs/")
    return not about_a_job or exchange["reply"]["state"] in ("done", "failed")


def record(version, source, folder):
    machine, log = Machine(folder), folder / "exchanges.jsonl"
    (folder / "sitecustomize.py").write_text(LISTENER)
    machine.env |= {"PYTHONPATH": f"{source}{os.pathsep}{folder}", "RELEASE": source, "EXCHANGES": str(log)}
    (machine.root / "billing").mkdir()
    (machine.root / "billing/tax.py").write_text("RATE = 20\n")
    machine.git("add", "-A")
    machine.git("commit", "-qm", "Add tax")
    with Server(folder) as server:
        tokens = furnish(server)
        machine.run("connect", "claude-code", "--url", server.url, env={"MEMGATE_TOKEN": tokens["agent"]})
        use_hooks(machine)
        use_commands(machine, tokens)
        asyncio.run(use_mcp(machine))
        use_the_writer(machine)
        use_the_checkout(machine)
        hold_a_lesson_in_a_file(machine, log)
    roles = {token: role for role, token in tokens.items()}
    logged = log.read_text().replace(str(folder), "/sample")
    exchanges = filter(worth_keeping, map(json.loads, logged.splitlines()))
    lines = (json.dumps(exchange | {"role": roles[exchange["role"]]}) + "\n" for exchange in exchanges)
    (FOLDER / f"{version}.client.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(sys.argv[1], str(Path(sys.argv[2]).resolve()), Path(scratch))
