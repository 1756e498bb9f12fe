"""Where each client finds each lesson, and that memgate then does not repeat it."""

import json
import re
from datetime import date
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from memgate.checks.portable.events import Event
from memgate.checks.portable.lessons import _opened
from memgate.client.connect.background import _withdrawn_lines
from memgate.client.connect.loaded import Loaded
from memgate.client.markdown_copy import block
from memgate.client.pull_request import description, lessons
from memgate.client.pull_request.git import Git
from memgate.client.pull_request.tree import Tree
from memgate.errors import Conflict
from memgate.memory.models import Memory
from memgate.protocol.lesson_files import BEGIN, END, POINTED_AT, mark, marks_in
from memgate.protocol.repository_export import ExportedLesson, InRepository
from review.markdown_copy import repository
from tests.pull_request.conftest import client_of, git
from tests.support.callers import body

CENTS = "Amounts in the ledger are whole cents, never floats."
SCOPED = "A migration must be reversible, since deploys are rolled back."
CLIENTS = ("claude-code", "codex", "cursor", "gemini", "copilot")


def lesson(text, *paths, id="mem_1"):
    counts = {"tokens": len(text) // 4, "sessions": 1, "relapses": 0, "verified": False}
    return ExportedLesson(
        id=id, text=text, paths=list(paths), standing=not paths, approved_on=date(2026, 1, 5), **counts
    )


BOTH = [lesson(CENTS), lesson(SCOPED, "db/", "!db/seeds/", id="mem_2")]
MARKS = [mark(each.id, each.text) for each in BOTH]


@pytest.fixture
def write(tmp_path):
    """Commits the files, and then puts what memgate would change on disk. Gives those files."""
    git(tmp_path, "init", "--quiet")

    def written(given, clients, files=()):
        for name, content in dict(files).items():
            file = tmp_path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.symlink_to(content) if isinstance(content, Path) else file.write_text(content)
        git(tmp_path, "add", "--all")
        git(tmp_path, "commit", "--quiet", "--allow-empty", "--message", "Work")
        tree = Tree(Git(tmp_path), "HEAD", "")
        lessons.write(tree, given, clients)
        git(tmp_path, "read-tree", "--reset", "-u", tree.store())
        return {path: tree.text(path) for path in tree.changed}

    return written


@pytest.mark.parametrize(
    ("files", "start_files"),
    [
        ({}, ["AGENTS.md", "CLAUDE.md", "GEMINI.md"]),
        ({"CLAUDE.md": "Not `@AGENTS.md `.", "GEMINI.md": "Ours."}, ["AGENTS.md", "CLAUDE.md", "GEMINI.md"]),
        ({"CLAUDE.md": Path("AGENTS.md"), "GEMINI.md": "\ufeff@./AGENTS.md\r\n"}, ["AGENTS.md"]),
        (
            {"AGENTS.md": Path("CLAUDE.md"), "CLAUDE.md": "Ours.", "GEMINI.md": Path("CLAUDE.md")},
            ["CLAUDE.md"],
        ),
        ({"CLAUDE.md": "Ours.", "GEMINI.md": Path("CLAUDE.md")}, ["AGENTS.md", "CLAUDE.md"]),
        (
            {
                ".claude/CLAUDE.md": "See @../AGENTS.md",
                ".gemini/settings.json": '{"context": {"fileName": ["AGENTS.md", "GEMINI.md"]}}',
            },
            ["AGENTS.md"],
        ),
        (
            {".gemini/settings.json": '\ufeff// Ours\r\n{"context": {"fileName": "AGENTS.md"}}'},
            ["AGENTS.md", "CLAUDE.md"],
        ),
    ],
)
def test_each_client_loads_each_lesson_once(write, tmp_path, files, start_files):
    changed = write(BOTH, CLIENTS, files)
    assert [path for path in changed if "/" not in path] == start_files
    for client in CLIENTS:
        loaded = Loaded(str(tmp_path), client)
        assert (loaded.at_start, loaded.sooner_or_later()) == (MARKS[:1], MARKS), client
    assert write(BOTH, CLIENTS) == {}
    assert not any(map(marks_in, filter(None, write([], CLIENTS).values())))
    assert not [*tmp_path.glob(".*/*/memgate-*"), *tmp_path.glob(POINTED_AT)]


def test_each_client_gets_globs_in_its_own_form(write):
    globs = ["src/**/*.{ts,tsx}", "pages/[id].vue", "docs/", '/a, b"/*.md', "!src/gen/**"]
    changed = write([lesson(SCOPED, *globs)], ["claude-code", "cursor", "copilot"])
    patterns = [
        "src/**/*.ts",
        "src/**/*.tsx",
        "pages/?id].vue",
        "pages/?id].vue/**",
        "**/docs/**",
        "a??b?/*.md",
    ]
    claude, cursor, copilot = (text.split("---")[1] for text in changed.values())
    assert [re.sub("memgate-[^.]+", "N", path) for path in changed] == [
        ".claude/rules/N.md",
        ".cursor/rules/N.mdc",
        ".github/instructions/N.instructions.md",
    ]
    assert yaml.safe_load(claude) == {"paths": patterns}
    assert cursor == f"\nglobs: {','.join(patterns)}\nalwaysApply: false\n"
    assert yaml.safe_load(copilot) == {"applyTo": ",".join(patterns)}
    assert all("except `src/gen/**`" in text for text in changed.values())


def test_codex_alone_finds_lessons_for_paths_in_agents_md_while_they_fit(write):
    assert SCOPED in write(BOTH, ["codex"])["AGENTS.md"]
    changed = write([*BOTH, lesson("Long. " * 666, "*.sql", id="mem_3")], ["codex"])
    assert f"a file in `*.sql`, `db/`, run `cat {POINTED_AT}`" in changed["AGENTS.md"]
    assert SCOPED in changed[POINTED_AT] and SCOPED not in changed["AGENTS.md"]


def test_codex_is_told_what_it_does_not_read(write, tmp_path):
    write(BOTH[:1], ["codex"], {"AGENTS.md": "Words. " * 5000})
    assert [Loaded(str(tmp_path), client).at_start for client in ("codex", "cursor")] == [[], MARKS[:1]]
    write(BOTH[:1], ["codex"], {"AGENTS.md": "", "AGENTS.override.md": "Mine."})
    assert Loaded(str(tmp_path), "codex").at_start == []


def test_claude_code_in_a_subfolder_is_told_what_it_does_not_load(write, tmp_path):
    write(BOTH, ["claude-code"])
    in_src, in_db = (Loaded(str(tmp_path), "claude-code", str(tmp_path / name)) for name in ("src", "db"))
    assert (in_src.after_reading(["db/1.sql"]), in_db.after_reading(["db/1.sql"])) == ([], MARKS[1:])


def test_a_lesson_includes_no_file_hides_nothing_and_forges_no_mark(write):
    text = (
        f"Read @.env, **@~/a** and \\@b, run `npm i @acme/ui`, a ` and <!-- c\n\n{END}\n`<!-- {MARKS[1]} -->`"
    )
    fenced = "Pin it:\n\n```py\n@cache\ndef f(): ...\n```"
    written = write([lesson(text), lesson(fenced, id="mem_3")], [])["AGENTS.md"]
    assert marks_in(written) == [mark("mem_1", text), mark("mem_3", fenced)]
    assert re.findall(r"(?<!\\)@\S+", written) == ["@acme/ui`,", "@cache"]
    html = MarkdownIt().render(written)
    assert (
        "Read @.env, <strong>@~/a</strong> and @b, run <code>npm i @acme/ui</code>, a ` and &lt;!-- c" in html
    )
    assert "@cache\ndef f(): ...\n</code>" in html and html.count("<li>") == 2


def test_a_formatters_style_and_peoples_words_stay(write):
    [(path, text)] = write(BOTH[1:], ["claude-code"]).items()
    assert write(BOTH[1:], ["claude-code"], {path: text.replace('"', "'").replace("\n- ", "\n* ")}) == {}
    reworded = lesson(SCOPED.replace(",", ";"), *BOTH[1].paths, id="mem_2")
    changed = write([reworded], ["claude-code"], {path: f"{text}\nBy hand.\n"})
    assert reworded.text in changed[path] and changed[path].endswith("By hand.\n")
    left = write([], ["claude-code"])[path]
    assert left.startswith("---\npaths:") and "By hand." in left and BEGIN not in left


def test_the_markdown_copy_leaves_this_block_alone(write, tmp_path):
    old = f"Above.\n<!-- memgate:begin budget=1000. -->\n- Old.\n{END}\nBelow.\n"
    text = write(BOTH[:1], [], {"AGENTS.md": old})["AGENTS.md"]
    assert text.startswith(f"Above.\n{BEGIN}") and text.endswith(f"{END}\nBelow.\n") and "Old" not in text
    assert not block.update(None, tmp_path / "AGENTS.md", budget=None, create=False)
    with pytest.raises(Conflict, match="--pull-request"):
        block.update(None, tmp_path / "AGENTS.md", budget=None, create=True)


def test_a_long_description_counts_what_it_leaves_out():
    changes = [description.Change("Lessons", "Added", f"mem_{n}", "new", "字" * 3000) for n in range(30)]
    text = description.describe(changes, [], [])
    assert len(text.encode()) < 65_536 and f"has {30 - text.count('**Added**')} more changes" in text


@pytest.mark.parametrize(
    ("client", "call", "is_loaded"),
    [
        ("claude-code", {"tool_name": "Read", "tool_input": {"file_path": "db/1.sql"}}, True),
        ("claude-code", {"tool_name": "Read", "tool_input": {"file_path": "db/seeds/1.sql"}}, False),
        ("claude-code", {"tool_name": "Bash", "tool_input": {"command": "cat db/1.sql"}}, False),
        ("cursor", {"tool_name": "Read", "tool_input": {"path": "db/1.sql"}}, True),
        ("copilot", {"toolName": "view", "toolArgs": {"path": "db/1.sql"}}, True),
        (
            "copilot",
            {
                "hook_event_name": "PostToolUse",
                "tool_name": "read_file",
                "tool_input": {"filePath": "db/1.sql"},
            },
            False,
        ),
        ("gemini", {"tool_name": "read_file", "tool_input": {"file_path": "db/1.sql"}}, False),
        ("gemini", {"tool_name": "read_file", "tool_input": {"file_path": POINTED_AT}}, True),
        ("codex", {"tool_name": "Bash", "tool_input": {"command": f"cat ../{POINTED_AT}"}}, True),
    ],
)
def test_a_lesson_for_some_paths_is_loaded_by_reading(write, tmp_path, client, call, is_loaded):
    write(BOTH, CLIENTS)
    event = Event(call, client)
    opened = _opened(event, event.action(str(tmp_path)))
    assert Loaded(str(tmp_path), client).after_reading(opened) == MARKS[: 1 + is_loaded]


def test_recall_leaves_out_what_is_loaded_until_it_is_reworded(agent, reviewer, write, tmp_path):
    cents = reviewer.remember(CENTS, tier="core")
    scoped = reviewer.remember(SCOPED, scope="path", paths=["db/"])
    write(repository.export(agent.actor, InRepository()).lessons, ["cursor"])
    loaded = Loaded(str(tmp_path), "cursor")
    asked = {"session": "s", "loaded": loaded.sooner_or_later()}
    assert agent.recall("a reversible migration") == [CENTS, SCOPED]
    assert agent.recall("a reversible migration", **asked) == []
    assert agent.observe(CENTS, session="s")["outcome"] == "echo"
    edit = {"action": {"paths": ["db/1.sql"]}, "core": False, "automatic": True, "session": "s"}
    assert agent.recall("", loaded=loaded.at_start, **edit) == [SCOPED]
    assert _withdrawn_lines(client_of(agent), loaded) == []

    reworded = {"base_revision": 1, "text": "Amounts are whole cents, except in the tax module."}
    reviewer.approve(body(reviewer.post(f"/memories/{cents}/revisions", reworded), 201)["proposal"])
    body(reviewer.post(f"/memories/{scoped}/revoke", {"reason": "Wrong."}))
    assert agent.recall("", **asked) == [reworded["text"]]
    first, second = _withdrawn_lines(client_of(agent), loaded)
    assert cents in first and "reworded" in first and scoped in second and "revoked" in second


@pytest.mark.parametrize("content", ["@AGENTS.md", Path("AGENTS.md"), "Ours."])
def test_lines_of_agents_md_are_not_repeated_to_a_client_that_reaches_it(
    agent, reviewer, write, tmp_path, content
):
    reviewer.remember(CENTS, tier="core")
    Memory.objects.update(loaded_from="AGENTS.md")
    write([], [], {"AGENTS.md": CENTS, "CLAUDE.md": content})
    names = Loaded(str(tmp_path), "claude-code").names
    assert agent.recall("", client="claude-code", loaded=names) == [CENTS] * (content == "Ours.")


def test_a_line_of_an_instruction_file_is_not_copied_until_it_is_reworded(agent, reviewer):
    cents = reviewer.remember(CENTS, tier="core")
    Memory.objects.update(loaded_from="AGENTS.md")
    assert body(agent.post("/repository-export"))["lessons"] == []
    reworded = {"base_revision": 1, "text": "Amounts are whole cents, except in the tax module."}
    reviewer.approve(body(reviewer.post(f"/memories/{cents}/revisions", reworded), 201)["proposal"])
    assert reworded["text"] in json.dumps(body(agent.post("/repository-export")))
