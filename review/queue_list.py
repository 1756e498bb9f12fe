"""The list beside the card. Every reply draws its 50 rows, so they reach their template ready to print."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.template.defaultfilters import date

from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.proposals import Band
from memgate.core.templatetags import age, icon, lesson, words
from review.queue import Queue, Row

LABEL_LENGTH = 60


def as_listed(actor: Actor, queue: Queue, rows: Sequence[Row]) -> Iterator[dict[str, Any]]:
    """`queue` has its `upto`, so its address has a query to add to."""
    address, can_review = replace(queue, open="").url(actor), actor.can_review
    icons = {kind: icon(kind) for kind in {row.kind for row in rows}}
    for place, row in enumerate(rows):
        is_open, is_grouped = row.pk == queue.open, place > 0 and rows[place - 1].group == row.group
        yield {
            "is_open": is_open,
            "classes": " ".join(["open"] * is_open + ["grouped"] * is_grouped),
            "choice": f"{row.pk}:{row.digest}" if can_review and row.status in Proposal.OPEN else "",
            "label": row.title[:LABEL_LENGTH],
            "address": f"{address}&open={row.pk}",
            "title": lesson(row.title),
            "kind": row.kind,
            "icon": icons[row.kind],
            "noun": f"{row.kind} edit" if row.base_revision else row.kind,
            "badges": list(_badges(row)),
            "when": f"until {date(row.snoozed_until, 'j M')}"
            if queue.view == "snoozed"
            else age(row.queued_at),
        }


def _badges(row: Row) -> Iterator[tuple[str, str]]:
    if row.sessions > 1:
        yield "good", f"{row.sessions} sessions"
    if row.band == Band.FIRST and row.kind == Proposal.Kind.MEMORY:
        yield "bad", "conflict"
    for flag in row.flags[:1]:
        yield "bad" if flag.get("blocking") else "warn", words(flag["code"])
