import re
from typing import Any

from django.http import StreamingHttpResponse
from ninja import Field, Query, Router, Schema

from memgate.core.openapi import gives_text
from memgate.core.rest import ApiRequest, Page, Paging
from memgate.errors import Invalid
from review.audit import export
from review.audit.events import Filters, exportable

router = Router(tags=["audit"])


class AuditEventOut(Schema):
    """A sealed event is about an item that the caller may not see. It has only the required fields."""

    number: int
    sealed: bool
    at: str | None = Field(None, description="In UTC, written as it is hashed.")
    project: str | None = None
    action: str | None = None
    user: str | None = Field(None, description="Null: memgate itself, or a command on the server.")
    user_name: str | None = None
    token: str | None = None
    token_name: str | None = None
    subject: str | None = None
    details: dict[str, Any] | None = None
    salt: str | None = None
    digest: str
    previous: str
    hash: str


@router.get("/audit", response=Page[AuditEventOut], exclude_unset=True, summary="List audit events")
def list_audit_events(request: ApiRequest, filters: Query[Filters], paging: Query[Paging]) -> dict[str, Any]:
    """Oldest first. The cursor is an event's number, so a collector can go on from the last that it saw."""
    events = exportable(request.auth, filters)
    if not re.fullmatch(r"[0-9]{0,18}", paging.cursor):
        raise Invalid("cursor: Pass the `next` of the page before, or an event's number.")
    found = list(events.filter(number__gt=int(paging.cursor or 0))[: paging.limit + 1])
    page = found[: paging.limit]
    return {"items": export.present(page), "next": str(page[-1].number) if len(found) > len(page) else None}


@router.get(
    "/audit/export", summary="Export the audit log", openapi_extra=gives_text(export.CONTENT_TYPES.values())
)
def export_audit_log(
    request: ApiRequest, filters: Query[Filters], format: export.Format = "jsonl"
) -> StreamingHttpResponse:
    return export.download(request.auth, format, filters)
