"""Message lists in the style of OpenAI's and Anthropic's APIs, on which several formats are built."""

from collections.abc import Iterable, Iterator
from typing import Any

from memgate.trajectories.formats import tools
from memgate.trajectories.formats.source import Record, Source
from memgate.trajectories.formats.values import (
    Json,
    arguments,
    decoded,
    identifier,
    mapping,
    mappings,
    moment,
    sequence,
    string,
    text_of,
)
from memgate.trajectories.steps import Kind, Step

_SPEAKERS = {"user": Kind.HUMAN, "human": Kind.HUMAN, "assistant": Kind.AGENT, "model": Kind.AGENT}


def role_of(message: Json) -> str:
    return string(message.get("role")).strip().lower()


def first_messages(source: Source) -> list[Json]:
    """The opening messages of a file that holds message lists in any of the usual wrappings."""
    if "role" in source.first:
        messages = source.head
    elif source.first:
        messages = [message for record in source.head for message in mappings(record.get("messages"))]
    else:
        messages = mappings(next(source.records(), Record(0, None)).value)
    return [message for message in messages if "role" in message]


def conversations(source: Source) -> Iterator[tuple[Json, Iterable[tuple[int, Json]]]]:
    """Each message list in the file, after the object that wraps it."""
    if "role" in source.first:
        yield {}, source.objects()
    elif source.is_object:
        yield source.first, source.objects("messages")
    else:
        for line, value in source.records():
            if messages := mappings(value) or mappings(mapping(value).get("messages")):
                yield mapping(value), [(line, message) for message in messages]
            else:
                source.skip("record without messages")


class Conversation:
    """Turns the messages of one run into steps."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.calls = tools.OpenCalls()
        self._count = 0

    def next_key(self) -> str:
        self._count += 1
        return str(self._count)

    def say(self, kind: Kind, text: str, line: int, at: Any = None) -> Step:
        return Step(self.next_key(), kind, text, line, moment(at))

    def call(self, call_id: object, tool: object, given: object, line: int, at: Any = None) -> Step:
        step = tools.call(self.next_key(), string(tool), arguments(given), line, moment(at))
        self.calls.add(identifier(call_id), step.key)
        return step

    def result(
        self, call_id: object, text: str, failed: object, line: int, at: Any = None, code: int | None = None
    ) -> Step:
        answers = self.calls.answer(identifier(call_id))
        status = tools.status_of(failed)
        return tools.result(self.next_key(), answers, text, status, line, moment(at), exit_code=code)

    def steps(self, message: Json, line: int) -> Iterator[Step]:
        role, content, at = role_of(message), message.get("content"), message.get("timestamp")
        if message.get("active") == 0:
            self.source.skip("rewound message")
            return
        if role in ("tool", "function"):
            text = text_of(content)
            call_id = message.get("tool_call_id") or next(iter(sequence(message.get("tool_call_ids"))), "")
            # There is no flag, and "Error" is how tools commonly begin a failure.
            yield self.result(call_id, text, text.startswith(("Error", "ERROR", "error:")), line, at)
            return
        speaker = _SPEAKERS.get(role, Kind.CONTEXT)
        spoken = []
        calls = []
        for block in content if isinstance(content, list) else [content]:
            fields = mapping(block)
            kind = string(fields.get("type"))
            if kind == "tool_use":
                calls.append((fields.get("id"), fields.get("name"), fields.get("input")))
            elif kind == "tool_result":
                text = text_of(fields.get("content"))
                yield self.result(fields.get("tool_use_id"), text, fields.get("is_error"), line, at)
            elif kind in ("thinking", "redacted_thinking"):
                self.source.skip("reasoning")
            elif kind.endswith(("_tool_use", "_tool_result")):  # run by the provider, not by the agent
                yield self.say(Kind.CONTEXT, text_of(block), line, at)
            else:
                spoken.append(block)
        yield self.say(speaker, text_of(spoken), line, at)
        for requested in mappings(decoded(message.get("tool_calls"))) or mappings(
            [message.get("function_call")]
        ):
            function = mapping(requested.get("function")) or requested
            calls.append((requested.get("id"), function.get("name"), function.get("arguments")))
        for call_id, tool, given in calls:
            yield self.call(call_id, tool, given, line, at)
