"""Adds sample data to the demo's, through the product's routes and commands, until every table has rows."""

from contextlib import closing

import httpx

from review.sample.transcripts import CHECKOUT
from tests.runtime.probes import query, signed_in_browser
from tests.runtime.releases.opening import TOKENS
from tests.runtime.releases.replaying import DRAFT
from tests.support.server import eventually
from tests.trajectories.logs import ClaudeLog, as_text

PROJECT = "payments"
INSTRUCTIONS = """# Sample instructions

- Run `pytest tests/webhooks` after changing a webhook's handler.
- Never edit `vendor/`, because the sync overwrites it.
"""
LINKED_IDENTITY = """
INSERT INTO accounts_identity (user_id, issuer, subject, email, linked_at)
SELECT id, 'https://provider.example', 'sample', 'sample@provider.example', now()
FROM core_user WHERE name = 'sample-reviewer'
"""


def fill(server):
    agent, reviewer = (server.api(token) for token in TOKENS.values())
    for step in (
        revoke_a_run,
        use_memories,
        use_tasks,
        use_skills,
        try_a_skill,
        use_instruction_files,
        use_rules,
        draft_a_rule,
        report_hooks,
    ):
        step(agent, reviewer)
    mistake = post(agent, "/observations", text="The sample merchant's contact is on leave until March.")
    server.run("erase", "memory", mistake["memory"], "--project", PROJECT, "--yes")
    with closing(signed_in_browser(server, server.sign_in_link)) as admin:
        use_pages(admin)
    query(server, LINKED_IDENTITY)


def post(client, path, **body):
    reply = client.post(path, json=body)
    assert reply.is_success, f"{path}: {reply.text}"
    return reply.json()


def items(client, path):
    return client.get(path, params={"limit": 500}).raise_for_status().json()["items"]


def upload(client, name, text):
    job = client.post("/imports", files={"file": (name, text)}).raise_for_status().json()["job"]
    eventually(lambda: client.get(f"/jobs/{job}").json()["state"] in ("done", "failed"))
    assert client.get(f"/jobs/{job}").json()["state"] == "done", name


def decide(reviewer, proposal, action="approve", **more):
    post(reviewer, f"/proposals/{proposal['id']}/decision", action=action, digest=proposal["digest"], **more)


def use_memories(agent, reviewer):
    cited = {"kind": "code", "path": "api/refunds.py", "line": 3, "quote": "WINDOW_DAYS = 180"}
    kept = post(
        agent, "/observations", text="退款必须在 180 天内发起，否则网关返回错误 412。", evidence=[cited]
    )
    decide(reviewer, kept["proposal"])
    post(agent, f"/memories/{kept['memory']}/feedback", rating="helpful", session="sample-feedback")
    citations = agent.get("/citations").raise_for_status().json()["items"]
    results = [{"id": each["id"], "revision": each["revision"], "state": "valid"} for each in citations]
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


def try_a_skill(agent, reviewer):
    tried = agent.get("/skills/sample-release/trials/arms").raise_for_status().json()["skill"]
    post(
        agent,
        "/skills/sample-release/trials",
        revision=tried["revision"],
        digest=tried["digest"],
        setting={"tasks": ["Release 1.2."], "run": "sample-agent", "verify": "make test"},
        runs=[
            {"arm": arm, "task": 1, "passed": arm == "skill", "seconds": 30} for arm in ("skill", "baseline")
        ],
    )
    log = ClaudeLog("sample-use", CHECKOUT).say("Cut a release of the ledger.")
    log.use("Skill", {"skill": "sample-release"}, "Launching skill: sample-release")
    log.reject("git tag v1.2", "No, always sign the tag, or the registry refuses it.").run("git tag -s v1.2")
    upload(agent, "release.jsonl", as_text(log.records))


def use_instruction_files(agent, reviewer):
    upload(agent, "AGENTS.md", INSTRUCTIONS)
    [listed] = items(reviewer, "/instruction-files")
    path = f"/instruction-files/{listed['id']}"
    post(reviewer, f"{path}/decisions", action="approve", digest=reviewer.get(path).json()["digest"])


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


def draft_a_rule(agent, reviewer):
    draft = post(agent, "/rules", **DRAFT)["proposal"]
    found = {"path": "api/gateway.py", "line": 1, "fingerprint": "0" * 16}
    post(agent, "/rules/drafts/findings", id=draft["id"], count=1, examples=[found], files=12)


def report_hooks(agent, reviewer):
    hook = {"moment": "start", "event": "SessionStart", "state": "fired", "fired_at": "2026-01-05T10:00:00Z"}
    post(agent, "/checkouts", checkout="sample", name=PROJECT, clients=[{"client": "codex", "hooks": [hook]}])


def revoke_a_run(agent, reviewer):
    post(
        reviewer, f"/trajectories/{items(reviewer, '/trajectories')[-1]['id']}/revoke", reason="Sample data."
    )


def use_pages(admin):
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
