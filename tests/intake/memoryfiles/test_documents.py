import subprocess
import sys

import pytest

from memgate.intake import memoryfiles
from tests.support.tools import samples

AGENTS = """\
# Shop

<!-- generated; do not edit
by hand -->
## Style
- **Never** use `eval`, and keep `**kwargs` out of
  public functions.

## When touching payments
- Run the regression suite first.

## Redis
- Flush it between test cases that share a worker.

## Don't
- Commit build output to the repository.

## Release
1. Tag the commit
2. Push the tag

## Commands
```bash
# Run the whole test suite with coverage
make test

# Run the linters on changed files
make lint
```

## 数据库
| 改动 | 同步更新 |
|---|---|
| 表结构 | `SCHEMA.md` |

## Flaky login
- Problem: sessions vanished in CI.
- Fix: pin the clock in the fixture.
"""


def texts(found):
    return [lesson.text for lesson in found.lessons]


def test_entries_stand_alone_and_keep_their_line(read):
    found = read("AGENTS.md", AGENTS)
    assert [(lesson.line, lesson.text) for lesson in found.lessons] == [
        (6, "Never use `eval`, and keep `**kwargs` out of public functions."),
        (10, "When touching payments: Run the regression suite first."),
        (13, "Redis: Flush it between test cases that share a worker."),
        (16, "Don't: Commit build output to the repository."),
        (19, "Release:\n1. Tag the commit\n2. Push the tag"),
        (24, "Run the whole test suite with coverage: `make test`"),
        (27, "Run the linters on changed files: `make lint`"),
        (34, "数据库：改动: 表结构; 同步更新: `SCHEMA.md`"),
        (37, "Flaky login:\n- Problem: sessions vanished in CI.\n- Fix: pin the clock in the fixture."),
    ]
    conditional = found.lessons[1]
    assert conditional.heading == "Shop > When touching payments"
    assert conditional.quote == "Run the regression suite first."
    assert "codex" in found.loaded_by


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_saved_on_windows_reads_like_the_clean_one(read, encoding):
    assert read("AGENTS.md", AGENTS.replace("\n", "\r\n").encode(encoding)) == read("AGENTS.md", AGENTS)


@pytest.mark.parametrize(
    ("name", "fields", "globs", "loaded_by"),
    [
        (".cursor/rules/a.mdc", "globs: *.ts, src/**/*.{js,jsx}", ("*.ts", "src/**/*.{js,jsx}"), ("cursor",)),
        (
            "a.mdc",
            'globs:\n  - "api/**"\n  - "web/**"\nalwaysApply: false',
            ("api/**", "web/**"),
            ("cursor",),
        ),
        ("a.mdc", 'globs: ["api/**", "web/**"]', ("api/**", "web/**"), ("cursor",)),
        ("a.mdc", "globs: *.ts\nalwaysApply: true", (), ("cursor",)),
        ("a.mdc", "description:\nglobs:\nalwaysApply: false", (), ()),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: *.py", ("*.py",), ("windsurf",)),
        (".windsurf/rules/a.md", "trigger: manual", (), ()),
        (
            ".github/instructions/a.instructions.md",
            'applyTo: "**/*.ts,**/*.tsx"',
            ("**/*.ts", "**/*.tsx"),
            ("copilot",),
        ),
        (".claude/rules/a.md", "paths:\n  - api/**", ("api/**",), ("claude-code",)),
        ("packages/api/CLAUDE.md", "title: api", ("packages/api/**",), ("claude-code",)),
    ],
)
def test_rules_keep_their_globs(read, name, fields, globs, loaded_by):
    found = read(name, f"---\n{fields}\n---\n- Always validate input at the boundary.\n")
    (lesson,) = found.lessons
    assert (lesson.globs, found.loaded_by, lesson.line) == (globs, loaded_by, fields.count("\n") + 4)


def test_one_rule_to_a_line_with_no_bullets(read):
    found = read(".cursorrules", "Always use strict mode.\nNever import from dist.\n")
    assert [(lesson.line, lesson.text) for lesson in found.lessons] == [
        (1, "Always use strict mode."),
        (2, "Never import from dist."),
    ]


def test_claudes_auto_memory_keeps_a_rule_with_its_reason(read):
    front = "---\nname: Small PRs\ndescription: note: keep small\nmetadata:\n  type: feedback\n---\n"
    found = read("x.md", front + "Keep pull requests small.\n\n**Why:** reviews stall.\n")
    assert (found.format, found.lessons[0].kind) == ("claude-memory", "preference")
    assert texts(found) == ["Keep pull requests small.\nWhy: reviews stall."]


def test_hermes_entries(read):
    found = read("MEMORY.md", "The API runs on port 8100\n§\nStaging needs the VPN.\nAsk ops.\n")
    assert [(lesson.line, lesson.text) for lesson in found.lessons] == [
        (1, "The API runs on port 8100"),
        (3, "Staging needs the VPN.\nAsk ops."),
    ]


def test_codex_bookkeeping_is_counted_not_imported(read):
    found = read(
        "MEMORY.md",
        "# Task Group: Search\nscope: indexing\n\n## Task 1: Reindex\n### keywords\n- index, shard\n"
        "## Reusable knowledge\n- The indexer must be stopped before a shard is moved. [Task 1]\n",
    )
    assert texts(found) == ["Search: The indexer must be stopped before a shard is moved."]
    assert (found.format, found.skipped) == ("codex-memory", {"bookkeeping": 2})


def test_an_included_file_does_not_introduce_the_list_below_it(read):
    found = read("CLAUDE.md", "@AGENTS.md\n@docs/style.md\n\n- Prefer small commits to large ones.\n")
    assert texts(found) == ["Prefer small commits to large ones."]
    assert found.includes == ("AGENTS.md", "docs/style.md")


def test_nothing_is_cut_or_dropped_in_silence(read):
    found = read(
        "CLAUDE.md", f"- Never commit secrets.\n- Never commit secrets.\n- {'word ' * 900}\n- @docs/a.md\n"
    )
    assert texts(found) == ["Never commit secrets."]
    assert found.skipped == {
        "repeated entries": 1,
        "over 4,000 characters (line 3)": 1,
        "links to other files": 1,
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("SKILL.md", "- a b c"),
        ("hello.txt", "hello there"),
        ("a.png", b"\x89PNG"),
        ("blob", bytes(range(256))),
    ],
)
def test_other_files_are_not_memory_files(read, name, content):
    assert read(name, content) is None


def test_which_files_a_folder_walk_takes():
    taken = [
        "AGENTS.md",
        "web\\CLAUDE.local.md",
        ".github/copilot-instructions.md",
        "memory-bank/progress.md",
    ]
    taken += [
        "-home-sample-shop/memory/testing.md",
        "memory/2025-03-01.md",
        ".windsurfrules",
        "mem0_export.json",
    ]
    left = ["README.md", "docs/agents-guide.md", "node_modules/x/AGENTS.md", "src/memory/README.md", "a.csv"]
    left += ["docs/agents.md", "docs/guide/memory.md", "memory/README.md"]
    assert [name for name in taken + left if memoryfiles.looks_like_memory_file(name)] == taken


def test_the_folder_walk_loads_no_parser():
    code = (
        "import sys, memgate.intake.memoryfiles; sys.exit(bool({'markdown_it', 'django'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_sample_imports():
    paths = sorted((samples("evaluation") / "memory-files").glob("*/*"))
    assert paths
    for path in paths:
        assert memoryfiles.looks_like_memory_file(path.name), path.name
        found = memoryfiles.read(path, path.name)
        assert found.lessons, path.name
        assert not any(reason.startswith("over ") for reason in found.skipped), path.name
