"""OpenAI chat messages: a bare list, `{"messages": [...]}`, or one of either a line."""

from collections.abc import Iterator

from memgate.trajectories.formats import chat
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import string
from memgate.trajectories.steps import RunInfo, Step

NAME = "openai-chat"


def matches(source: Source) -> bool:
    return any("content" in message or "tool_calls" in message for message in chat.first_messages(source))


def read(source: Source) -> Iterator[RunInfo | Step]:
    for wrapper, messages in chat.conversations(source):
        yield RunInfo("", NAME, session=string(wrapper.get("session_id")), agent=string(wrapper.get("model")))
        conversation = chat.Conversation(source)
        for line, message in messages:
            yield from conversation.steps(message, line)
