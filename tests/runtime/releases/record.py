"""Records a small backup made by this release, and what the API answered just before it.

    python -m tests.runtime.releases.record

Run it once for each release, and commit the two files. Never record an earlier release's again.
"""

import hashlib
import json
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from memgate import __version__
from memgate.home import cache
from tests.runtime.probes import query
from tests.runtime.releases.filling import PROJECT, fill, items, post
from tests.runtime.releases.opening import FOLDER, TOKENS, answer, row_counts
from tests.support.server import Server, eventually

MEANT_TO_BE_EMPTY = ("auth_group",)
DERIVED = ("tools", "promise", "due")
"""Fields that are worked out afresh, by the clock or by rules that a later release may improve."""


def record(folder):
    server = Server(folder, "demo")
    server.home.mkdir(mode=0o700)
    (server.home / "secret-key").write_text("sample-secret-key-that-protects-nothing")
    with server:
        for role, token in TOKENS.items():
            made = server.add_token(f"sample-{role}", role, PROJECT)
            renaming = "UPDATE core_token SET digest = %s WHERE digest = %s"
            query(server, renaming, *(hashlib.sha256(each.encode()).hexdigest() for each in (token, made)))
        fill(server)
        run_periodic_jobs(server)
        for table in ("memory_memory", "taskmemory_task"):  # what is recorded must read the same in any year
            query(server, f"UPDATE {table} SET expires_at = '2200-01-01' WHERE expires_at > now()")

    local = {"url": "http://127.0.0.1:8470", "token": TOKENS["agent"]}
    (server.home / "local.json").write_text(json.dumps(local))
    with Server(folder, "web") as web:  # with no worker, nothing changes between the answers and the backup
        answers = {}
        for role, token in TOKENS.items():
            client = web.api(token)
            post(client, "/assignments/plans")
            answers[role] = {path: stored_only(answer(client, path)) for path in paths(client, role)}
        rows = row_counts(web)
        web.run("backup", folder / "backup.zip")
        refuse_machine_paths(web)
    if empty := [
        table for table, count in rows.items() if not count and not table.startswith(MEANT_TO_BE_EMPTY)
    ]:
        sys.exit(f"Nothing was recorded. Add a step that fills: {', '.join(empty)}")
    (FOLDER / f"{__version__}.zip").write_bytes((folder / "backup.zip").read_bytes())
    with zipfile.ZipFile(FOLDER / f"{__version__}.expected.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("expected.json", json.dumps({"rows": rows, "answers": answers}, indent=1))


def run_periodic_jobs(server):
    started = datetime.now(UTC)
    query(server, "UPDATE core_tick SET at = '2000-01-01'")
    eventually(lambda: not query(server, "SELECT 1 FROM core_tick WHERE at < %s", started))
    eventually(lambda: not query(server, "SELECT 1 FROM core_job WHERE state IN ('queued', 'running')"))
    assert not query(server, "SELECT task, error FROM core_job WHERE state = 'failed'")


def stored_only(value):
    if isinstance(value, dict):
        return {name: stored_only(each) for name, each in value.items() if name not in DERIVED}
    return list(map(stored_only, value)) if isinstance(value, list) else value


def paths(client, role):
    yield from ("/me", "/cues", "/repeats", "/rules/drafts/checks")
    yield from (f"/leads?status={status}&limit=500" for status in ("waiting", "read"))
    # Listing plans new assignments, and when those of the other kinds are due depends on the clock.
    yield from (f"/assignments?kind={kind}&limit=500" for kind in ("lessons", "runbook"))
    lists = (
        ("/memories", "/tasks", "/handoffs")
        if role == "agent"
        else ("/memories", "/proposals", "/trajectories", "/instruction-files")
    )
    for path in lists:
        yield f"{path}?limit=500"
        for item in items(client, path):
            yield f"{path}/{item['id']}"
            if path == "/trajectories":
                yield f"{path}/{item['id']}/steps?limit=500"
    yield from ("/rules", "/skills")
    for rule in items(client, "/rules"):
        yield f"/rules/{rule['name']}"
    for skill in items(client, "/skills"):
        yield f"/skills/{skill['name']}/trials/arms"
        for number in range(1, skill["revision"] + 1):
            yield f"/skills/{skill['name']}/revisions/{number}"
            yield f"/skills/{skill['name']}/revisions/{number}/archive"


def refuse_machine_paths(server):
    for table in row_counts(server):
        for path in (server.folder, FOLDER.parents[2], sys.prefix, cache()):
            found = query(server, f"SELECT 1 FROM {table} t WHERE strpos(t::text, %s) > 0", str(path))
            assert not found, f"{table} holds {path}"


if __name__ == "__main__":
    if (FOLDER / f"{__version__}.zip").exists():
        sys.exit(f"{__version__} is recorded already. Raise memgate.__version__ first.")
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
