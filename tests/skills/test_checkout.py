import json
import os
import shutil
import subprocess

import pytest
import skills_ref
from click.testing import CliRunner

from memgate import home
from memgate.cli.skills import skills
from memgate.client.skills.folders import committed_folders
from memgate.errors import MemgateError
from skills.models import Holding
from tests.skills.helpers import folder_files, publish, revoke

FOLDERS = (".agents/skills/cut-release", ".claude/skills/cut-release")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    root = tmp_path / "仓库 one"
    (root / ".git").mkdir(parents=True)
    (root / "src").mkdir()
    monkeypatch.chdir(root / "src")
    monkeypatch.setattr(home, "cache", lambda: tmp_path / "cache")
    return root


@pytest.fixture
def run(http_server, agent, reviewer, repository, tmp_path):
    """Runs `memgate skills`, with revision 1 published. Gives each skill's state, or the error."""
    publish(reviewer, body="One", files=[{"path": "references/a.md", "content": "A"}])

    def invoke(*arguments, exit_code=0):
        env = {"MEMGATE_URL": http_server.url, "MEMGATE_TOKEN": agent.token, "HOME": str(tmp_path)}
        result = CliRunner().invoke(skills, [*arguments, "--json"], env=env)
        assert result.exit_code == exit_code, (result.output, result.exception)
        if isinstance(result.exception, MemgateError):
            return result.exception.message
        return {report["name"]: report["state"] for report in json.loads(result.stdout)["skills"]}

    return invoke


def bodies(repository):
    return [(repository / folder / "SKILL.md").read_text().split()[-1] for folder in FOLDERS]


def installed(repository):
    return list(repository.rglob("SKILL.md"))


def test_a_pin_stays_and_a_plain_pull_follows(run, repository, reviewer):
    assert run("pull", "cut-release@1") == {"cut-release": "installed"}
    assert [skills_ref.validate(repository / folder) for folder in FOLDERS] == [[], []]
    publish(reviewer, body="Two", base_revision=1, files=[])
    publish(reviewer, "other")
    assert run("sync") == run("verify") == {"cut-release": "current"}

    run("pull", "cut-release")
    assert not (repository / FOLDERS[0] / "references").exists()
    publish(reviewer, body="Three", base_revision=2)
    run("sync", "--frozen")
    assert bodies(repository) == ["Two", "Two"]
    run("sync")
    assert bodies(repository) == ["Three", "Three"]


def test_a_revoked_pin_is_removed_and_stays_gone_offline(run, repository, agent, reviewer, http_server):
    run("pull", "cut-release@1")
    etag = json.loads((repository / "memgate.lock").read_text())["skills"]["cut-release"]["sha256"]
    path, held = "/skills/cut-release/revisions/1/archive", {"If-None-Match": f'"{etag}"'}
    assert agent.get(path, headers=held).status_code == 304
    publish(reviewer, body="Two", base_revision=1)
    shutil.copytree(repository / ".agents", repository.parent / "backup")
    revoke(reviewer, 1)

    assert agent.get(path, headers=held).status_code == 403
    assert run("verify", exit_code=1) == {"cut-release": "failed"}
    assert Holding.objects.exclude(place="").get().told_at is None
    assert run("sync") == {"cut-release": "revoked"}
    assert Holding.objects.exclude(place="").get().told_at
    assert installed(repository) == []

    http_server.stop()
    shutil.copytree(repository.parent / "backup", repository / ".agents", dirs_exist_ok=True)
    assert "Cannot reach" in run("sync", exit_code=1)
    assert installed(repository) == []
    assert run("verify", "--offline") == {"cut-release": "revoked"}


def test_a_checkout_that_removed_a_skill_is_no_longer_listed_as_holding_it(run, repository, agent, reviewer):
    def held():
        return sorted(Holding.objects.exclude(place="").values_list("skill__name", flat=True))

    for name in ("other", "third"):
        publish(reviewer, name)
    agent.get("/skills/other/revisions/1")
    run("sync")
    run("remove", "other")
    assert held() == ["cut-release", "third"]
    assert Holding.objects.filter(place="").exists()

    lock = json.loads((repository / "memgate.lock").read_text())
    del lock["skills"]["third"]  # as a colleague's commit would
    (repository / "memgate.lock").write_text(json.dumps(lock))
    run("sync")
    assert held() == ["cut-release"]


def test_a_skill_is_removed_while_the_server_is_down(run, repository, http_server):
    run("pull", "cut-release")
    http_server.stop()
    assert run("remove", "cut-release") == {"cut-release": "removed"}
    assert installed(repository) == []


def test_a_refused_pull_removes_the_copy_too(run, repository, reviewer):
    run("pull", "cut-release@1")
    revoke(reviewer, 1)
    assert "It skips the tests" in run("pull", "cut-release@1", exit_code=1)
    assert installed(repository) == []


def test_an_outage_leaves_good_skills_in_place(run, repository, http_server):
    run("sync")
    before = folder_files(repository)
    http_server.stop()
    run("sync", exit_code=1)
    assert folder_files(repository) == before
    assert bodies(repository) == ["One", "One"]


def test_local_edits_stop_an_update_but_not_a_revocation(run, repository, reviewer):
    run("sync")
    (repository / FOLDERS[0] / "SKILL.md").write_text("Mine")
    publish(reviewer, body="Two", base_revision=1)
    assert run("verify", exit_code=1) == {"cut-release": "edited"}
    assert run("sync", exit_code=1) == {"cut-release": "failed"}
    assert bodies(repository) == ["Mine", "One"]
    run("sync", "--force")
    assert bodies(repository) == ["Two", "Two"]

    (repository / FOLDERS[1] / "notes.md").write_text("Notes")
    revoke(reviewer, 2)
    run("sync")
    assert installed(repository) == []
    assert {b"Mine", b"Notes"} <= set(folder_files(repository / ".agents/memgate-set-aside").values())


def test_folders_that_it_did_not_install_are_never_touched(run, repository, reviewer):
    run("sync")
    shutil.copytree(repository / FOLDERS[0], repository / ".agents/skills/my-copy")
    (repository / ".claude/skills/other").mkdir()
    (repository / ".claude/skills/other/SKILL.md").write_text("Mine")
    publish(reviewer, "other")
    revoke(reviewer, 1)
    assert run("sync", "--force", exit_code=1) == {"cut-release": "revoked", "other": "failed"}
    assert {path.parent.name for path in installed(repository)} == {"my-copy", "other"}
    assert (repository / ".claude/skills/other/SKILL.md").read_text() == "Mine"


def test_a_fresh_clone_gets_the_locked_bytes_or_an_error(run, repository):
    run("pull", "cut-release@1")
    before = folder_files(repository)
    shutil.rmtree(repository / ".agents")
    assert run("verify", exit_code=1) == {"cut-release": "missing"}
    run("sync")
    assert folder_files(repository) == before

    lock = json.loads(before["memgate.lock"])
    lock["skills"]["cut-release"]["sha256"] = "0" * 64
    (repository / "memgate.lock").write_text(json.dumps(lock))
    assert run("sync", exit_code=1) == {"cut-release": "failed"}


def test_linked_agent_folders_get_one_copy(run, repository):
    (repository / ".claude").mkdir()
    (repository / ".claude/skills").symlink_to("../.agents/skills")
    run("sync")
    assert bodies(repository) == ["One", "One"]
    assert run("remove", "cut-release") == {"cut-release": "removed"}
    assert run("sync") == {}
    assert (repository / ".claude/skills").is_symlink()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<<<<<<< HEAD", "merge conflict"),
        ('{"format": 2}', "newer memgate"),
        ('{"format": "1"}', "is damaged at format"),
        ('{"skills": {"../x": {}}}', "damaged"),
    ],
)
def test_a_bad_lock_is_explained_and_left_alone(repository, text, cause):
    (repository / "memgate.lock").write_text(text)
    assert cause in CliRunner().invoke(skills, ["verify", "--offline"]).exception.message
    assert (repository / "memgate.lock").read_text() == text


@pytest.mark.parametrize("theirs", [None, b"*.log\r\n"])
def test_git_sees_the_lock_and_peoples_own_skills_only(run, repository, tmp_path, theirs):
    def git(*arguments):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return subprocess.check_output(["git", *arguments], cwd=repository, env=env, text=True).splitlines()

    git("init")
    (repository / ".claude/skills/mine").mkdir(parents=True)
    (repository / ".claude/skills/mine/SKILL.md").write_text("Mine.")
    ignore = repository / ".claude/skills/.gitignore"
    if theirs:
        ignore.write_bytes(theirs)
    before = git("ls-files", "--others", "--exclude-standard")

    run("sync")
    assert git("ls-files", "--others", "--exclude-standard") == [*before, "memgate.lock"]
    git("add", "--force", FOLDERS[0])
    assert committed_folders(repository) == [FOLDERS[0]]
    run("remove", "cut-release")
    assert (ignore.read_bytes() if ignore.exists() else None) == theirs
