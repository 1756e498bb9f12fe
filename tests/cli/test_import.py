import io
import json
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from memgate.cli.importing import import_
from memgate.cli.importing.repository import Repository, choose, place
from memgate.client import redaction
from memgate.core import jobs
from memgate.core.models import Proposal
from memgate.intake import actions, walk
from memgate.trajectories.formats import FORMATS, load_runs
from tests.trajectories.logs import EVERY_FORMAT, ClaudeLog, as_text, codex_call, codex_log, corrected_to_pnpm

SECRET = "ghp_" + "a1B2c3D4e5" * 4
KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA7bq98Zx0\n" * 3 + "-----END RSA PRIVATE KEY-----"
SKILL = (
    "---\nname: cut-release\ndescription: Use when cutting a release of the shop.\n---\nTag, then publish.\n"
)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def make_repository(path, remote="git@github.com:acme/shop.git"):
    subprocess.run(["git", "init", "-q", path], check=True)
    subprocess.run(["git", "-C", path, "remote", "add", "origin", remote], check=True)
    return path


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MEMGATE_HOME", str(tmp_path / "server"))
    monkeypatch.chdir(make_repository(tmp_path / "shop"))
    return tmp_path / "shop"


@pytest.fixture
def logs(shop, tmp_path):
    folder = tmp_path / "projects"
    clone = make_repository(tmp_path / "second-clone", "https://github.com/acme/shop")
    worked_in = {
        "here": shop / "web",
        "clone": clone,
        "blog": "/work/blog",
        "moved": "/old/shop",
        "twin": f"{shop}-two",
    }
    for name, cwd in worked_in.items():
        corrected_to_pnpm(name, str(cwd)).write(folder / f"-{name}" / f"{name}.jsonl")
    put(folder / "-blog/memory/MEMORY.md", "- Posts are written in Markdown.")
    task = {"type": "user_message", "message": "hello"}
    remote = {"repository_url": "https://token@GitHub.com/acme/shop.git"}
    put(folder / "remote.jsonl", as_text(codex_log(task, cwd="/ci/build", git=remote)))
    return folder


def dry_run(*arguments):
    result = json.loads(CliRunner().invoke(import_, ["--dry-run", "--json", *map(str, arguments)]).stdout)
    return sorted(entry["path"].rpartition("/")[2].partition(".")[0] for entry in result["files"]), result[
        "left"
    ]


def test_it_takes_this_repositorys_transcripts_and_says_what_it_left(logs, shop):
    left = {"/old/shop": 1, "/work/blog": 2, f"{shop}-two": 1}
    assert dry_run(logs) == (["clone", "here", "remote"], left)
    assert dry_run(logs, "--alias", "/old/shop/")[0] == ["clone", "here", "moved", "remote"]
    assert dry_run(logs, logs / "-blog/blog.jsonl")[0] == ["blog", "clone", "here", "remote"]
    assert len(dry_run(logs, "--all")[0]) == 7
    assert "/old/shop" not in Repository.around(shop).places


def test_a_likely_alias_is_asked_about_once(logs, shop):
    questions = []
    for _ in range(2):
        _, left = choose(
            Repository.around(shop), walk.find([logs]).items, lambda text, _: not questions.append(text)
        )
        assert "/old/shop" not in left
    assert questions == ["Is /old/shop this repository?"]


def test_a_folder_that_is_all_from_another_repository_is_asked_about(logs, shop):
    items = walk.find([logs / "-blog"]).items
    assert choose(Repository.around(shop), items, lambda text, _: "/work/blog" not in text) == (
        [],
        {"/work/blog": 2},
    )
    assert choose(Repository.around(shop), items, lambda _, unattended: unattended) == (items, {})


@pytest.mark.parametrize(
    "remote", ["git@host.io:a/b.git", "https://me:pw@Host.io/a/b/", "ssh://git@host.io:22/a/b"]
)
def test_a_remote_has_one_spelling(remote):
    assert place(remote) == "host.io/a/b"


@pytest.mark.parametrize("name", FORMATS)
def test_redaction_leaves_a_clean_transcript_as_it_is(tmp_path, name):
    path, copy = put(tmp_path / "log", as_text(EVERY_FORMAT[name])), io.BytesIO()
    assert redaction.copy_json(path, copy) == 0
    assert copy.getvalue() == path.read_bytes()


def test_redaction_reaches_nested_and_damaged_json_and_keeps_line_numbers(tmp_path):
    call = codex_call(
        "1", "shell", f"found:\n{KEY}", command=f'curl -H "x:\n{SECRET}"', password="Fake-Pw-12345"
    )
    lines = as_text(codex_log(*call, {"type": "user_message", "message": "thanks"}))
    path = put(tmp_path / "log", f'{lines}{{"cut short": "{SECRET}')
    with (tmp_path / "copy").open("wb") as copy:
        assert redaction.copy_json(path, copy) == 4
    assert not any(secret in (tmp_path / "copy").read_text() for secret in (SECRET, "MIIE", "Fake-Pw"))
    [run] = load_runs(tmp_path / "copy")
    assert [step.line for step in run.steps] == [2, 3, 4]
    assert run.steps[0].command == 'curl -H "x:\n[REDACTED:token]"'


def test_redacting_a_private_key_keeps_the_lines_after_it_in_place(tmp_path):
    copy = io.BytesIO()
    redaction.copy_text(put(tmp_path / "notes.md", f"one\n{KEY}\nseven\n{KEY}\nthirteen"), copy)
    lines = copy.getvalue().decode().split("\n")
    assert (lines[1], lines[6], lines[12]) == ("[REDACTED:private_key]", "seven", "thirteen")


def test_a_label_names_the_value_after_it_and_not_its_like_elsewhere(tmp_path):
    settings = [{"name": name, "value": "swordfish"} for name in ("FISH", "DB_PASSWORD", "FISH")]
    copy = io.BytesIO()
    redaction.copy_json(put(tmp_path / "log", as_text(settings)), copy)
    hidden = [b"swordfish" not in line for line in copy.getvalue().splitlines()]
    assert hidden == [False, True, False]


def test_images_are_not_sent(tmp_path):
    image = {"type": "image", "source": {"type": "base64", "data": "iVBO" * 50_000}}
    copy = io.BytesIO()
    redaction.copy_json(ClaudeLog().say([image]).write(tmp_path / "log"), copy)
    assert copy.tell() < 1000


def test_a_dry_run_needs_no_server_and_no_django(shop):
    put(shop / "web/AGENTS.md", f"- Always deploy with the token {SECRET} from CI.")
    put(shop / ".claude/skills/pulled/SKILL.md", SKILL).with_name(".memgate.json").touch()
    put(shop / "node_modules/x/AGENTS.md", "- Not ours.")
    with zipfile.ZipFile(shop / "logs.zip", "w") as zipped:
        zipped.writestr("a.jsonl", as_text(corrected_to_pnpm().records))
    command = [sys.executable, "-X", "importtime", "-m", "memgate", "import", "--dry-run", ".", "logs.zip"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "web/AGENTS.md: agents-md" in done.stdout and "logs.zip/a.jsonl: claude-code" in done.stdout
    assert "Would send 2 files, with 1 redaction." in done.stdout
    assert "django" not in done.stderr


def test_it_imports_a_repository_and_one_bad_file_stops_no_other(shop, live_server, agent, monkeypatch):
    monkeypatch.setattr(jobs, "send", lambda job: jobs.run(job.pk))
    received, keep = [], actions._keep
    monkeypatch.setattr(
        actions, "_keep", lambda upload, file: (received.append(file.read()), keep(upload, file))
    )
    corrected_to_pnpm().run(f"deploy {SECRET}").write(shop / "logs/a.jsonl")
    put(shop / "web/AGENTS.md", "- Never edit files under `vendor/payment-sdk`; wrap them instead.")
    put(shop / ".claude/skills/cut-release/SKILL.md", SKILL)
    (shop / "CLAUDE.md").write_bytes(b"%PDF-1.7")

    env = {"MEMGATE_URL": live_server.url, "MEMGATE_TOKEN": agent.token}
    done = CliRunner().invoke(import_, ["."], env=env)

    assert done.exit_code == 1 and "CLAUDE.md: The file is a PDF" in done.exception.message
    assert (
        "Imported 3 files, with 1 redaction: 1 trajectory, 1 skill, 2 candidates (2 pending), 1 lead."
        in done.stdout
    )
    assert len(received) == 2 and not any(SECRET.encode() in data for data in received)
    [batch] = set(Proposal.objects.filter(kind="memory").values_list("batch", flat=True))
    assert f"/p/shop/queue?batch={batch}" in done.stdout
    assert Proposal.objects.get(apart=True).content["paths"] == ["web/**"]
