"""Records a small backup made by this release, and what the API answered just before it.

    python -m tests.runtime.releases.record

Run it once for each release, and commit the two files. Never record an earlier release's again.
"""

import hashlib
import json
import sys
import tempfile
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx

from memgate import __version__
from tests.runtime.probes import query, signed_in_browser
from tests.runtime.releases.opening import FOLDER, TOKENS, answer, row_counts
from tests.support.server import Server, eventually

PROJECT = "payments"
MEANT_TO_BE_EMPTY = ("auth_group",)
LINKED_IDENTITY = """
INSERT INTO accounts_identity (user_id, issuer, subject, email, linked_at)
SELECT id, 'https://provider.example', 'sample', 'sample@provider.example', now()
FROM core_user WHERE name = 'sample-reviewer'
"""


def record(folder):
    server = Server(folder, "demo")
    server.home.mkdir(mode=0o700)
    (server.home / "secret-key").write_text("sample-secret-key-that-protects-nothing")
    with server:
        for role, token in TOKENS.items():
            made = server.add_token(f"sample-{role}", role, PROJECT)
            renaming = "UPDATE core_token SET digest = %s WHERE digest = %s"
            query(server, renaming, *(hashlib.sha256(each.encode()).hexdigest() for each in (token, made)))
        agent, reviewer = (server.api(token) for token in TOKENS.values())
        for step in (use_memories, use_tasks, use_skills, use_rules, revoke_a_run):
            step(agent, reviewer)
        with closing(signed_in_browser(server, server.sign_in_link)) as admin:
            use_pages(admin, reviewer)
        query(server, LINKED_IDENTITY)
        run_periodic_jobs(server)
        for table in ("memory_memory", "taskmemory_task"):  # what is recorded must read the same in any year
            query(server, f"UPDATE {table} SET expires_at = '2200-01-01' WHERE expires_at > now()")

    local = {"url": "http://127.0.0.1:8470", "token": TOKENS["agent"]}
    (server.home / "local.json").write_text(json.dumps(local))
    with Server(folder, "web") as web:  # with no worker, nothing changes between the answers and the backup
        answers = {}
        for role, token in TOKENS.items():
            client = web.api(token)
            answers[role] = {path: answer(client, path) for path in paths(client, role)}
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


def post(client, path, **body):
    reply = client.post(path, json=body)
    assert reply.is_success, f"{path}: {reply.text}"
    return reply.json()


def items(client, path):
    return client.get(path, params={"limit": 500}).raise_for_status().json()["items"]


def decide(reviewer, proposal, action="approve", **more):
    post(reviewer, f"/proposals/{proposal['id']}/decision", action=action, digest=proposal["digest"], **more)


def use_memories(agent, reviewer):
    cited = {"kind": "code", "path": "api/refunds.py", "line": 3, "quote": "WINDOW_DAYS = 180"}
    kept = post(
        agent, "/observations", text="退款必须在 180 天内发起，否则网关返回错误 412。", evidence=[cited]
    )
    decide(reviewer, kept["proposal"])
    post(agent, f"/memories/{kept['memory']}/feedback", rating="helpful", session="sample-feedback")
    results = [each | {"state": "valid"} for each in items(agent, "/citations")]
    post(
        agent, "/citations/reports", checkout="sample", commit="0" * 40, default_branch=True, results=results
    )

    wrong = post(agent, "/observations", text="Always retry a declined card, because declines are transient.")
    decide(reviewer, wrong["proposal"])
    post(reviewer, f"/memories/{wrong['memory']}/revoke", reason="Retrying gets the merchant flagged.")
    refused = post(agent, "/observations", text="Never write tests for exports, because they take too long.")
    decide(reviewer, refused["proposal"], "reject", reason="Not our practice.")
    private = post(
        reviewer, "/observations", text="I prefer small diffs, one concern each.", visibility="private"
    )
    decide(reviewer, private["proposal"])


def use_tasks(agent, reviewer):
    task = post(
        agent, "/tasks", goal="Port refunds", entries=[{"kind": "next", "text": "Port partial refunds"}]
    )
    post(agent, f"/tasks/{task['id']}/handoff", version=task["version"], standing="Full refunds work.")


def use_skills(agent, reviewer):
    skill = {"name": "sample-release", "description": "Use when cutting a release of the ledger."}
    files = [{"path": "assets/mark.bin", "content": "AAEC/f7/", "encoding": "base64"}]
    for revision, body in enumerate(("1. Tag the commit.", "1. Tag the commit.\n2. Announce it.")):
        proposed = post(agent, "/skills", **skill, body=body, files=files, base_revision=revision or None)
        decide(reviewer, proposed["proposal"], override="Sample data.")
    agent.get("/skills/sample-release/revisions/2/archive").raise_for_status()
    agent.get(f"/learning/containers/{PROJECT}/skills").raise_for_status()
    post(agent, "/skills/sample-release/revisions/2/outcomes", outcome="success", session="sample-use")
    post(reviewer, "/skills/sample-release/revisions/1/revoke", reason="It forgets the announcement.")


def use_rules(agent, reviewer):
    first = items(agent, "/rules")[0]
    rule = {"rule": first["name"], "revision": first["revision"]}
    post(
        agent,
        "/rules/reports",
        checkout="sample",
        installed=[{"name": first["name"], "revision": first["revision"]}],
        false_hits=[rule | {"reason": "This was in a comment."}],
        findings=[rule | {"count": 1, "examples": [{"path": "api/report.py", "line": 7}]}],
    )


def revoke_a_run(agent, reviewer):
    post(
        reviewer, f"/trajectories/{items(reviewer, '/trajectories')[-1]['id']}/revoke", reason="Sample data."
    )


def use_pages(admin, reviewer):
    def submit(path, **fields):
        reply = admin.post(path, data=fields | {"csrfmiddlewaretoken": admin.cookies["memgate_csrf"]})
        assert reply.status_code == 200, f"{path}: {reply.status_code}"

    admin.get(f"/p/{PROJECT}/settings").raise_for_status()
    submit(f"/p/{PROJECT}/skill-feeds", name="sample feed")
    submit(f"/p/{PROJECT}/members/invite", note="sample", role="viewer", place="project", days="7")
    wrong = {
        "name": "sample-stranger",
        "password": "sample",
        "csrfmiddlewaretoken": admin.cookies["memgate_csrf"],
    }
    with httpx.Client(
        base_url=admin.base_url, cookies={"memgate_csrf": wrong["csrfmiddlewaretoken"]}, trust_env=False
    ) as stranger:
        stranger.post("/sign-in", data=wrong)


def run_periodic_jobs(server):
    started = datetime.now(UTC)
    query(server, "UPDATE core_tick SET at = '2000-01-01'")
    eventually(lambda: not query(server, "SELECT 1 FROM core_tick WHERE at < %s", started))
    eventually(lambda: not query(server, "SELECT 1 FROM core_job WHERE state IN ('queued', 'running')"))
    assert not query(server, "SELECT task, error FROM core_job WHERE state = 'failed'")


def paths(client, role):
    yield "/me"
    lists = (
        ("/memories", "/tasks", "/handoffs")
        if role == "agent"
        else ("/memories", "/proposals", "/trajectories")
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
        for number in range(1, skill["revision"] + 1):
            yield f"/skills/{skill['name']}/revisions/{number}"
            yield f"/skills/{skill['name']}/revisions/{number}/archive"


def refuse_machine_paths(server):
    for table in row_counts(server):
        for path in (server.folder, FOLDER.parents[2], sys.prefix):
            found = query(server, f"SELECT 1 FROM {table} t WHERE strpos(t::text, %s) > 0", str(path))
            assert not found, f"{table} holds {path}"


if __name__ == "__main__":
    if (FOLDER / f"{__version__}.zip").exists():
        sys.exit(f"{__version__} is recorded already. Raise memgate.__version__ first.")
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
