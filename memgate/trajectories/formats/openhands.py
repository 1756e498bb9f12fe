"""OpenHands events: the classic (0.x) actions and observations, and those of the SDK (V1)."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from memgate.trajectories.formats import chat
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import Json, dig, exit_code, mapping, mappings, string, text_of
from memgate.trajectories.steps import Kind, RunInfo, Status, Step

NAME = "openhands"

_WRAPPERS = ("history", "items", "events")
_STILL_RUNNING = -1
_DEFAULT_REASON = "User rejected the action"  # what the SDK writes for a person who gave none
_TOOL_ACTIONS = ("run", "run_ipython", "read", "write", "edit", "browse", "browse_interactive")
_BOOKKEEPING = ("null", "agent_state_changed", "change_agent_state", "ConversationStateUpdateEvent")


def matches(source: Source) -> bool:
    return any(map(_is_event, source.head)) or bool(_wrapper(source.first))


def _is_event(record: Json) -> bool:
    classic = "action" in record or "observation" in record
    return "source" in record and (classic or string(record.get("kind")).endswith("Event"))


def _wrapper(record: Json) -> str:
    return next((name for name in _WRAPPERS if any(map(_is_event, mappings(record.get(name))))), "")


def read(source: Source) -> Iterator[RunInfo | Step]:
    wrapper = _wrapper(source.first)
    if wrapper and not source.is_object:  # an evaluation file, with a run a line
        for line, run in source.objects():
            yield from _run(source, run, ((line, event) for event in mappings(run.get(wrapper))))
    else:
        yield from _run(source, source.first, source.objects(wrapper))


def _run(source: Source, run: Json, events: Iterable[tuple[int, Json]]) -> Iterator[RunInfo | Step]:
    yield RunInfo("", NAME, agent="OpenHands", task=string(run.get("instance_id")))
    conversation = chat.Conversation(source)
    for line, event in events:
        kind = string(event.get("kind") or event.get("action") or event.get("observation"))
        if kind not in _BOOKKEEPING:
            yield from (_sdk if "kind" in event else _classic)(conversation, event, kind, line)


def _classic(conversation: chat.Conversation, event: Json, kind: str, line: int) -> Iterator[Step]:
    at, given = event.get("timestamp"), dict(mapping(event.get("args")))
    tool = dig(event, "tool_call_metadata", "function_name")
    if "action" not in event:
        text = text_of(event.get("content"))
        if tool or kind in (*_TOOL_ACTIONS, "error"):
            extras = event.get("extras")
            code = dig(extras, "metadata", "exit_code") or dig(extras, "exit_code")
            yield _result(conversation, event.get("cause"), text, kind == "error", code, line, at)
        else:
            yield conversation.say(Kind.CONTEXT, text, line, at)
    elif kind == "message":
        speaker = Kind.HUMAN if event.get("source") == "user" else Kind.AGENT
        yield conversation.say(speaker, text_of(given.get("content") or event.get("message")), line, at)
    elif tool or (kind in _TOOL_ACTIONS and event.get("source") == "agent"):
        yield conversation.say(Kind.AGENT, text_of(given.pop("thought", "")), line, at)
        given |= {"command": "view"} if kind == "read" else {}
        yield conversation.call(event.get("id"), tool or kind, given, line, at)
    else:
        yield conversation.say(Kind.CONTEXT, text_of(event.get("message")), line, at)


def _sdk(conversation: chat.Conversation, event: Json, kind: str, line: int) -> Iterator[Step]:
    at, call_id = event.get("timestamp"), event.get("tool_call_id")
    if kind == "MessageEvent":
        speaker = {"user": Kind.HUMAN, "agent": Kind.AGENT}.get(string(event.get("source")), Kind.CONTEXT)
        yield conversation.say(speaker, text_of(dig(event, "llm_message", "content")), line, at)
    elif kind == "ActionEvent":
        yield conversation.say(Kind.AGENT, text_of(event.get("thought")), line, at)
        yield conversation.call(call_id, event.get("tool_name"), event.get("action"), line, at)
    elif kind == "ObservationEvent":
        seen = mapping(event.get("observation"))
        text = text_of(seen.get("content") or seen.get("output"))
        yield _result(conversation, call_id, text, seen.get("is_error"), seen.get("exit_code"), line, at)
    elif kind == "AgentErrorEvent":
        yield conversation.result(call_id, text_of(event.get("error")), True, line, at)
    elif kind == "UserRejectObservation":
        result = conversation.result(call_id, "The call was rejected.", True, line, at)
        yield replace(result, status=Status.REJECTED)
        text = string(event.get("rejection_reason"))
        typed = event.get("rejection_source") != "hook" and text.rstrip(".") != _DEFAULT_REASON
        reason = conversation.say(Kind.HUMAN if typed else Kind.CONTEXT, text, line, at)
        yield replace(reason, answers=result.answers)
    elif kind in ("SystemPromptEvent", "Condensation"):
        yield conversation.say(
            Kind.CONTEXT, text_of(event.get("system_prompt") or event.get("summary")), line, at
        )
    else:
        conversation.source.skip_unknown(kind)


def _result(
    conversation: chat.Conversation,
    call_id: object,
    text: str,
    failed: object,
    code: object,
    line: int,
    at: object,
) -> Step:
    if code == _STILL_RUNNING and not failed:
        return replace(conversation.result(call_id, text, False, line, at), status=None)
    return conversation.result(call_id, text, failed or exit_code(code), line, at, exit_code(code))
