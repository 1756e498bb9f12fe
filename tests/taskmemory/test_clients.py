"""One task, passed between real clients of a real server."""

import asyncio
import json

from tests.agents.machine import Machine
from tests.agents.mcp_calls import call, mcp_client, refusal
from tests.support.server import Server

FINDING = "Gateway error 117 means the buyer cancelled, so never retry the charge."
LOG = "退款 timed out\n" * 2000


def test_a_task_left_over_mcp_is_resumed_by_command_and_back(tmp_path):
    async def leave(server):
        async with mcp_client(server.url, server.agent_token) as client:
            task = (await call(client, "start_task", goal="Move to the new gateway"))["id"]
            entries = [{"kind": "finding", "text": FINDING}, {"kind": "output", "text": LOG}]
            written = await call(client, "update_task", task=task, version=1, entries=entries)
            assert "outputs --> n2" in written["map"] and len(json.dumps(written)) < 1500
            assert "version 2" in await refusal(client, "update_task", task=task, version=1)
            notes = {"standing": "Charges work.", "failed": "Sandbox refunds."}
            return task, (await call(client, "hand_over_task", task=task, version=2, **notes))["id"]

    async def finish(server, task):
        async with mcp_client(server.url, server.agent_token) as client:
            [waiting] = (await call(client, "list_tasks"))["handoffs"]
            claimed = await call(client, "claim_handoff", handoff=waiting["id"])
            assert claimed["handoff"]["standing"] == "Refunds work." and claimed["reviewed"] is False
            assert "2 passed" in (await call(client, "read_map", id=task))["map"]
            first = await call(client, "open_node", id=task, node="n2")
            rest = await call(client, "open_node", id=task, node="n2", offset=first["next"])
            assert first["text"] + rest["text"] == LOG and rest["next"] is None
            return await call(client, "close_task", task=task, version=claimed["version"])

    with Server(tmp_path) as server:
        task, handoff = asyncio.run(leave(server))
        (tmp_path / "laptop").mkdir()
        machine = Machine(tmp_path / "laptop")
        machine.run("connect", "codex", "--url", server.url, env={"MEMGATE_TOKEN": server.agent_token})
        told = machine.session("codex").start()
        assert handoff in told and "Charges work." not in told

        def run(*arguments, **options):
            return machine.run(*arguments, **options).stdout

        assert handoff in run("handoff", "list")
        resumed = run("handoff", "claim", handoff)
        assert "unreviewed" in resumed and "Sandbox refunds." in resumed and FINDING in resumed
        assert run("task", "show", task, "n2") == LOG + "\n"
        run("task", "add", task, "--next", "Port webhooks", "--output", "-", input="2 passed\n")
        run("handoff", "create", task, "Refunds work.")
        assert list(asyncio.run(finish(server, task))["proposals"]) == ["n1"]

        other = json.loads(run("task", "start", "Tidy up", "--json"))["id"]
        assert f"Closed {other}" in run("task", "close", other)
        assert run("task", "list").count("closed") == 2
