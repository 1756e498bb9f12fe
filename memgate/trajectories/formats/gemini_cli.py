"""Gemini CLI: `~/.gemini/tmp/<project>/chats/session-*.json`, or the newer log of updates."""

import re
from collections.abc import Iterator

from memgate.trajectories.formats import tools
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import (
    Json,
    arguments,
    dig,
    mapping,
    mappings,
    moment,
    string,
    text_of,
)
from memgate.trajectories.steps import Kind, RunInfo, Status, Step

NAME = "gemini-cli"

_SPEAKERS = {"user": Kind.HUMAN, "gemini": Kind.AGENT}
_STATUSES = {"success": Status.OK, "error": Status.ERROR, "cancelled": Status.REJECTED}
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,9})$", re.MULTILINE)
_REFERENCED_FILES = "--- Content from referenced files ---"


def matches(source: Source) -> bool:
    return {"sessionId", "projectHash"} <= source.first.keys()


def read(source: Source) -> Iterator[RunInfo | Step]:
    session = string(source.first.get("sessionId"))
    yield RunInfo(
        session, NAME, session=session, agent="Gemini CLI", title=string(source.first.get("summary"))
    )
    messages = source.objects("messages") if source.is_object else _replayed(source)
    for number, (line, message) in enumerate(messages):
        key, at = string(message.get("id")) or str(number), moment(message.get("timestamp"))
        words, _, files = text_of(message.get("content")).partition(_REFERENCED_FILES)
        yield Step(key, _SPEAKERS.get(string(message.get("type")), Kind.CONTEXT), words.strip(), line, at)
        yield Step(f"{key}:context", Kind.CONTEXT, files.strip(), line, at)
        for index, call in enumerate(mappings(message.get("toolCalls"))):
            call_key = f"{key}:{index}"
            yield tools.call(call_key, string(call.get("name")), arguments(call.get("args")), line, at)
            if status := _STATUSES.get(string(call.get("status"))):
                text = "\n".join(map(_response, mappings(call.get("result"))))
                # A command that exits non-zero is still a "success" of the tool.
                found = _EXIT_CODE.findall(text) if call.get("name") == "run_shell_command" else []
                code = int(found[-1]) if found else None
                status = Status.ERROR if code else status
                yield tools.result(f"{call_key}:result", call_key, text, status, line, at, exit_code=code)


def _response(part: Json) -> str:
    response = mapping(dig(part, "functionResponse", "response"))
    return text_of(response.get("output") or response.get("error") or response or part)


def _replayed(source: Source) -> Iterator[tuple[int, Json]]:
    """The last version of each message that was not rewound. Only positions are held between the passes."""
    latest: dict[str, int] = {}
    for position, (_, record) in enumerate(source.objects()):
        if (target := string(record.get("$rewindTo"))) in latest:
            while True:
                source.skip("rewound message")
                if latest.popitem()[0] == target:
                    break
        elif message_id := string(record.get("id")):
            latest[message_id] = position
    kept = set(latest.values())
    return (entry for position, entry in enumerate(source.objects()) if position in kept)
