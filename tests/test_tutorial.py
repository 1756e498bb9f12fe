"""Follows docs/tutorial.md: its commands in a shell, against a real server, and its pictures in Chromium.

`pytest tests/test_tutorial.py --screenshots` takes the pictures anew.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in_by_link
from tests.support.server import PATIENCE, Server, eventually

DOCS = Path(__file__).parents[1] / "docs"
PORT = "8471"
BLOCK_OR_PICTURE = re.compile(r"^```console\n(.*?)^```|^!\[.*?\]\(images/(\w+)\.png\)", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)


@dataclass(frozen=True)
class Command:
    line: str
    shown: str

    def printed(self, output):
        """`...` stands for any text, and the page may wrap long lines."""
        pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in self.shown.split("..."))
        return bool(re.fullmatch(pattern, output.strip(), re.S))


def steps(markdown):
    """Commands, and the names of pictures."""
    for block, picture in BLOCK_OR_PICTURE.findall(markdown):
        yield from [picture] if picture else []
        yield from (Command(line, shown) for line, shown in COMMAND.findall(block))


class Terminal:
    """Keeps its folder, its variables and the last exit status from one command to the next."""

    def __init__(self, server):
        self.folder, self.status, self._state = server.env["HOME"], 0, server.folder / "terminal"
        self.env = {name: value for name, value in server.env.items() if name != "MEMGATE_HOME"}
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{self.env['PATH']}"
        self.env["MEMGATE_HOOK_SECONDS"] = "60"  # a busy machine can miss the hook's one second
        self.env.pop("GITHUB_ACTIONS", None)

    def run(self, line):
        script = f"trap 'env -0 > \"$0\"' EXIT; (exit {self.status})\n{line}"
        done = subprocess.run(
            ["bash", "-c", script, self._state],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
        )
        self.env = dict(each.split("=", 1) for each in self._state.read_text().split("\0") if each)
        self.folder, self.status = self.env["PWD"], done.returncode
        return done.stdout


class Reader:
    """Does what the page says to do in the browser. Each picture has a method of its name."""

    def __init__(self, page, takes_pictures):
        self.page, self._takes_pictures = page, takes_pictures

    def leads(self):
        self._go_to("Leads")
        lead = self.page.locator(".lead", has_text="NOT NULL").first
        expect(lead).to_be_visible()
        self._picture("leads", lead)

    def lesson(self):
        self._go_to("Queue")
        expect(self.page.locator("#item-title")).to_contain_text("Add a new column as nullable")
        expect(self.page.get_by_label("Cues", exact=True)).to_contain_text("alembic revision")
        sessions = self.page.locator(".evidence-body .source")
        expect(sessions).to_have_count(5)
        expect(sessions.last).to_be_visible()
        self._picture("lesson", self.page.locator("#workspace"))
        self._approve()

    def nomination(self):
        self._open("trajectory", "Distil 4 runs")
        self._card("nomination", height=406)
        self._approve()
        self._open("skill", "webhook")
        expect(self.page.locator("article")).to_contain_text("Run memgate reflect")

    def skill(self):
        self._open("skill", "handle-webhook-event")
        expect(self.page.locator("article")).not_to_contain_text("Run memgate reflect")
        self._card("skill", height=738)
        self._approve()

    def rule(self):
        self._open("memory", "datetime.utcnow()")
        self._approve()
        self._open("rule", "datetime.utcnow()")
        expect(self.page.locator("aside")).to_contain_text(
            "in 3 sessions, 2 of them just before a correction"
        )
        self.page.get_by_role("radio", name="lint").check()
        self._card("rule", height=400)
        self._approve()

    def _go_to(self, name):
        with self.page.expect_navigation():
            self.page.locator("nav").get_by_role("link", name=name).first.click()

    def _open(self, kind, words):
        row = self.page.locator(".rows a", has=self.page.locator(f".kind.{kind}"), has_text=words)

        def has_arrived():
            self._go_to("Queue")
            return row.count() or self.page.wait_for_timeout(1000)

        eventually(has_arrived)
        with self.page.expect_navigation():
            row.evaluate("link => location.assign(link.href)")

    def _approve(self):
        self.page.get_by_role("button", name="Approve a", exact=True).click()
        expect(self.page.locator("#status")).to_contain_text("Approved")

    def _card(self, name, height):
        self._picture(name, self.page.locator(".item-pane"), self.page.locator(".evidence-pane"), height)

    def _picture(self, name, first, last=None, height=None):
        if self._takes_pictures:
            box, end = first.bounding_box(), (last or first).bounding_box()
            box |= {"width": end["x"] + end["width"] - box["x"], "height": height or box["height"]}
            self.page.screenshot(path=DOCS / "images" / f"{name}.png", clip=box, full_page=True)


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path)
    yield server
    server.stop()


def start(server, terminal):
    server.home, server.env = Path(terminal.env["MEMGATE_HOME"]), terminal.env
    server.migrated().start()
    eventually(lambda: "Ctrl-C" in server.output)
    return server.output.partition("Press Ctrl-C")[0]


def test_the_tutorial_works_as_written(server, page, request):
    markdown = (DOCS / "tutorial.md").read_text().replace(PORT, str(server.port))
    terminal, reader = Terminal(server), Reader(page, request.config.getoption("--screenshots"))
    page.set_viewport_size({"width": 1360, "height": 940})
    ran = []

    for step in steps(markdown):
        if isinstance(step, str):
            getattr(reader, step)()
            assert (DOCS / "images" / f"{step}.png").exists()
            continue
        assert terminal.status == 0 or step.line == "echo $?", f"{ran[-1]} failed"
        if step.line == f"memgate serve --port {server.port}":
            output, terminal = start(server, terminal), Terminal(server)
            sign_in_by_link(page, server.sign_in_link)
        else:
            output = terminal.run(step.line)
        print(f"$ {step.line}\n{output}", end="")
        assert step.printed(output), f"The page shows:\n{step.shown}"
        ran.append(step.line)

    assert len(ran) == markdown.count("\n$ ")
    assert terminal.status == 0


def test_the_comparison_notices_other_output():
    [command] = steps("```console\n$ a\nKept: 4 of ...\nDone.\n```\n")

    assert command.printed("Kept: 4 of 5\nDone.\n")
    assert not any(map(command.printed, ["Kept: 3 of 5\nDone.", "Kept: 4 of 5\nDone.\nError", ""]))
