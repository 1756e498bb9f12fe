"""Agent Trajectory Interchange Format v1: one document, with a call and its result in the same step.

Files that it refers to (sub-agents, continuations, images) are never opened.
"""

from collections.abc import Iterable, Iterator

from memgate.errors import Invalid
from memgate.trajectories.formats import chat
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import Json, dig, mappings, string, text_of
from memgate.trajectories.steps import Kind, RunInfo, Step

NAME = "atif"


def matches(source: Source) -> bool:
    return string(source.first.get("schema_version")).startswith("ATIF-") or (
        source.first.get("type") == "meta" and bool(dig(source.first, "meta", "schema_version"))
    )


def read(source: Source) -> Iterator[RunInfo | Step]:
    if not string(source.first.get("schema_version")).startswith("ATIF-v1"):
        raise Invalid("This is ATIF version 2, a draft that memgate does not read. Export it as ATIF v1.")
    if source.is_object:
        yield from _run(source, source.first, source.objects("steps"))
        embedded = source.objects("subagent_trajectories") if "subagent_trajectories" in source.first else ()
        for line, run in embedded:
            run = {**run, "session_id": source.first.get("session_id")}
            yield from _run(source, run, ((line, step) for step in mappings(run.get("steps"))), subagent=True)
    else:
        for line, run in source.objects():
            yield from _run(source, run, ((line, step) for step in mappings(run.get("steps"))))


def _run(
    source: Source, run: Json, steps: Iterable[tuple[int, Json]], *, subagent: bool = False
) -> Iterator[RunInfo | Step]:
    # Exporters reuse session ids, so they do not identify a run.
    yield RunInfo("", NAME, session=string(run.get("session_id")), agent=string(dig(run, "agent", "name")))
    conversation = chat.Conversation(source)
    handed_over = False
    for line, step in steps:
        if step.get("is_copied_context"):
            source.skip("copied record")
            handed_over = True
            continue
        speaker, at = step.get("source"), step.get("timestamp")
        kind = Kind.AGENT if speaker == "agent" else Kind.CONTEXT
        if speaker == "user" and not (handed_over or subagent):
            kind = Kind.HUMAN
        yield conversation.say(kind, text_of(step.get("message")), line, at)
        calls = mappings(step.get("tool_calls"))
        for call in calls:
            call_id, tool = call.get("tool_call_id"), call.get("function_name")
            yield conversation.call(call_id, tool, call.get("arguments"), line, at)
        results = mappings(dig(step, "observation", "results"))
        for result in results:
            text = text_of(result.get("content"))
            if calls or result.get("source_call_id"):
                yield conversation.result(result.get("source_call_id"), text, False, line, at)
            else:
                yield conversation.say(Kind.CONTEXT, text, line, at)
        handed_over = speaker == "system" and any("subagent_trajectory_ref" in result for result in results)
