"""From a transcript to a skill and a lint rule, through a real `memgate serve`, its worker and Chromium."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from review.sample.transcripts import transcript
from tests.support.browser import sign_in_by_link
from tests.support.server import Server, eventually
from tests.support.tools import samples

LESSON = "Never import `requests`; use `httpx`."
SESSION = {
    "name": "chain",
    "turns": [
        {"person": "Set up the chart library and check that the app still builds."},
        {"run": "npm install chart.js", "refused": "use pnpm"},
        {"run": "pnpm install chart.js", "out": "+ chart.js 4.4.0"},
        {"run": "pnpm build", "out": "built in 2.1s"},
        {"run": "pnpm test", "out": "Tests  12 passed (12)"},
    ],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("chain")).migrated() as server:
        yield server


@pytest.fixture
def repository(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    return tmp_path


def open_pending(page, server, kind):
    def shows_one():
        page.goto(f"{server.url}/p/default/queue?kind={kind}")
        return page.locator("#decision").count()

    eventually(shows_one, 120)


def approve(page):
    if page.locator(".override[open]").count():
        page.get_by_label("Reason for approving").fill("Read it through.")
    with page.expect_response(re.compile("/decision")):
        page.locator('[data-key="a"]').click()
    expect(page.locator("#status")).to_contain_text("Approved")


def recalled(server, task, **options):
    return [
        memory["text"]
        for memory in json.loads(server.run("recall", task, "--json", **options).stdout)["memories"]
    ]


def test_the_whole_chain(server, page, repository):
    agent = server.api()
    sign_in_by_link(page, server.sign_in_link)

    # 1. A transcript becomes a trajectory and a candidate.
    (repository / "session.jsonl").write_bytes(transcript(SESSION))
    server.run("import", "session.jsonl", cwd=repository)
    assert recalled(server, "install the dependencies") == []

    # 2 and 3. The reviewer sees scores and evidence, follows the evidence, and approves.
    open_pending(page, server, "memory")
    expect(page.locator("#item-title")).to_contain_text("pnpm install")
    expect(page.locator(".scores tr")).to_have_count(6)
    step = page.locator(".evidence.person a").first.get_attribute("href")
    approve(page)
    page.goto(server.url + step)
    expect(page.locator(":target")).to_contain_text("use pnpm")

    # 4. Only now is it recalled.
    assert "pnpm install" in recalled(server, "install the dependencies")[0]

    # 5. The trajectory becomes a skill, which is edited, pinned and revoked.
    page.get_by_text("Distil a skill").click()
    page.get_by_label("Skill name").fill("add-a-library")
    page.get_by_role("button", name="Approve for distillation").click()
    open_pending(page, server, "skill")
    approve(page)
    first = agent.get("/skills/add-a-library/revisions/1").json()
    assert "pnpm build" in first["body"]
    assert first["triggers"]["should"]
    pinned = agent.get("/skills/add-a-library/revisions/1/archive")

    edit = {key: first[key] for key in ("name", "description")}
    edit |= {
        "base_revision": 1,
        "body": first["body"] + "\nCommit the lock file. <script>alert(1)</script>\n",
    }
    assert agent.post("/skills", json=edit).status_code == 201
    open_pending(page, server, "skill")
    expect(page.locator(".diff .added").last).to_have_text("Commit the lock file. <script>alert(1)</script>")
    approve(page)
    assert agent.get("/skills/add-a-library/revisions/latest").json()["revision"] == 2
    assert agent.get("/skills/add-a-library/revisions/1/archive").content == pinned.content

    page.goto(f"{server.url}/p/default/skills/add-a-library?revision=1")
    page.get_by_text("Revoke", exact=True).click()
    page.get_by_label("Reason for revoking").fill("It forgets the lock file.")
    page.get_by_role("button", name="Revoke revision 1").click()
    expect(page.locator(".badge.revoked").first).to_be_visible()
    refused = agent.get(
        "/skills/add-a-library/revisions/1/archive", headers={"If-None-Match": pinned.headers["ETag"]}
    )
    assert (refused.status_code, refused.json()["error"]["code"]) == (403, "REVISION_REVOKED")

    # 6. A lesson met in three sessions becomes a rule that Ruff runs.
    server.run("observe", LESSON, "--session", "one")
    open_pending(page, server, "memory")
    approve(page)
    for session in ("two", "three"):
        env = {"MEMGATE_TOKEN": server.add_token(f"laptop-{session}", "agent", "default")}
        server.run("observe", LESSON, "--session", session, env=env)
    (repository / "bad.py").write_text("import requests\n")
    (repository / "good.py").write_text("import requests_mock\n")
    open_pending(page, server, "rule")
    server.run("rules", "drafts", cwd=repository)
    page.reload()
    expect(page.locator("article")).to_contain_text("bad.py")
    page.get_by_role("radio", name="lint").check()
    approve(page)
    server.run("rules", "export", cwd=repository)
    ruff = [
        Path(sys.executable).with_name("ruff"),
        "check",
        "--config",
        ".memgate/ruff.toml",
        "--select",
        "TID251",
    ]
    linted = subprocess.run(
        [*ruff, "--output-format", "json"], cwd=repository, capture_output=True, text=True
    )
    [finding] = json.loads(linted.stdout)
    assert finding["filename"].endswith("bad.py")
    assert "httpx" in finding["message"]

    assert re.match(r"default: \d+ events, intact", server.run("audit", "verify").stdout)


def test_a_real_transcript_is_reviewed_from_the_command_line(server, repository):
    source = samples("trajectories/claude-code/use-pnpm.jsonl")
    server.run("project", "add", "recorder")
    env = {"MEMGATE_TOKEN": server.add_token("terminal", "reviewer", "recorder")}

    def run(*arguments):
        return json.loads(server.run(*arguments, "--json", cwd=repository, env=env).stdout)

    run("import", source)
    [listed] = [item for item in run("review", "list")["items"] if "pnpm" in item["title"]]
    said = run("review", "show", listed["id"])["evidence"][0]
    assert (said["quote"], said["line"], said["origin"], said["checked"]) == ("use pnpm", 77, "person", True)
    run("review", "decide", listed["id"], "approve", "--digest", listed["digest"])

    assert recalled(server, "install the dependencies", env=env) == [listed["title"]]


def test_admin_commands_print_what_scripts_need(server, page):
    server.run("project", "add", "second", "--team", "platform", "--name", "Second")
    link = server.run("user", "add", "visitor", "--project", "second", "--role", "viewer").stdout.strip()
    token = server.add_token("bot", "agent", "second")

    sign_in_by_link(page, link)
    assert page.url == f"{server.url}/p/second/queue"
    assert server.api(token).get("/me").json()["project"] == "second"
    server.run("token", "revoke", "bot", "--project", "second")
    refused = server.run("recall", "anything", env={"MEMGATE_TOKEN": token}, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("Error: This token was revoked.")
