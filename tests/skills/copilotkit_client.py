"""Runs in CopilotKit's own environment. For each line of options it prints what the client holds."""

import asyncio
import json
import sys

from copilotkit_intelligence_langgraph import create_skill_registry_middleware


async def main():
    clients = {}
    while line := sys.stdin.readline():
        if line not in clients:
            clients[line] = create_skill_registry_middleware(freshness_window=0, **json.loads(line))
        try:
            await clients[line].initialize()
            status = clients[line].status
            print(json.dumps({"revision": status.revision, "stale": status.stale}), flush=True)
        except Exception as error:
            print(json.dumps({"error": getattr(error, "code", repr(error))}), flush=True)


asyncio.run(main())
