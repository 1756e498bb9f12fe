"""Opens the backup of an earlier release, and compares it with what that release answered."""

import hashlib
import json
import zipfile
from pathlib import Path

from tests.runtime.probes import observe, query
from tests.support.server import Server

FOLDER = Path(__file__).parent
TOKENS = {"agent": "mg_sample-agent-token", "reviewer": "mg_sample-reviewer-token"}
MOVED = {"skills_revokedsource": "trajectories_revocation"}
NOT_COUNTED = (
    "auth_permission",
    "core_storedreply",
    "django_content_type",
    "django_migrations",
    "erasure_secretscan",
)


def answer(client, path):
    reply = client.get(path)
    if reply.is_error:
        return {"status": reply.status_code, "code": reply.json()["error"]["code"]}
    if "json" in reply.headers["Content-Type"]:
        return {"body": reply.json()}
    return {"sha256": hashlib.sha256(reply.content).hexdigest()}


def row_counts(server):
    tables = query(server, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
    return {
        table: query(server, f"SELECT count(*) FROM {table}")[0][0]
        for (table,) in tables
        if table not in NOT_COUNTED
    }


def cut_to(recorded, found):
    """`found` without the fields that later releases have added."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        return {name: cut_to(recorded[name], value) for name, value in found.items() if name in recorded}
    if isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        return list(map(cut_to, recorded, found))
    return found


def check_opens_whole(version, folder):
    from memgate.core import jobs  # the recorders import this module without Django

    with zipfile.ZipFile(FOLDER / f"{version}.expected.zip") as archive:
        expected = json.loads(archive.read("expected.json"))
    server = Server(folder, "web")  # a worker would expire and lapse what has aged since
    server.run("restore", FOLDER / f"{version}.zip")
    with server:
        stored = query(server, "SELECT task FROM core_job UNION SELECT name FROM core_tick")
        assert {name for (name,) in stored if not name.startswith(jobs.HEARTBEAT)} <= set(jobs._tasks)
        rows = {MOVED.get(table, table): count for table, count in expected["rows"].items()}
        assert cut_to(rows, row_counts(server)) == rows
        for role, answers in expected["answers"].items():
            client = server.api(TOKENS[role])
            for path, recorded in answers.items():
                assert cut_to(recorded, answer(client, path)) == recorded, f"{path}, as the {role}"

        recalled = (
            server.api().post("/recall", json={"task": "退款 错误 412", "core": False}).json()["memories"]
        )
        assert "180 天" in recalled[0]["text"]
        proposal = observe(server)
        decision = {"action": "approve", "digest": proposal["digest"]}
        server.api(TOKENS["reviewer"]).post(
            f"/proposals/{proposal['id']}/decision", json=decision
        ).raise_for_status()
        assert "payments" in server.run("audit", "verify").stdout
