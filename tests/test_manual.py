"""The manual's links lead somewhere, and the commands and flags that it shows exist."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from memgate.cli.main import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(?<!\S)#.*""")
STARTS_A_COMMAND = r"(?:^|[|;&(]|\bexec \S+)\s*(?:\w+=\S+ +)*"
CALL = re.compile(STARTS_A_COMMAND + r"memgate ((?:[^|;&()]|(?<=\S)\|(?=\S))+)")


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text()):
        yield token
        yield from token.children or []


def anchors(page):
    """As GitHub makes them from headings."""
    found = list(tokens(page))
    headings = [found[at + 1] for at, token in enumerate(found) if token.type == "heading_open"]
    texts = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def broken_links(page):
    for token in tokens(page):
        address = token.attrs.get("href") or token.attrs.get("src")
        if address and not (parts := urlsplit(unquote(address))).scheme:
            target = page.parent / parts.path if parts.path else page
            if not target.exists() or (parts.fragment and parts.fragment not in anchors(target)):
                yield address


def shell_lines(page):
    for token in tokens(page):
        lines = token.content.replace("\\\n", " ").splitlines()
        if token.type == "code_inline" or (token.type == "fence" and token.info == "sh"):
            yield from lines
        elif token.type == "fence" and token.info == "console":
            yield from (line.removeprefix("$ ") for line in lines if line.startswith("$ "))


def unknown_words(call):
    command, words = cli, call.split()
    while words and isinstance(command, click.Group) and words[0][0].islower():
        name = words.pop(0)
        if not (command := command.get_command(click.Context(command), name)):
            return [name]
    options = command.get_params(click.Context(command))
    known = {flag for option in options for flag in option.opts + option.secondary_opts}
    return [flag for flag in re.findall(r"(?<![^\s\[|])--?[a-z][\w-]*", call) if flag not in known]


def unknown_commands(page):
    for line in shell_lines(page):
        for call in CALL.findall(QUOTED_OR_COMMENT.sub("TEXT", line)):
            yield from (f"{word} in: {line}" for word in unknown_words(call))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_what_exists(page):
    assert [*broken_links(page), *unknown_commands(page)] == []


def test_the_checks_find_what_is_missing(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `real` one\n[a](#the-real-one) [b](page.md#gone) ![c](gone.png) [d](https://example.org/x)\n"
        "`memgate skills fetch` `memgate doctor [--json] [--fix]` `git log --oneline`\n"
        '```sh\ncd x && A=1 memgate reflect --with "codex --model m" \\\n  --quick  # not --this\n```\n'
    )

    assert list(broken_links(page)) == ["page.md#gone", "gone.png"]
    assert [found.split()[0] for found in unknown_commands(page)] == ["fetch", "--fix", "--quick"]
