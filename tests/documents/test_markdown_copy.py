import io
import json
import re

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from memgate.cli.main import cli
from memgate.errors import MemgateError
from memgate.intake import memoryfiles
from memgate.protocol import markdown_copy as markdown_copy
from review.markdown_copy import documents
from tests.skills import helpers as skills
from tests.support.callers import body

ENGLISH = "Amounts in the ledger are whole cents, never floats."
CHINESE = "数据库迁移必须先在预发环境执行，再合并。"
SKILL = {
    "name": "release",
    "description": "发布新版本。Use when: tagging a release.",
    "body": "1. Run `make dist`.\n\n---\n\n2. Tag it.\n",
    "files": [{"path": "scripts/tag.sh", "content": "git tag v1\n"}],
    "triggers": {"use_when": "no"},
}
RULE = {
    "name": "no-npm",
    "message": "Use pnpm.",
    "stage": "remind",
    "check": {"kind": "command", "argv": ["npm", "install"], "direct": True},
    "violations": [{"text": "npm install"}],
    "allowed": [{"text": "pnpm install"}],
}


@pytest.fixture
def folder(live_server, transactional_db, agent, tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MEMGATE_URL", live_server.url)
    monkeypatch.setenv("MEMGATE_TOKEN", agent.token)
    return tmp_path / "knowledge"


def run(*arguments):
    return CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False).stdout


def export(folder, *options):
    return json.loads(run("export", folder, "--json", *options))


def imported(folder):
    return json.loads(run("import", folder, "--json"))["copies"][0]["edits"]


def contents(folder):
    return {f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def download(caller):
    return markdown_copy.unpack(io.BytesIO(caller.get("/markdown-copy").content))


def upload(files):
    return SimpleUploadedFile("copy.zip", markdown_copy.pack(files))


def test_export_edit_import_approve_export(folder, reviewer):
    chinese, english = reviewer.remember(CHINESE, tags=["2024", "no"]), reviewer.remember(ENGLISH)
    reviewer.approve(body(reviewer.post("/skills", SKILL), 201)["proposal"], override="I read the script.")
    reviewer.approve(body(reviewer.post("/rules", RULE), 201)["proposal"])
    export(folder)
    assert imported(folder) == []
    assert export(folder)["written"] == []
    assert CHINESE in run("brief", "2024")

    edit(folder / f"memories/{chinese}.md", "预发环境", "测试环境")
    edit(folder / "skills/release.md", "Tag it", "打标签")
    edit(folder / "skills/release/scripts/tag.sh", "v1", "v2")
    edit(folder / "rules/no-npm.md", "Use pnpm.", "请使用 pnpm。")
    (folder / "memories/new.md").write_text("Never edit `vendor/`, because the sync job overwrites it.")
    assert len(export(folder)["kept"]) == 5
    edited, edits = contents(folder), imported(folder)
    assert [each["outcome"] for each in edits] == ["proposed"] * 4
    assert [each["outcome"] for each in imported(folder)] == ["known"] * 4
    for each in edits:
        reviewer.approve(each["proposal"], override="I read the script.")

    result = export(folder)
    assert (result["removed"], result["set_aside"]) == (["memories/new.md"], [])
    for path in (
        f"memories/{chinese}.md",
        "skills/release.md",
        "skills/release/scripts/tag.sh",
        "rules/no-npm.md",
    ):
        assert contents(folder)[path] == edited[path].replace(b"revision: 1", b"revision: 2")
    assert f"memories/{english}.md" not in result["written"]
    assert "sync job" in (folder / "index.md").read_text()
    assert imported(folder) == []


def test_an_edit_of_a_changed_memory_is_a_conflict_and_is_not_lost(folder, reviewer, tmp_path):
    file = f"memories/{reviewer.remember(ENGLISH)}.md"
    for place, unit in ((folder, "pence"), (tmp_path / "theirs", "fen")):
        export(place)
        edit(place / file, "cents", unit)
    reviewer.approve(imported(tmp_path / "theirs")[0]["proposal"])

    with pytest.raises(MemgateError, match=r"conflict.*now at revision 2"):
        run("import", folder)
    assert reviewer.proposals(status="pending") == []
    [saved] = export(folder)["set_aside"]
    assert "pence" in (folder / saved).read_text()
    assert "fen" in (folder / file).read_text()


def test_revoked_and_private_memories_stay_out_of_the_folder_and_the_block(folder, reviewer, monkeypatch):
    monkeypatch.setenv("MEMGATE_TOKEN", reviewer.token)
    revoked = reviewer.remember(ENGLISH)
    reviewer.remember(CHINESE)
    reviewer.remember("Quarterly figures stay on the finance share.", visibility="private")
    reviewer.remember("Generated clients " + "are rebuilt by the nightly job and " * 30 + "never edited.")
    own = b"# Rules\r\n\r\n- Always run `make lint` before you commit.\r\n"
    agents = folder.parent / "AGENTS.md"
    agents.write_bytes(own)
    export(folder, "--budget", 150)
    assert ENGLISH in agents.read_text()
    assert ["make lint" in lesson.text for lesson in memoryfiles.read(agents, "AGENTS.md").lessons] == [True]

    body(reviewer.post(f"/memories/{revoked}/revoke", {"reason": "Wrong."}))
    export(folder)
    everything = b"".join(contents(folder.parent).values())
    assert b"whole cents" not in everything
    assert b"Quarterly" not in everything
    assert agents.read_bytes().startswith(own)
    assert CHINESE in agents.read_text()
    assert "nightly" not in agents.read_text()

    with pytest.raises(MemgateError, match="shared copy"):
        export(folder, "--private")
    folder = folder.with_name("mine")
    export(folder, "--private")
    assert "Quarterly" in (folder / "index.md").read_text()
    assert (folder / ".gitignore").read_text().endswith("*\n")


def test_export_refuses_a_folder_with_other_files(folder):
    folder.mkdir()
    (folder / "index.md").write_text("Mine.")
    with pytest.raises(MemgateError, match="holds other files"):
        export(folder)
    assert contents(folder) == {"index.md": b"Mine."}


@pytest.mark.parametrize(
    ("text", "lifetime", "stored"),
    [
        (ENGLISH, "short_term", "short_term"),
        ("The rollout flag for the new checkout is switched on right now.", "long_term", "long_term"),
        (ENGLISH, "2099-01-31", "2099-01-31T00:00:00+00:00"),
    ],
)
def test_a_new_file_keeps_its_lifetime(agent, reviewer, text, lifetime, stored):
    def send(lifetime):
        files = download(agent) | {"memories/new.md": f"---\nlifetime: {lifetime}\n---\n{text}".encode()}
        return body(agent.upload("/markdown-copy/imports", upload(files)))["edits"][0]

    assert send("a while")["message"].startswith("lifetime: ")
    proposal = send(lifetime)["proposal"]["id"]
    assert body(reviewer.get(f"/proposals/{proposal}"))["content"]["lifetime"] == stored
    assert send(lifetime)["outcome"] == "known"
    assert "`lifetime` changed nothing" in send("2098-01-01")["message"]


def test_a_file_that_cannot_be_imported_is_named_and_kept(folder):
    export(folder)
    strays = ["lesson.md", "memories/lesson.txt", "memories/web/lesson.md", "notes/lesson.md"]
    for path in [*strays, "README.md", ".DS_Store"]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(ENGLISH)

    with pytest.raises(MemgateError) as refusal:
        run("import", folder)

    assert re.findall(r"knowledge/(\S+): invalid", refusal.value.message) == [*strays[:3], "notes"]
    assert export(folder)["removed"] == []


def test_an_edited_index_is_reported_and_set_aside(folder, reviewer):
    export(folder)
    edit(folder / "index.md", "Approved in memgate", "Ask in the payments channel")
    assert [(each["path"], each["outcome"]) for each in imported(folder)] == [("index.md", "skipped")]
    reviewer.remember(ENGLISH)

    [saved] = export(folder)["set_aside"]

    assert "payments channel" in (folder / saved).read_text()
    assert "whole cents" in (folder / "index.md").read_text()
    reviewer.remember(CHINESE)
    assert export(folder)["set_aside"] == []


@pytest.mark.parametrize(
    ("link", "target", "command"),
    [
        ("AGENTS.md", "AGENTS.md", ["export", "knowledge", "--agents-md"]),
        ("knowledge", "empty", ["export", "knowledge"]),
        ("docs", "empty", ["export", "docs/knowledge"]),
        ("docs", "empty", ["rules", "export", "docs/rules"]),
    ],
)
def test_no_link_leads_an_export_out_of_the_repository(folder, tmp_path_factory, link, target, command):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "empty").mkdir()
    (outside / "AGENTS.md").write_text("Mine.")
    (folder.parent / link).symlink_to(outside / target)

    with pytest.raises(MemgateError, match="only inside the repository"):
        run(*command)

    assert contents(outside) == {"AGENTS.md": b"Mine."}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_a_file_saved_with_any_line_ends_keeps_its_one_block(folder, reviewer, newline):
    agents = folder.parent / "AGENTS.md"
    agents.write_text("Mine.\n")
    export(folder, "--agents-md")
    agents.write_bytes(agents.read_bytes().replace(b"\n", newline) + b"Also mine." + newline)
    reviewer.remember(ENGLISH)

    export(folder, "--agents-md")

    text = agents.read_text()
    assert text.count("memgate:begin") == 1 and ENGLISH in text
    assert text.startswith("Mine.\n") and text.endswith("\nAlso mine.\n")
    assert set(re.findall(rb"\r\n|[\r\n]", agents.read_bytes())) == {newline}


def test_the_block_follows_a_link_within_the_repository(folder):
    (folder.parent / "CLAUDE.md").write_text("Mine.\n")
    (folder.parent / "AGENTS.md").symlink_to("CLAUDE.md")

    export(folder, "--agents-md")

    assert "memgate:begin" in (folder.parent / "CLAUDE.md").read_text()


def test_each_document_has_its_own_outcome(agent, reviewer):
    lesson = f"{CHINESE}\n{ENGLISH}"
    path = f"memories/{reviewer.remember(lesson)}.md"
    files = download(agent)
    text = files.pop(path).decode()

    def outcome(data):
        changed = files if data is None else files | {path: data}
        [found] = body(agent.upload("/markdown-copy/imports", upload(changed)))["edits"]
        return found["outcome"]

    assert outcome(text.replace("\n", " \r\n").encode("utf-16")) == "unchanged"
    assert outcome(text.replace("kind: lesson", "kind:   'lesson'").encode() + b"\n\n") == "unchanged"
    for mistake in ("kind: [", "knd: fact", "kind: rumour", "paths: *.py", "tags: one", "visibility: shared"):
        assert outcome(text.replace("kind: lesson", mistake).encode()) == "invalid", mistake
    assert outcome(text.replace("revision: 1\n", "").encode()) == "invalid"
    assert reviewer.proposals(status="pending") == []
    assert outcome(None) == "proposed"
    assert agent.recall(CHINESE) == [lesson]


def test_a_copy_goes_back_only_to_its_project(reviewer, outsider):
    assert outsider.upload("/markdown-copy/imports", upload(download(reviewer))).status_code == 409
    assert reviewer.upload("/markdown-copy/imports", SimpleUploadedFile("a.zip", b"no")).status_code == 422


def test_the_page_takes_a_zipped_folder(reviewer, web):
    reviewer.remember(ENGLISH)
    files = markdown_copy.unpack(io.BytesIO(web.get("/p/shop/briefs/markdown-copy.zip").content))
    edited = {f"knowledge/{path}": data.replace(b"cents", b"pence") for path, data in files.items()}
    page = web.post("/p/shop/briefs/markdown-copy", {"file": upload(edited)})
    [proposal] = reviewer.proposals(status="pending")
    assert f"/proposals/{proposal['id']}" in page.content.decode()


def test_what_a_formatter_does_to_the_text_is_no_edit():
    base = {"text": "Mocks live in __mocks__:\n* one\n* two, which\n  goes on\n\n```\na  b\n```"}

    def edited(text):
        return documents.differences(documents.MEMORY | {"text": text}, base, documents.MEMORY)

    formatted = "Mocks live in **mocks**:\n\n- one\n- two, which goes on\n\n```\na  b\n```"
    assert edited(formatted) == {}
    assert edited(formatted.replace("one", "three")) and edited(formatted.replace("a  b", "a b"))


def outcomes(caller, files):
    edits = body(caller.upload("/markdown-copy/imports", upload(files)))["edits"]
    return {each["path"]: each["outcome"] for each in edits}


def copy_of_each_kind(reviewer):
    memory = reviewer.remember(ENGLISH)
    reviewer.approve(body(reviewer.post("/skills", SKILL), 201)["proposal"], override="I read the script.")
    reviewer.approve(body(reviewer.post("/rules", RULE), 201)["proposal"])
    return memory, [f"memories/{memory}.md", "skills/release.md", "rules/no-npm.md"], download(reviewer)


def test_an_old_copy_brings_back_nothing_that_was_revoked(reviewer):
    memory, paths, files = copy_of_each_kind(reviewer)
    for item in (f"/memories/{memory}", "/skills/release", "/rules/no-npm"):
        body(reviewer.post(f"{item}/revoke", {"reason": "Wrong."}))

    edited = files | {path: files[path] + b"Mind this." for path in paths}
    assert outcomes(reviewer, edited) == dict.fromkeys(paths, "conflict")
    deleted = {path: data for path, data in files.items() if path not in paths}
    assert outcomes(reviewer, deleted) == dict(zip(paths, ["unchanged", "deleted", "deleted"], strict=True))
    assert reviewer.proposals(status="pending") == []


def test_an_edit_of_a_revision_whose_words_were_erased_is_a_conflict(admin):
    memory = admin.remember("Amounts in the quillfeather ledger are whole cents.")
    admin.approve(body(admin.post("/rules", RULE | {"message": "Use quillfeather."}), 201)["proposal"])
    skills.publish(admin, body="1. Ask quillfeather.")
    files, paths = download(admin), [f"memories/{memory}.md", "rules/no-npm.md", "skills/cut-release.md"]
    for path, content in ((f"/memories/{memory}/revisions", {"text": ENGLISH}), ("/rules", RULE)):
        admin.approve(body(admin.post(path, content | {"base_revision": 1}), 201)["proposal"])
    skills.publish(admin, base_revision=1)
    named = admin.observe("Send the invoices to quillfeather on Fridays.")["memory"]
    body(admin.post(f"/memories/{named}/erase", {"also": "all", "words": ["quillfeather"]}))

    edited = files | {path: files[path] + b"Mind this." for path in paths}
    assert outcomes(admin, edited) == dict.fromkeys(paths, "conflict")


def test_a_copied_file_does_not_overwrite_its_original_and_paths_narrow_a_memory(reviewer):
    path = f"memories/{reviewer.remember(ENGLISH)}.md"
    files = download(reviewer)
    files["memories/copy.md"] = files[path].replace(b"cents", b"pence")
    files["skills/orphan/run.sh"] = b"make\n"
    files[path] = files[path].replace(b"kind: lesson", b"paths: [ledger/**]")

    refused = dict.fromkeys(["memories/copy.md", "skills/orphan.md"], "invalid")
    assert outcomes(reviewer, files) == {path: "proposed", **refused}
    [proposal] = reviewer.proposals(status="pending")
    content = body(reviewer.get(f"/proposals/{proposal['id']}"))["content"]
    assert (content["text"], content["scope"], content["paths"]) == (ENGLISH, "path", ["ledger/**"])
