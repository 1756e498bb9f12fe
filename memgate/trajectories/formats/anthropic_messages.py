"""Anthropic messages: a list, or a request body with the system prompt beside it."""

from collections.abc import Iterator

from memgate.trajectories.formats import chat
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import mappings, string, text_of
from memgate.trajectories.steps import Kind, RunInfo, Step

NAME = "anthropic-messages"


def matches(source: Source) -> bool:
    messages = chat.first_messages(source)
    blocks = (block for message in messages for block in mappings(message.get("content")))
    return any(block.get("type") in ("tool_use", "tool_result", "server_tool_use") for block in blocks) or (
        bool(messages) and "system" in source.first
    )


def read(source: Source) -> Iterator[RunInfo | Step]:
    for request, messages in chat.conversations(source):
        yield RunInfo("", NAME, agent=string(request.get("model")))
        conversation = chat.Conversation(source)
        system = text_of(request.get("system"))
        for line, message in messages:
            if system:
                yield conversation.say(Kind.CONTEXT, system, line)
                system = ""
            yield from conversation.steps(message, line)
