"""The events of OpenHands' SDK."""

import pytest

from memgate.trajectories.steps import Kind, Status
from tests.trajectories.formats.reading import context, skipped, steps_of, words
from tests.trajectories.logs import write_lines

TASK = "Ship the fix."


def event(kind, source, **fields):
    return {"kind": kind, "source": source, **fields}


def message(source, text):
    return event("MessageEvent", source, llm_message={"content": [{"type": "text", "text": text}]})


def action(call, command):
    return event("ActionEvent", "agent", tool_call_id=call, tool_name="terminal", action={"command": command})


def observation(call, code):
    seen = {"content": [{"type": "text", "text": "Output."}], "exit_code": code, "is_error": False}
    return event("ObservationEvent", "environment", tool_call_id=call, observation=seen)


def test_each_result_meets_its_call_and_only_the_user_is_a_person(path):
    events = [
        event("SystemPromptEvent", "agent", system_prompt={"type": "text", "text": "Always be brief."}),
        message("user", TASK),
        *(action(call, f"make {call}") for call in ("lint", "test", "serve", "docs")),
        observation("test", 2),
        observation("lint", 0),
        event("AgentErrorEvent", "agent", tool_call_id="docs", error="The terminal is busy."),
        observation("serve", -1),
        message("environment", "Never stop early."),
        event("Condensation", "environment", summary="The tests fail."),
        event("PauseEvent", "user"),
        message("agent", "I am stuck."),
    ]
    write_lines(path, events)

    commands = {call.key: call.command for call in steps_of(path, Kind.CALL)}
    assert {commands[result.answers]: result.status for result in steps_of(path, Kind.RESULT)} == {
        "make lint": Status.OK,
        "make test": Status.ERROR,
        "make docs": Status.ERROR,
        "make serve": None,
    }
    assert words(path) == [TASK]
    assert context(path) == "Always be brief.\nNever stop early.\nThe tests fail."
    assert skipped(path) == {"unknown record (PauseEvent)": 1}


@pytest.mark.parametrize(
    ("source", "reason", "typed"),
    [
        ("user", "Never force-push.", True),
        ("hook", "Never force-push.", False),
        ("user", "User rejected the action", False),
    ],
)
def test_a_rejections_reason_is_a_persons_only_if_they_typed_it(path, source, reason, typed):
    why = {"rejection_source": source, "rejection_reason": reason}
    rejection = event("UserRejectObservation", "environment", tool_call_id="push", **why)
    write_lines(path, [message("user", TASK), action("push", "git push --force"), rejection])

    [result] = steps_of(path, Kind.RESULT)
    assert result.status is Status.REJECTED
    objections = [(step.text, step.answers) for step in steps_of(path, Kind.HUMAN)[1:]]
    assert objections == ([(reason, result.answers)] if typed else [])
