"""OpenTelemetry GenAI traces: a run a trace. Calls come from tool spans, and words from model spans."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from memgate.trajectories.formats import tools
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.spans import Span, holds_spans, ordered_spans
from memgate.trajectories.formats.values import (
    Json,
    arguments,
    decoded,
    identifier,
    mappings,
    moment,
    string,
    text_of,
)
from memgate.trajectories.steps import Kind, RunInfo, Step

NAME = "otel"

_SPEAKERS = {"user": Kind.HUMAN, "assistant": Kind.AGENT, "system": Kind.CONTEXT}
_FLATTENED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.content")


def matches(source: Source) -> bool:
    return any(map(holds_spans, source.head))


def read(source: Source) -> Iterator[RunInfo | Step]:
    for trace, spans in groupby(ordered_spans(source), key=lambda span: span.trace):
        info = RunInfo(trace, NAME)
        yield info
        yield from _steps(info, spans)


def _steps(info: RunInfo, spans: Iterable[Span]) -> Iterator[Step]:
    said: Counter[int] = Counter()
    called: set[str] = set()
    for span in spans:
        given, at = span.attributes, moment(span.start)
        info.session = info.session or identifier(given.get("gen_ai.conversation.id"))
        info.agent = info.agent or string(given.get("gen_ai.agent.name"))
        operation = given.get("gen_ai.operation.name")
        if operation == "execute_tool":
            # Stacked instrumentation records one call as several spans.
            if (call_id := identifier(given.get("gen_ai.tool.call.id")) or span.id) not in called:
                called.add(call_id)
                yield from _tool(span)
            continue
        # Each model span repeats the history: only what it holds more often than any span before is new.
        held: Counter[int] = Counter()
        # An agent's span starts first, but its output is the run's last word.
        messages = _messages(given, with_output=operation != "invoke_agent")
        for index, (role, text) in enumerate(messages):
            held[digest := hash((role, text))] += 1
            if role in _SPEAKERS and held[digest] > said[digest]:
                said[digest] += 1
                yield Step(f"{span.id}:{index}", _SPEAKERS[role], text, span.line, at)


def _tool(span: Span) -> Iterator[Step]:
    given, at = span.attributes, moment(span.start)
    asked = given.get("gen_ai.tool.call.arguments") or given.get("gcp.vertex.agent.tool_call_args")
    answer = given.get("gen_ai.tool.call.result") or given.get("gcp.vertex.agent.tool_response")
    yield tools.call(span.id, string(given.get("gen_ai.tool.name")), arguments(asked), span.line, at)
    yield tools.result(
        f"{span.id}:result", span.id, text_of(answer), tools.status_of(span.failed), span.line, at
    )


def _messages(given: Json, *, with_output: bool) -> Iterator[tuple[str, str]]:
    flattened = sorted((int(found[2]), found[1]) for name in given if (found := _FLATTENED.fullmatch(name)))
    for side, older in [("input", "prompt"), ("output", "completion")][: 1 + with_output]:
        messages = mappings(decoded(given.get(f"gen_ai.{side}.messages")))
        for message in messages:
            parts = [
                part.get("content") for part in mappings(message.get("parts")) if part.get("type") == "text"
            ]
            yield string(message.get("role")), text_of(parts or message.get("content"))
        for prefix in (f"gen_ai.{older}.{n}" for n, name in flattened if name == older and not messages):
            yield string(given.get(f"{prefix}.role")), text_of(given.get(f"{prefix}.content"))
