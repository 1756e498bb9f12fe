"""Writes a sample session as a Claude Code transcript, so that it goes through the real reader."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

CHECKOUT = "/srv/sample/payments"
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"

Turn = Mapping[str, Any]


def session_id(session: Mapping[str, Any]) -> str:
    return f"sample-{session['name']}"


def transcript(session: Mapping[str, Any], checkout: str = CHECKOUT) -> bytes:
    name, lines = session_id(session), []
    start = datetime.now(UTC) - timedelta(session.get("days_ago", 0))
    messages = [
        message for at, turn in enumerate(session["turns"]) for message in _messages(turn, at, checkout)
    ]
    for number, (role, content) in enumerate(messages):
        record = {
            "type": role,
            "sessionId": name,
            "uuid": f"{name}-{number}",
            "parentUuid": f"{name}-{number - 1}" if number else None,
            "timestamp": (start + timedelta(seconds=number)).isoformat(),
            "cwd": checkout,
            "message": {"role": role, "content": content},
        }
        lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    return "".join(lines).encode()


def _messages(turn: Turn, number: int, checkout: str) -> Iterator[tuple[str, Any]]:
    if "person" in turn:
        yield "user", turn["person"]
    elif "agent" in turn:
        yield "assistant", [{"type": "text", "text": turn["agent"]}]
    else:
        yield "assistant", [{"type": "tool_use", "id": f"call-{number}", **_call(turn, checkout)}]
        yield "user", [{"type": "tool_result", "tool_use_id": f"call-{number}", **_result(turn)}]


def _call(turn: Turn, checkout: str) -> dict[str, Any]:
    if "run" in turn:
        return {"name": "Bash", "input": {"command": turn["run"]}}
    if "read" in turn:
        return {"name": "Read", "input": {"file_path": f"{checkout}/{turn['read']}"}}
    path = f"{checkout}/{turn['edit']}"
    if not turn["old"]:
        return {"name": "Write", "input": {"file_path": path, "content": turn["new"]}}
    return {
        "name": "Edit",
        "input": {"file_path": path, "old_string": turn["old"], "new_string": turn["new"]},
    }


def _result(turn: Turn) -> dict[str, Any]:
    if "refused" in turn:
        return {"content": REFUSAL + turn["refused"], "is_error": True}
    if "exit" in turn:
        return {"content": f"Exit code {turn['exit']}\n{turn['out']}", "is_error": True}
    return {"content": turn.get("out", "The file has been updated.")}
