"""The lessons that a client reads from the checkout's own files, as marks. memgate does not repeat those."""

from __future__ import annotations

import os
import re

from memgate import limits
from memgate.protocol import lesson_files as files
from memgate.protocol.lesson_files import AGENTS_MD, POINTED_AT, SCOPED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MOST = limits.MARKS - 1  # a name may go with them


def own_files(client: str, read: Callable[[str], str | None]) -> list[str]:
    """Those that the client loads at the start if they exist, the usual one first."""
    if client == "claude-code":
        return ["CLAUDE.md", ".claude/CLAUDE.md"]
    if client != "gemini":
        return [AGENTS_MD]
    if "fileName" not in (settings := read(".gemini/settings.json") or ""):
        return ["GEMINI.md"]
    from memgate.client.connect.jsonedit import Document

    try:
        names = Document(settings.removeprefix("\ufeff")).value["context"]["fileName"]
        return [name for name in ([names] if isinstance(names, str) else names) if name.endswith(".md")]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ["GEMINI.md"]


class Loaded:
    """It goes by this checkout, since a branch may be older than the pull request, or newer."""

    def __init__(self, root: str, client: str, started_in: str = "") -> None:
        self._root, self._client = root, client
        # Beyond the folder where it started, Claude Code loads no rule for a file, and may import none.
        folder = os.path.relpath(os.path.realpath(started_in or root), os.path.realpath(root))
        self._within = "" if folder == "." else f"{folder}/"
        texts = {path: self._read(path) or "" for path in self._start_files()}
        importers = [each for each in texts.items() if each[0] != AGENTS_MD and not self._within]
        targets = [os.path.realpath(f"{root}/{path}") for path in texts]
        is_linked = os.path.realpath(f"{root}/{AGENTS_MD}") in targets
        if is_imported := any(files.imports_agents_md(*each) for each in importers):
            texts[AGENTS_MD] = self._read(AGENTS_MD) or ""
        # The server knows which clients read AGENTS.md by themselves.
        self.names = [AGENTS_MD] * (client in files.WITHOUT_AGENTS_MD and (is_imported or is_linked))
        self.at_start = [mark for text in texts.values() for mark in files.marks_in(text)][:_MOST]

    def after_reading(self, opened: list[str]) -> list[str]:
        """With those that the session has met by opening these files."""
        from memgate.checks.portable.globs import path_matches

        near = [path for path in opened if path.startswith(self._within)]

        def is_loaded(path: str, text: str) -> bool:
            heading = text.partition(f"\n{files.PATHS_HEADING}")[2].partition("\n")[0]
            globs = ["!" * bool(but) + glob for but, glob in re.findall(r"(except )?`([^`]+)`", heading)]
            by_path = path != POINTED_AT and any(path_matches(globs, each) for each in near)
            return by_path or path in opened

        return self._with([text for path, text in self._scoped().items() if is_loaded(path, text)])

    def sooner_or_later(self) -> list[str]:
        return self._with(list(self._scoped().values()))

    def _with(self, texts: list[str]) -> list[str]:
        return [*self.at_start, *(mark for text in texts for mark in files.marks_in(text))][:_MOST]

    def _start_files(self) -> list[str]:
        is_replaced = self._client == "codex" and (self._read("AGENTS.override.md") or "").strip()
        return [] if is_replaced else own_files(self._client, self._read)

    def _scoped(self) -> dict[str, str]:
        paths = [POINTED_AT]
        if self._client in SCOPED:
            folder, ending = SCOPED[self._client]
            try:
                names = os.listdir(f"{self._root}/{folder}")
            except OSError:
                names = []
            paths = [f"{folder}/{n}" for n in names if n.startswith(files.PREFIX) and n.endswith(ending)]
        return {path: self._read(path) or "" for path in paths}

    def _read(self, path: str) -> str | None:
        is_cut = self._client == "codex" and path == AGENTS_MD
        try:
            with open(f"{self._root}/{path}", "rb") as file:
                data = file.read(files.CODEX_BYTES if is_cut else limits.DOCUMENT_BYTES)
        except (OSError, ValueError):
            return None
        return data.decode("utf-8-sig", "replace")
