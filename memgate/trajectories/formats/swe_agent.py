"""SWE-agent `.traj`. The run is written twice: as `trajectory` and, with the task, as `history`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memgate.trajectories.formats import chat, tools
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import mappings, string, text_of
from memgate.trajectories.steps import Effect, Kind, RunInfo, Step

NAME = "swe-agent"

_ISSUE = re.compile(r"(?:ISSUE:|<pr_description>)(.*?)(?:\nINSTRUCTIONS:|</pr_description>|\Z)", re.DOTALL)
_OWN_COMMANDS = {
    *("open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert", "str_replace_editor"),
    *("find_file", "search_dir", "search_file", "submit"),
}
_OPEN_FILE = re.compile(r"^(?:\[File: (\S+) \(|\(Open file: (/\S+)\))", re.MULTILINE)


def matches(source: Source) -> bool:
    return source.is_object and any("role" in message for message in mappings(source.first.get("history")))


def read(source: Source) -> Iterator[RunInfo | Step]:
    yield RunInfo("", NAME, agent="SWE-agent")
    conversation = chat.Conversation(source)
    open_file = ""
    for line, thought, action, observation in _turns(source):
        if not action:
            issue = _ISSUE.search(thought)
            yield conversation.say(Kind.HUMAN, (issue[1] if issue else thought).strip(), line)
            continue
        if shown := _OPEN_FILE.search(observation):
            open_file = shown[1] or shown[2]
        yield conversation.say(Kind.AGENT, thought, line)
        yield _call(conversation, action.strip(), open_file, line)
        failed = observation.startswith("Your proposed edit has introduced new syntax error")
        yield conversation.result("", observation, failed, line)


def _turns(source: Source) -> Iterator[tuple[int, str, str, str]]:
    """The task, with no action, then each action between its thought and what came of it."""
    history = ((line, message) for line, message in source.objects("history") if not message.get("is_demo"))
    for line, message in history:
        if message.get("role") == "user":
            yield line, text_of(message.get("content")), "", ""
            break
    if source.first.get("trajectory"):
        for line, step in source.objects("trajectory"):
            if action := string(step.get("action")):
                yield line, string(step.get("thought")), action, string(step.get("observation"))
        return
    waiting = None
    for line, message in history:
        if message.get("role") == "assistant" and (action := string(message.get("action"))):
            if waiting:
                yield *waiting, ""
            waiting = line, string(message.get("thought")), action
        elif waiting:
            yield *waiting, text_of(message.get("content"))
            waiting = None
    if waiting:
        yield *waiting, ""


def _call(conversation: chat.Conversation, action: str, open_file: str, line: int) -> Step:
    name, *words = action.split(maxsplit=3) or [""]
    if name not in _OWN_COMMANDS:
        return conversation.call("", "bash", {"command": action}, line)
    step = conversation.call("", name, {"action": action}, line)
    if name == "str_replace_editor" and len(words) > 1:
        return replace(step, effect=Effect.READ if words[0] == "view" else Effect.EDIT, paths=(words[1],))
    on_file = open_file and tools.effect_of(name) in (Effect.READ, Effect.EDIT)
    return replace(step, paths=(open_file,)) if on_file else step
