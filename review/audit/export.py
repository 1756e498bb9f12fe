"""The audit log as JSON Lines and as CSV. Like the log, an export holds ids and names, never content."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import AuditEvent, Token, User
from review.audit.events import Filters, exportable

Format = Literal["jsonl", "csv"]

BATCH = 2_000
CONTENT_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}
COLUMNS = ("number", "at", "action", "user", "user_name", "token", "token_name", "subject", "details", "hash")


def present(events: Sequence[Any]) -> list[dict[str, Any]]:
    """For events from `exportable`. A sealed one gives only what the chain needs."""
    users = dict(User.objects.filter(pk__in={each.user_id for each in events}).values_list("pk", "name"))
    tokens = dict(Token.objects.filter(pk__in={each.token_id for each in events}).values_list("pk", "name"))
    records = []
    for event in events:
        fields = audit.hashed_fields(event)
        names = {"user_name": users.get(event.user_id), "token_name": tokens.get(event.token_id)}
        chain = {"digest": audit.digest_of(fields), "previous": event.previous or "", "hash": event.hash}
        shown = {} if event.sealed else fields | names
        records.append({"number": event.number, "sealed": event.sealed, **shown, **chain})
    return records


def export(actor: Actor, format: Format, filters: Filters) -> Iterator[bytes]:
    """Ends at the event that is the newest now, however long the reader takes."""
    head = actor.project.audit_events.latest("number").number
    batches = _batches(exportable(actor, filters).filter(number__lte=head))
    return _as_csv(batches) if format == "csv" else _as_lines(batches)


def download(actor: Actor, format: Format, filters: Filters) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{actor.project.slug}-audit.{format}"'}
    return StreamingHttpResponse(export(actor, format, filters), CONTENT_TYPES[format], headers=headers)


def _batches(events: QuerySet[AuditEvent]) -> Iterator[list[dict[str, Any]]]:
    after = 0
    while batch := list(events.filter(number__gt=after)[:BATCH]):
        yield present(batch)
        after = batch[-1].number


def _as_lines(batches: Iterable[list[dict[str, Any]]]) -> Iterator[bytes]:
    for batch in batches:
        yield "".join(f"{json.dumps(record)}\n" for record in batch).encode()


def _as_csv(batches: Iterable[list[dict[str, Any]]]) -> Iterator[bytes]:
    yield _rows([COLUMNS]).encode("utf-8-sig")  # without the mark, Excel reads the file in a local code page
    for batch in batches:
        yield _rows(map(_cells, batch)).encode()


def _rows(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()


def _cells(record: dict[str, Any]) -> list[object]:
    cells = {"action": "sealed", **record, "hash": f"sha256:{record['hash']}"}
    if "details" in record:
        cells["details"] = json.dumps(record["details"], sort_keys=True, ensure_ascii=False)
    for name in ("user_name", "token_name", "subject"):
        cells[name] = _as_text(cells.get(name) or "")
    return [cells.get(name) or "" for name in COLUMNS]


def _as_text(value: str) -> str:
    """Marks with an apostrophe whatever a spreadsheet could take for a formula, number, date or truth."""
    # "Mar 1" is a date, and no id is.
    dated = any(character.isdigit() for character in value) and "_" not in value
    converted = not value[:1].isalpha() or dated or value.lower() in ("true", "false")
    return f"'{value}" if value and converted else value
