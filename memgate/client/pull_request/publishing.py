"""Opens, updates or closes the pull request. A run with nothing new writes nothing."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from memgate.checks.portable.plurals import counted
from memgate.client import Client
from memgate.client.connection import find_connection, repository_root
from memgate.client.forge import Forge
from memgate.client.markdown_copy.block import with_block
from memgate.client.pull_request import contents, description
from memgate.client.pull_request.branch import SUBJECT, Branch
from memgate.client.pull_request.contents import Approved, Contents
from memgate.client.pull_request.description import Change
from memgate.client.pull_request.git import Git
from memgate.client.pull_request.markdown import quoted
from memgate.client.pull_request.requests import Request, Requests
from memgate.client.pull_request.tree import Tree
from memgate.errors import Conflict
from memgate.protocol.lesson_files import AGENTS_MD, BEGIN, CODEX_BYTES, END
from memgate.text.filenames import COPY_BLOCK

Outcome = Literal["opened", "updated", "unchanged", "closed", "declined", "current"]
NOTHING_LEFT = "What this proposed has since been withdrawn in memgate, or has reached the base branch."


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    branch: str
    base: str
    url: str = ""
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    description: str = ""
    diff: str = ""  # of a dry run


class Publication:
    def __init__(self, client: Client, forge: Forge, folder: Path, base: str = "") -> None:
        self._client, self._root = client, repository_root(folder)
        here = Git(self._root)
        self._prefix = here.text("rev-parse", "--show-prefix")
        self._git = Git(Path(here.text("rev-parse", "--show-toplevel")))
        name = f"memgate/{client.get('/me')['project']}"
        self._branch, self._requests = Branch(self._git, forge.remote, name, base), Requests(forge, name)
        self._request = self._requests.latest()
        self._open = self._request if self._request and self._request.state == "open" else None
        if self._open and self._open.base != self._branch.base:
            raise Conflict(f"{self._open.url} is for {self._open.base}. Close it, or pass that as --base.")

    def run(self, *, dry_run: bool = False) -> Result:
        branch, is_shared = self._branch, self._is_shared()
        commits = [branch.base_tip, *[branch.tip] * is_shared]
        trees = [Tree(self._git, commit, self._prefix) for commit in commits]
        held = [Contents.of(tree) for tree in trees]
        approved = Approved.fetch(self._client, held)
        connection = contents.connection_in(trees[0]) or find_connection(self._root)
        had_copy = "<!-- memgate:begin budget" in (trees[0].text(AGENTS_MD) or "")
        ignored = []
        for tree, old in zip(trees, held, strict=True):
            contents.update(tree, old.lock, approved, connection)
            ignored += tree.drop_ignored()
        wanted, pushed = trees[0], trees[-1]
        changes = description.changes_between(held[0], Contents.of(wanted), approved.export)
        notes = _notes(wanted, approved, ignored, explained=bool(changes), had_copy=had_copy)
        text = description.describe(changes, wanted.changed, notes)
        result = Result("current", branch.name, branch.base, "", changes, notes, text)
        if not (wanted.changed or is_shared):
            return self._withdraw(result, dry_run)
        last = self._request
        if last and last.state == "closed" and text.partition("\n")[0] in last.description:
            return replace(result, outcome="declined", url=last.url)
        stored = pushed.store()
        must_push = bool(pushed.changed) if is_shared else not (branch.tip and branch.proposes(stored))
        if dry_run:
            diff = self._git.text("diff-tree", "-r", "-p", "--no-ext-diff", pushed.commit, stored)
            result = replace(result, diff=diff.encode(errors="replace").decode())
        elif must_push:
            (branch.add if is_shared else branch.replace)(stored)
        if not self._open:
            url = "" if dry_run else self._requests.open(branch.base, SUBJECT, text).url
            return replace(result, outcome="opened", url=url)
        text = _within(self._open, text)
        if text != self._open.description and not dry_run:
            self._requests.update(self._open, text)
        is_new = must_push or text != self._open.description
        return replace(result, outcome="updated" if is_new else "unchanged", url=self._open.url)

    def _is_shared(self) -> bool:
        """Whether people have committed to the open request. Their commits stay, and ours go on top."""
        branch, request = self._branch, self._request
        if not branch.tip or branch.is_untouched():
            return False
        # The forge keeps the commits of a request that has ended.
        if request and COPY_BLOCK.search(request.description) and (self._open or request.head == branch.tip):
            return bool(self._open)
        raise Conflict(f"The branch {branch.name} has commits that are not memgate's. Rename or delete it.")

    def _withdraw(self, result: Result, dry_run: bool) -> Result:
        if not self._open:
            return replace(result, description="")
        text = _within(self._open, description.describe([], [], [NOTHING_LEFT]))
        if not dry_run:
            self._requests.update(self._open, text, close=True)
            if self._branch.tip:
                self._branch.delete()
        return replace(result, outcome="closed", url=self._open.url, description=text)


def _within(request: Request, text: str) -> str:
    """People and bots add their own words to a description."""
    return with_block(request.description, text, f"The description of {request.url}").strip()


def _notes(
    tree: Tree, approved: Approved, ignored: list[str], *, explained: bool, had_copy: bool
) -> list[str]:
    agents_md, notes = tree.read(AGENTS_MD) or b"", []
    if tree.changed and not explained:
        notes.append("No lesson, skill or rule changes. These files differ from what memgate writes today.")
    notes += [
        f"{quoted(path)} is new. It has its client read AGENTS.md."
        for path in tree.changed
        if tree.read(path) == f"@{AGENTS_MD}\n".encode()
    ]
    if had_copy and BEGIN.encode() in agents_md:
        notes.append("This replaces the block that `memgate export --agents-md` kept in AGENTS.md.")
    if agents_md.find(END.encode()) > CODEX_BYTES:
        notes.append("Codex reads only the first 32 KiB of AGENTS.md. Move memgate's block further up.")
    if over := approved.export.over_budget:
        notes.append(f"Left out for want of room: {counted(over, 'standing lesson')}.")
    if ignored:
        places = sorted({path.rpartition("/")[0] or path for path in ignored})
        notes.append(f"Left out because git ignores them: new files at {', '.join(map(quoted, places))}.")
    return notes
