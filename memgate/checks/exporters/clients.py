"""Each client's configuration for the hook. The command never changes, so a client asks for trust once."""

from dataclasses import dataclass
from typing import Any

from memgate.checks.exporters.base import Files, as_json
from memgate.checks.portable.events import no_objection
from memgate.checks.portable.files import DEFAULT_FOLDER

TIMEOUT_SECONDS = 10
# Importing the script lets Python keep its bytecode; compiling it would take most of the hook's time.
LAUNCHER = (
    "python3 -I -S -c 'import sys; sys.path.append(sys.argv[1][:-8]); import hook; hook.main(sys.argv[2:])'"
)
GIT_ROOT = "$(git rev-parse --show-toplevel 2>/dev/null || pwd)"


@dataclass(frozen=True)
class HookClient:
    settings_file: str
    events: tuple[str, ...]  # an event after the call is there only where context cannot be added before it
    tools: str
    root: str
    turn_end: str
    result_events: tuple[str, ...] = ()  # where the events above do not tell how every call ended


CLIENTS = {
    "claude-code": HookClient(
        ".claude/settings.json",
        ("PreToolUse",),
        "Bash|PowerShell|Monitor|Write|Edit|MultiEdit|NotebookEdit|Read",
        "${CLAUDE_PROJECT_DIR:-.}",
        "Stop",
        ("PostToolUse", "PostToolUseFailure"),
    ),
    "codex": HookClient(
        ".codex/hooks.json", ("PreToolUse",), "Bash|apply_patch", GIT_ROOT, "Stop", ("PostToolUse",)
    ),
    "cursor": HookClient(
        ".cursor/hooks.json",
        ("preToolUse", "postToolUse"),
        "Shell|Write|Delete|Read",
        ".",
        "stop",
        ("postToolUseFailure",),
    ),
    "gemini": HookClient(
        ".gemini/settings.json",
        ("BeforeTool", "AfterTool"),
        "run_shell_command|write_file|replace|read_file",
        GIT_ROOT,
        "AfterAgent",
    ),
    "copilot": HookClient(
        ".github/hooks/memgate-rules.json",
        ("preToolUse", "postToolUse"),
        "bash|powershell|create|edit|str_replace_editor|apply_patch|view|"
        "read_file|.*_terminal|create_file|.*_in_file|.*_into_file|edit_notebook_file",
        GIT_ROOT,
        "agentStop",
        ("postToolUseFailure",),
    ),
}


def hook_command(client: str, folder: str = DEFAULT_FOLDER) -> str:
    """A shell line that lets the call through if Python or the script is missing or damaged."""
    fallback = f"echo '{no_objection(client)}'" if no_objection(client) else "true"
    return f'{LAUNCHER} "{CLIENTS[client].root}/{folder}/hook.py" {client} || {fallback}'


def _entry(client: str, event: str, folder: str) -> dict[str, Any]:
    command = hook_command(client, folder)
    # Of Claude Code's calls that succeed, only a command's is of interest afterwards.
    tools = (
        "Bash|PowerShell|Monitor"
        if (client, event) == ("claude-code", "PostToolUse")
        else CLIENTS[client].tools
    )
    matcher = {} if event == CLIENTS[client].turn_end else {"matcher": tools}
    if client == "cursor":
        return {"command": command, **matcher, "timeout": TIMEOUT_SECONDS}
    if client == "copilot":
        return {"type": "command", "bash": command, **matcher, "timeoutSec": TIMEOUT_SECONDS}
    timeout = TIMEOUT_SECONDS * (1000 if client == "gemini" else 1)
    return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def hook_entries(client: str, folder: str = DEFAULT_FOLDER) -> dict[str, list[dict[str, Any]]]:
    """What belongs under `hooks` in the client's settings file, by event."""
    known = CLIENTS[client]
    events = (*known.events, *known.result_events, known.turn_end)
    return {event: [_entry(client, event, folder)] for event in events}


def _settings(client: str, folder: str) -> dict[str, Any]:
    version = {"version": 1} if client in ("cursor", "copilot") else {}
    return {**version, "hooks": hook_entries(client, folder)}


def files(folder: str) -> Files:
    return {f"clients/{client}.json": as_json(_settings(client, folder)) for client in CLIENTS}
