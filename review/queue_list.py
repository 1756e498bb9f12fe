"""The list beside the card. Every reply draws its 50 rows, for which a template is too slow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape

from django.template.defaultfilters import date
from django.utils.safestring import SafeString, mark_safe

from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.proposals import Band
from memgate.core.templatetags import age, icon, lesson, words
from review.queue import Queue, Row

LABEL_LENGTH = 60

_ICONS = {kind: icon(kind) for kind in Proposal.Kind.values}


def list_items(actor: Actor, queue: Queue, rows: Sequence[Row]) -> SafeString:
    """Only a title holds users' text. `queue` has its `upto`, so its address has a query to add to."""
    listing, can_review = escape(replace(queue, open="").url(actor)), actor.can_review
    items = []
    for place, row in enumerate(rows):
        is_open, is_grouped = row.pk == queue.open, place > 0 and rows[place - 1].group == row.group
        classes = " ".join(["open"] * is_open + ["grouped"] * is_grouped)
        box = _checkbox(row) if can_review and row.status in Proposal.OPEN else ""
        address, current = f"{listing}&amp;open={row.pk}", ' aria-current="true"' * is_open
        items.append(
            f'<li class="{classes}">{box}<a href="{address}" hx-get="{address}" hx-params="none"{current}>'
            f'<span class="row-title">{lesson(row.title)}</span> '
            f'<span class="row-meta">{" ".join(_facts(queue, row))}</span></a></li>'
        )
    return mark_safe("\n".join(items))


def _checkbox(row: Row) -> str:
    label = escape(row.title[:LABEL_LENGTH])
    return f'<input type="checkbox" name="item" value="{row.pk}:{row.digest}" aria-label="Select: {label}">'


def _facts(queue: Queue, row: Row) -> Iterator[str]:
    noun = f"{row.kind} edit" if row.base_revision else row.kind
    yield f'<span class="kind {row.kind}">{_ICONS[row.kind]}{noun}</span>'
    if row.sessions > 1:
        yield _badge("good", f"{row.sessions} sessions")
    if row.band == Band.FIRST and row.kind == Proposal.Kind.MEMORY:
        yield _badge("bad", "conflict")
    for flag in row.flags[:1]:
        yield _badge("bad" if flag.get("blocking") else "warn", words(flag["code"]))
    when = f"until {date(row.snoozed_until, 'j M')}" if queue.view == "snoozed" else age(row.queued_at)
    yield f'<span class="when">{when}</span>'


def _badge(tone: str, text: str) -> str:
    return f'<span class="badge {tone}">{escape(text)}</span>'
