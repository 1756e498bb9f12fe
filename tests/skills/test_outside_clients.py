import json
import os
import subprocess
from pathlib import Path

import pytest

from memgate.core.access import Actor
from memgate.core.models import Role
from skills import feeds
from skills.models import Feed
from tests.skills.helpers import folder_files, publish, refusal, revoke, unzipped
from tests.support.tools import program, tool

CONTAINER = "/learning/containers/shop/skills"
FILES = [{"path": "references/说明.md", "content": "A"}, {"path": "B.md", "content": "B"}]


@pytest.fixture
def admin(project, reviewer):
    return Actor(project, Role.ADMIN, reviewer.actor.user)


def test_copilotkits_client_follows_pins_and_obeys_a_revocation(http_server, agent, reviewer, tmp_path):
    command = [tool("copilotkit/bin/python"), "-I", Path(__file__).with_name("copilotkit_client.py")]
    env = {"HOME": str(tmp_path), "COPILOTKIT_TELEMETRY_DISABLED": "true", "DO_NOT_TRACK": "1"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
    ) as client:

        def ask(**options):
            options |= {"api_url": http_server.url, "api_key": agent.token, "container_id": "shop"}
            print(json.dumps(options), file=client.stdin, flush=True)
            return json.loads(client.stdout.readline())

        publish(reviewer, files=FILES)
        assert ask() == ask() == ask(revision="1") == {"revision": "1", "stale": False}
        publish(reviewer, body="Two", base_revision=1)
        assert (ask(), ask(revision="1")) == (
            {"revision": "2", "stale": False},
            {"revision": "1", "stale": False},
        )
        revoke(reviewer, 1)
        assert ask(revision="1") == {"error": "REVISION_REVOKED"}
        assert ask(revision="9") == {"error": "REVISION_NOT_FOUND"}
        revoke(reviewer, 2)
        assert ask() == {"revision": "3", "stale": False}


def test_a_snapshot_holds_only_shared_skills_of_its_own_project(agent, reviewer, outsider):
    publish(reviewer)
    publish(reviewer, "mine", visibility="private")
    assert unzipped(reviewer.get(CONTAINER).content).keys() == {"manifest.json", "cut-release/SKILL.md"}
    assert refusal(outsider.get(CONTAINER)) == (404, "CONTAINER_NOT_FOUND")
    revoke(reviewer, 1)
    assert unzipped(agent.get(CONTAINER).content).keys() == {"manifest.json"}


def test_the_skills_installer_takes_a_feed_a_pin_and_a_revocation(
    http_server, admin, agent, reviewer, tmp_path
):
    feed = f"{http_server.url}/feeds/shop/{feeds.open_feed(admin, 'Laptops')}"
    installer = [program("node"), tool("node_modules/.bin/skills"), "add"]
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
    (tmp_path / "repository").mkdir()

    def add(address):
        command = [*installer, address, "-y", "--skill", "*", "-a", "claude-code", "codex"]
        subprocess.run(
            command, cwd=tmp_path / "repository", env=env, check=True, capture_output=True, timeout=120
        )
        return folder_files(tmp_path / "repository/.agents/skills/cut-release")

    publish(reviewer, files=FILES)
    publish(reviewer, body="Two", base_revision=1)
    one, two = (unzipped(agent.get(f"/skills/cut-release/revisions/{n}/archive").content) for n in (1, 2))
    assert add(f"{feed}/at/1") == one
    assert add(feed) == two
    revoke(reviewer, 2)
    left = add(feed)
    assert left.keys() == {"SKILL.md"}
    assert b"revoked this skill" in left["SKILL.md"]


def test_a_feed_serves_nothing_private_revoked_or_after_closing(client, admin, reviewer):
    publish(reviewer)
    publish(reviewer, "mine", visibility="private")
    folder = f"/feeds/shop/{feeds.open_feed(admin, 'Laptops')}/.well-known/agent-skills"
    assert [skill["name"] for skill in client.get(f"{folder}/index.json").json()["skills"]] == ["cut-release"]
    assert client.head(f"{folder}/cut-release/1.zip").status_code == 200
    assert client.get(f"{folder}/mine/1.zip").status_code == 404
    assert client.get("/feeds/shop/guess/.well-known/agent-skills/index.json").status_code == 404
    revoke(reviewer, 1)
    assert refusal(client.get(f"{folder}/cut-release/1.zip")) == (403, "REVISION_REVOKED")
    feeds.close_feed(admin, Feed.objects.get().pk)
    assert client.get(f"{folder}/index.json").status_code == 404
