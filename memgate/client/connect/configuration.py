"""The changes to a repository's files that connect a client, or disconnect it."""

import codecs
import copy
import difflib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from memgate.checks.exporters.clients import CLIENTS, LAUNCHER, hook_entries
from memgate.client.connect import originals
from memgate.client.connect.clients import (
    FROM_SUBFOLDER,
    HOOK_PREFIX,
    LOCAL_SETTINGS,
    mcp_entry,
    session_hooks,
)
from memgate.client.connect.jsonedit import Document
from memgate.client.connect.reflect_skill import skill_files, skill_text
from memgate.client.connection import CONNECTION_FILE, Connection, find_connection
from memgate.client.links import resolved_within
from memgate.client.storage import write_atomically
from memgate.errors import Invalid
from memgate.protocol.agents import AGENT_CLIENTS

SERVER = "memgate"
Settings = dict[str, Any]
# Each goes at the top of its file, where it can be taken out again without a trace.
_IGNORE_FILE, _IGNORED = ".claude/.gitignore", "# memgate: each person has their own.\n/settings.local.json\n"
_GRACE = "mcp_optional_startup_grace_ms"
_GRACE_LINE = f"{_GRACE} = 0  # memgate: or Codex goes on without a server that takes over a second\n"
_OUR_ARGUMENTS = re.compile(rf'"mcp",\s*"({"|".join(AGENT_CLIENTS)})"')


@dataclass
class Change:
    """Empty text is no file. A link is somebody's own, so it stays, with no settings behind it."""

    root: Path
    name: str
    before: str
    after: str

    @property
    def verb(self) -> str:
        if not self.before:
            return "create"
        return "change" if self.after or (self.root / self.name).is_symlink() else "delete"

    def diff(self) -> str:
        # No context: the neighbouring lines may hold another server's secrets.
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), n=0, lineterm="")
        return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))

    def apply(self) -> None:
        path = self.root / self.name
        if self.verb == "delete":
            path.unlink()
            remove_empty(path.parent, self.root)
            return
        path = path.resolve()
        old, mode = (path.read_bytes(), path.stat().st_mode) if path.exists() else (b"", 0)
        text = self.after or ("{}\n" if self.name.endswith(".json") else "")
        text = text.replace("\n", "\r\n") if "\r\n" in old.decode(_encoding(old)) else text
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode(_encoding(old)))
        if mode:
            path.chmod(mode)


def plan(connection: Connection, client: str, *, undo: bool = False) -> list[Change]:
    """Reads every file before any is written, so that a damaged one stops the whole change."""
    root = connection.root
    changes: dict[Path, Change] = {}  # two names may be links to one file

    @contextmanager
    def editing(name: str) -> Iterator[Change]:
        try:
            text = _read(root, name)
            yield changes.setdefault((root / name).resolve(), Change(root, name, text, text))
        except (ValueError, TOMLKitError, OSError, RecursionError) as error:
            raise Invalid(f"Cannot use {name}: {error}. Nothing was changed.") from error

    for name in _settings_files(connection, client, undo=undo):
        with editing(name) as change:
            if undo:
                change.after = _disconnected(change, name, client)
                continue
            if name in AGENT_CLIENTS[client].mcp_files:
                change.after = _with_server(change.after, name, partial(_add_server, mcp_entry(client, name)))
            if name.endswith(".toml") and _GRACE not in change.after:
                change.after = _GRACE_LINE + change.after
            if name in (CLIENTS[client].settings_file, LOCAL_SETTINGS):
                change.after = _edited(
                    change.after, partial(_set_hooks, client=client, name=name, undo=False)
                )
    if client == "claude-code":
        with editing(_IGNORE_FILE) as change:
            if undo or _IGNORED not in change.after:
                change.after = change.after.replace(_IGNORED, "") if undo else _IGNORED + change.after
    with editing(CONNECTION_FILE) as change:
        change.after = connection.as_text() if connection.clients else ""
    for name, text in skill_files(root):
        changes[root / name] = Change(root, name, text, skill_text() if connection.clients else "")
    return [change for change in changes.values() if change.before != change.after]


def apply(connection: Connection, client: str, changes: list[Change], *, undo: bool = False) -> None:
    """Carries out a plan, keeping what `undo` will need."""
    root, names = connection.root, _settings_files(connection, client, undo=undo)
    if not undo:
        planned = {(root / change.name).resolve(): change.after for change in changes}
        for file in {(root / name).resolve() for name in names}:
            before = _read(root, str(file))
            _keep_original(root, file, before, planned.get(file, before))
    for change in changes:
        change.apply()
    for name in names if undo else ():
        originals.forget(root / name)


def _keep_original(root: Path, file: Path, before: str, after: str) -> None:
    earlier = originals.find(file)
    if earlier and earlier.connected == before:
        originals.keep(file, earlier.before, after)
    elif not before:
        originals.forget(file)
    elif HOOK_PREFIX not in before and not (_OUR_ARGUMENTS.search(before) and find_connection(root)):
        originals.keep(file, before, after)


def _settings_files(connection: Connection, client: str, *, undo: bool) -> list[str]:
    """When undoing, without those that a client which stays connected reads through a link."""

    def of(each: str) -> list[str]:
        is_local = each == "claude-code" and not (connection.root / LOCAL_SETTINGS).is_symlink()
        names = [*AGENT_CLIENTS[each].mcp_files, CLIENTS[each].settings_file, *[LOCAL_SETTINGS] * is_local]
        return list(dict.fromkeys(names))

    staying = [each for each in connection.clients if undo and each in AGENT_CLIENTS]
    shared = {(connection.root / name).resolve() for each in staying for name in of(each)}
    return [name for name in of(client) if (connection.root / name).resolve() not in shared]


def _disconnected(change: Change, name: str, client: str) -> str:
    """The file as it was. If it has been edited since, only our entries go, and a displaced one returns."""
    original, text = originals.find(change.root / name), change.after
    if original and original.connected == change.before:
        return original.before
    if name in AGENT_CLIENTS[client].mcp_files:
        displaced = _server_in(original.before, name) if original else None
        text = _with_server(text.replace(_GRACE_LINE, ""), name, partial(_remove_server, displaced))
    if name in (CLIENTS[client].settings_file, LOCAL_SETTINGS):
        text = _edited(text, partial(_set_hooks, client=client, name=name, undo=True))
    return text


def remove_empty(folder: Path, root: Path) -> None:
    with suppress(OSError):
        while folder != root:
            folder.rmdir()
            folder = folder.parent


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"


def _read(root: Path, name: str) -> str:
    path = resolved_within(root, root / name)
    data = path.read_bytes() if path.exists() else b""
    return data.decode(_encoding(data)).replace("\r\n", "\n")


def _edited(text: str, edit: Callable[[Settings], None]) -> str:
    document = Document(text)
    if not isinstance(document.value, dict):
        raise ValueError("it is not a JSON object")
    settings = copy.deepcopy(document.value)
    edit(settings)
    if settings == document.value:
        return text
    rewritten = document.rewritten(settings)
    return "" if "".join(rewritten.split()) in ("{}", '{"version":1}') else rewritten


def _member(settings: Settings, name: str, kind: type) -> Any:
    if not isinstance(settings.setdefault(name, kind()), kind):
        raise ValueError(f"`{name}` is not {'a list' if kind is list else 'a table of names'}")
    return settings[name]


def _add_server(entry: Settings, settings: Any, table: str) -> None:
    """What a person added to our entry, such as `env`, stays."""
    server = _member(_member(settings, table, dict), SERVER, dict)
    for remote_only in ("url", "httpUrl", "headers", "http_headers", "bearer_token_env_var"):
        server.pop(remote_only, None)
    if "env_vars" in entry:
        theirs = _member(server, "env_vars", list)
        entry = entry | {"env_vars": [*theirs, *(name for name in entry["env_vars"] if name not in theirs)]}
    server.update({name: value for name, value in entry.items() if server.get(name) != value})


def _remove_server(displaced: Settings | None, settings: Any, table: str) -> None:
    """An entry that `connect` did not write stays."""
    servers = _member(settings, table, dict) if settings.get(table) else {}
    if not _OUR_ARGUMENTS.search(json.dumps(servers.get(SERVER), default=str)):
        return
    if displaced:
        servers[SERVER] = displaced
        return
    del servers[SERVER]
    if not servers:
        del settings[table]


def _table_in(name: str) -> str:
    return (
        "mcp_servers"
        if name.endswith(".toml")
        else "servers"
        if name.startswith(".vscode/")
        else "mcpServers"
    )


def _server_in(text: str, name: str) -> Any:
    settings = tomlkit.parse(text).unwrap() if name.endswith(".toml") else Document(text).value
    return (settings.get(_table_in(name)) or {}).get(SERVER)


def _with_server(text: str, name: str, edit: Callable[[Any, str], None]) -> str:
    table = _table_in(name)
    if not name.endswith(".toml"):
        return _edited(text, lambda settings: edit(settings, table))
    document = tomlkit.parse(text)
    document.setdefault(table, tomlkit.table(is_super_table=True))
    before = document.unwrap()
    edit(document, table)
    if document.unwrap() == before:
        return text
    rewritten = tomlkit.dumps(document).rstrip()
    return rewritten and rewritten + (text.removeprefix(text.rstrip()) if text else "\n")


def _set_hooks(settings: Settings, client: str, name: str, undo: bool) -> None:
    if undo and "hooks" not in settings:
        return
    wanted = {event: [entry] for event, entry in session_hooks(client).items()} | hook_entries(client)
    if name == LOCAL_SETTINGS:
        for hook in (hook for entries in wanted.values() for entry in entries for hook in entry["hooks"]):
            hook["command"] = FROM_SUBFOLDER + hook["command"]
    if client in ("cursor", "copilot") and not undo:
        settings.setdefault("version", 1)
    hooks = _member(settings, "hooks", dict)
    for event, ours in wanted.items():
        entries = _member(hooks, event, list)
        others = [kept for entry in entries if (kept := _without_ours(entry)) is not None]
        if undo or [entry for entry in entries if entry not in others] != ours:
            hooks[event] = others if undo else others + ours
        if not hooks[event]:
            del hooks[event]
    if not hooks:
        del settings["hooks"]


def _without_ours(entry: Any) -> Any:
    """Ours are known by their command, since a client's schema refuses a key that would mark them."""
    if not isinstance(entry, dict):
        return entry
    if isinstance(entry.get("hooks"), list) and entry["hooks"]:
        kept = [hook for hook in entry["hooks"] if _without_ours(hook) is not None]
        return entry | {"hooks": kept} if kept else None
    command = str(entry.get("command") or entry.get("bash"))
    return None if command.startswith((LAUNCHER, HOOK_PREFIX, FROM_SUBFOLDER)) else entry
