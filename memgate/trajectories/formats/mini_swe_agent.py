"""mini-swe-agent `.traj.json`: chat messages whose commands are tool calls or fenced blocks."""

import re
from collections.abc import Iterator

from memgate.trajectories.formats import chat
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import Json, dig, exit_code, string, text_of
from memgate.trajectories.steps import Kind, RunInfo, Step

NAME = "mini-swe-agent"

_FENCED = re.compile(r"```(?:mswea_bash_command|bash)[ \t]*\r?\n(.*?)\n```", re.DOTALL)
_RETURN_CODE = re.compile(r"<returncode>(-?\d{1,9})</returncode>\s*")
_TASK = re.compile(
    r"<pr_description>\s*(?:Consider the following PR description:)?(.*)</pr_description>", re.S
)


def matches(source: Source) -> bool:
    return string(source.first.get("trajectory_format")).startswith(NAME) or any(
        _RETURN_CODE.match(text_of(message.get("content"))) for message in chat.first_messages(source)
    )


def read(source: Source) -> Iterator[RunInfo | Step]:
    for wrapper, messages in chat.conversations(source):
        yield RunInfo("", NAME, agent=NAME, task=string(wrapper.get("instance_id")))
        conversation = chat.Conversation(source)
        started = awaiting = False
        for line, message in messages:
            role, text = chat.role_of(message), text_of(message.get("content"))
            at = dig(message, "extra", "timestamp")
            if role == "assistant":
                started = True
                fenced = [] if message.get("tool_calls") else _FENCED.findall(text)
                if fenced:
                    yield conversation.say(Kind.AGENT, _FENCED.sub("", text).strip(), line, at)
                    yield from (conversation.call("", "bash", {"command": c}, line, at) for c in fenced)
                else:
                    yield from conversation.steps({**message, "timestamp": at}, line)
                awaiting = bool(fenced)
            elif role == "tool" or (role == "user" and awaiting):
                awaiting = False
                yield _result(conversation, message, text, line)
            elif role == "user" and not started:
                yield from _task(conversation, text, line)
            else:
                yield conversation.say(Kind.CONTEXT, text, line, at)


def _task(conversation: chat.Conversation, text: str, line: int) -> Iterator[Step]:
    """The task, apart from the harness's template around it."""
    if task := _TASK.match(text):
        words, template = task[1], text[task.end() :]
    else:
        words, opening, rest = text.partition("You can execute bash commands")
        template = opening + rest
    yield conversation.say(Kind.HUMAN, words.strip(), line)
    yield conversation.say(Kind.CONTEXT, template.strip(), line)


def _result(conversation: chat.Conversation, message: Json, text: str, line: int) -> Step:
    code = exit_code(dig(message, "extra", "returncode"))
    if header := _RETURN_CODE.match(text):
        code = int(header[1]) if code is None else code
        text = text[header.end() :].removeprefix("<output>\n").removesuffix("</output>")
    at = dig(message, "extra", "timestamp")
    return conversation.result(message.get("tool_call_id"), text, code, line, at, code)
