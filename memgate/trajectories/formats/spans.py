"""OpenTelemetry spans, from the envelopes of OTLP, Tempo, Jaeger and the SDKs, in order of trace and time."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import Json, dig, identifier, mapping, mappings, moment, string

_ENVELOPES = ("resourceSpans", "batches", "data")
_PREFIXES = ("gen_ai.", "gcp.vertex.agent.tool_")
_ERRORS = (2, "STATUS_CODE_ERROR", "ERROR")


class Span(NamedTuple):
    trace: str
    id: str
    start: float
    line: int
    failed: bool
    attributes: Json


def holds_spans(record: Json) -> bool:
    return any(_spans(record))


def ordered_spans(source: Source) -> Iterator[Span]:
    """The GenAI spans. Exporters write children first and mix traces, so they are sorted, on disk."""
    member = next((name for name in _ENVELOPES if name in source.first), "") if source.is_object else ""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE span (trace, start, body)")
        for line, record in source.objects(member):
            for span in (_span(raw, line) for raw in _spans(record)):
                if span.attributes:
                    row = (json.dumps(span.trace), span.start, json.dumps(span))
                    database.execute("INSERT INTO span VALUES (?, ?, ?)", row)
                else:
                    source.skip("span that is not GenAI")
        for (body,) in database.execute("SELECT body FROM span ORDER BY trace, start, rowid"):
            yield Span(*json.loads(body))


def _spans(record: Json, depth: int = 0) -> Iterator[Json]:
    if record.keys() & {"spanId", "spanID", "span_id"} or dig(record, "context", "span_id"):
        yield record
    elif depth < 3:
        for name in (*_ENVELOPES, "scopeSpans", "instrumentationLibrarySpans", "spans"):
            for child in mappings(record.get(name)):
                yield from _spans(child, depth + 1)


def _span(raw: Json, line: int) -> Span:
    fields = {**mapping(raw.get("context")), **raw}
    listed = mappings(raw.get("attributes") or raw.get("tags"))
    attributes = mapping(raw.get("attributes")) or {
        string(a.get("key")): _plain(a.get("value")) for a in listed
    }
    start = moment(_first(fields, "startTimeUnixNano", "start_time", "startTime"))
    status = _first(mapping(raw.get("status")), "code", "status_code") or attributes.get("otel.status_code")
    return Span(
        trace=identifier(_first(fields, "traceId", "traceID", "trace_id")),
        id=identifier(_first(fields, "spanId", "spanID", "span_id")),
        start=start.timestamp() if start else 0,
        line=line,
        failed=status in _ERRORS or attributes.get("error") is True,
        attributes={name: value for name, value in attributes.items() if name.startswith(_PREFIXES)},
    )


def _first(fields: Json, *names: str) -> Any:
    return next(filter(None, map(fields.get, names)), None)


def _plain(value: Any, depth: int = 0) -> Any:
    """An OTLP `AnyValue` as ordinary JSON."""
    if not isinstance(value, dict) or depth > 20:
        return value
    if "arrayValue" in value:
        return [_plain(item, depth + 1) for item in mappings(dig(value, "arrayValue", "values"))]
    if "kvlistValue" in value:
        pairs = mappings(dig(value, "kvlistValue", "values"))
        return {string(pair.get("key")): _plain(pair.get("value"), depth + 1) for pair in pairs}
    return next(iter(value.values()), None)
