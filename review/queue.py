"""Which proposals the queue page lists. All of its state lives in the address."""

from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db.models import Count, Min, Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import QueryDict
from django.urls import reverse
from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.models.proposals import ProposalQuerySet
from memgate.core.prepared import Slot, prepared

PAGE_ROWS = 50
VIEWS = ("pending", "filtered", "snoozed", "outdated", "lapsed", "approved", "rejected")
QUEUE_ORDER = ("band", "-sessions", "group", "pk")
DECIDED = ("approved", "rejected")


class Row(NamedTuple):
    """What the list shows of a proposal."""

    pk: str
    digest: str
    kind: str
    status: str
    title: str
    base_revision: int | None
    flags: list[dict[str, Any]]
    band: int
    sessions: int
    group: str
    queued_at: datetime
    snoozed_until: datetime | None


class Counts(NamedTuple):
    pending: int = 0
    filtered: int = 0
    snoozed: int = 0
    outdated: int = 0
    lapsed: int = 0
    apart_lines: int = 0  # waiting in imports
    oldest: datetime | None = None  # of those pending


@dataclass(frozen=True)
class Queue:
    view: str = "pending"
    kind: str = ""
    q: str = ""
    batch: str = ""
    upto: str = ""  # proposals newer than this id raise a counter, and do not shift the rows
    page: int = 0
    open: str = ""

    @classmethod
    def parse(cls, query: QueryDict) -> "Queue":
        text = {name: query.get(name, "").strip() for name in ("view", "kind", "q", "batch", "upto", "open")}
        page = query.get("page", "")
        text["view"] = text["view"] if text["view"] in VIEWS else "pending"
        return cls(**text, page=int(page) if page.isdecimal() and len(page) < 7 else 0)

    @cached_property
    def query(self) -> str:
        given = ((field, getattr(self, field.name)) for field in fields(self))
        return urlencode({field.name: value for field, value in given if value != field.default})

    @cached_property
    def listing_query(self) -> str:
        return replace(self, open="").query

    @property
    def is_narrowed(self) -> bool:
        return bool(self.kind or self.q)

    def url(self, actor: Actor) -> str:
        return f"{reverse('review:queue', args=[actor.project.slug])}?{self.query}".removesuffix("?")

    def matching(self, actor: Actor) -> ProposalQuerySet:
        """In any status."""
        proposals = Proposal.objects.visible_to(actor)
        if self.batch:
            proposals = proposals.filter(batch=self.batch)
        if self.kind:
            proposals = proposals.filter(kind=self.kind)
        for word in self.q.split():
            proposals = proposals.filter(title__icontains=word)
        return proposals

    def condition(self, view: str, now: datetime | Slot) -> Q:
        snoozed = Q(snoozed_until__gt=now)
        if view == "snoozed":
            return Q(snoozed, status=Proposal.Status.PENDING)
        if view == "pending":
            return Q(~snoozed, Q() if self.batch or self.q else Q(apart=False), status=view)
        if view == "outdated":  # one that another has replaced needs nothing more
            return Q(status=view, successor=None)
        return Q(status=view)

    def counts(self, actor: Actor) -> Counts:
        found = _counts(actor, Queue(kind=self.kind, q=self.q, batch=self.batch)).rows(now=timezone.now())
        return Counts(*found[0]) if found else Counts()

    def rows(self, actor: Actor) -> list[Row]:
        """One more than a page holds, if there is a next page."""
        listed = _rows(actor, replace(self, upto="", open=""), bool(self.upto))
        return list(map(Row._make, listed.rows(now=timezone.now(), upto=self.upto)))

    def arrivals(self, actor: Actor) -> int:
        newer = self.matching(actor).filter(self.condition(self.view, timezone.now()), pk__gt=self.upto)
        return newer.count() if self.upto else 0


@prepared
def _counts(actor: Actor, queue: Queue) -> QuerySet[Proposal, Any]:
    now = Slot("now")
    waiting = {view: queue.condition(view, now) for view in ("pending", "filtered", "snoozed", "lapsed")}
    waiting["apart_lines"] = Q(~Q(snoozed_until__gt=now), status=Proposal.Status.PENDING, apart=True)
    # Counted apart, as it reads a column that the index `undecided_proposals` does not hold.
    outdated = queue.matching(actor).filter(queue.condition("outdated", now)).values("project")
    totals = {name: Count("status", filter=condition) for name, condition in waiting.items()}
    undecided = queue.matching(actor).exclude(status__in=DECIDED).values("project")
    return undecided.annotate(
        **totals,
        outdated=Coalesce(outdated.annotate(total=Count("*")).values("total"), 0),
        oldest=Min("queued_at", filter=waiting["pending"]),
    ).values_list(*Counts._fields)


@prepared
def _rows(actor: Actor, queue: Queue, has_end: bool) -> QuerySet[Proposal, Any]:
    listed = queue.matching(actor).filter(queue.condition(queue.view, Slot("now")))
    if has_end:
        listed = listed.filter(pk__lte=Slot("upto"))
    ordered = listed.order_by(*(["-pk"] if queue.view in DECIDED else QUEUE_ORDER))
    return ordered.values_list(*Row._fields)[queue.page * PAGE_ROWS : (queue.page + 1) * PAGE_ROWS + 1]
