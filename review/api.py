"""The routes that list, read and decide proposals."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal

from django.db.models import F, TextField
from django.db.models.functions import Concat
from ninja import Field, Query, Router, Schema

from memgate import limits
from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.models.proposals import ReasonCode
from memgate.core.openapi import Error
from memgate.core.proposals import cycle
from memgate.core.proposals.kinds import kind_of
from memgate.core.rest import ApiRequest, Page, Paging, ProposalRef, paginate
from memgate.errors import MemgateError
from memgate.gate.types import Verdict
from memgate.memory.replies import EvidenceOut, FlagOut, RelatedOut
from review import actions, batches, citations
from review.ruling import Note, Ruling

router = Router(tags=["review"])
router.add_router("", citations.router)


class ProposalRow(ProposalRef):
    title: str | None = None
    approved_as: str | None = Field(None, description="The reviewer's wording, if that is what was approved.")
    batch: str | None = None
    created_at: datetime | None = None


class DecisionOut(Schema):
    id: str
    action: str
    decider: str
    reason: str
    reason_code: str
    override: str
    edits: dict[str, Any]
    created_at: datetime


class ProposalOut(ProposalRow):
    """An agent gets more than id, kind, status and digest only for its own proposals."""

    subject: str | None = Field(None, description="The memory's id, or the skill's or rule's name.")
    why: str | None = None
    base_revision: int | None = None
    content: dict[str, Any] | None = None
    verdict: Verdict | None = None
    checks: dict[str, Any] | None = Field(None, description="Trigger tests of a skill, or a rule's backtest.")
    evidence: list[EvidenceOut] | None = None
    flags: list[FlagOut] | None = None
    cautions: list[FlagOut] | None = Field(
        None, description="What is true now, and also needs an `override`."
    )
    related: list[RelatedOut] | None = None
    decisions: list[DecisionOut] | None = None


class DecidedOut(Schema):
    proposal: ProposalRef
    decision: str = Field(description="Its id, for `undo`.")
    job: str | None = None


class Seen(Schema):
    """A proposal may be sent back as it was listed. Only its id and digest are read."""

    id: str
    digest: str = Field(max_length=64)
    kind: str | None = None
    status: str | None = None
    title: str | None = None
    batch: str | None = None
    created_at: datetime | None = None


class BulkIn(Schema):
    action: Literal["approve", "reject", "snooze", "restore"]
    items: list[Seen] = Field(max_length=limits.BATCH_ITEMS)
    reason: Note | None = None
    reason_code: ReasonCode | None = None


class BulkItem(Schema):
    proposal: ProposalRef | None = None
    error: Error | None = None


class BulkOut(Schema):
    batch: str
    items: list[BulkItem]


def _shows_content(actor: Actor, proposal: Proposal) -> bool:
    """An edit carries its base's text, which may be withdrawn once the edit has left the queue."""
    closed_edit = proposal.base_revision is not None and proposal.status != Proposal.Status.PENDING
    return proposal.readable_by(actor) and not (actor.is_agent and closed_edit)


def _row(actor: Actor, proposal: Proposal) -> dict[str, Any]:
    shape = ProposalRow if _shows_content(actor, proposal) else ProposalRef
    row = {name: getattr(proposal, name) for name in shape.model_fields if name != "approved_as"}
    if "title" in row and (proposed := proposal.content.get("text", proposal.title)) != proposal.title:
        # A reviewer's wording is not the agent's own submission, and may have been withdrawn since.
        row |= {"title": proposed} | ({} if actor.is_agent else {"approved_as": proposal.title})
    return row


def outcomes(batch: str, results: list[actions.Decided | MemgateError]) -> dict[str, Any]:
    items = [
        {"error": result.as_json()} if isinstance(result, MemgateError) else {"proposal": result.proposal}
        for result in results
    ]
    return {"batch": batch, "items": items}


@router.get("/proposals", response=Page[ProposalRow], exclude_unset=True, summary="List proposals")
def list_proposals(
    request: ApiRequest,
    paging: Query[Paging],
    kind: Proposal.Kind | None = None,
    status: Proposal.Status | None = None,
    batch: str | None = None,
) -> dict[str, Any]:
    filters = {
        name: value for name, value in {"kind": kind, "status": status, "batch": batch}.items() if value
    }
    proposals = Proposal.objects.visible_to(request.auth).filter(**filters)
    most_sessions_first = 2_000_000_000 - F("sessions")  # always ten digits, so it sorts as text
    queue_order = Concat("apart", "band", most_sessions_first, "group", "id", output_field=TextField())
    placed = proposals.annotate(place=queue_order if status == Proposal.Status.PENDING else F("id"))
    return paginate(placed, paging, lambda proposal: _row(request.auth, proposal), key="place")


@router.get("/proposals/{id}", response=ProposalOut, exclude_unset=True, summary="Read a proposal")
def get_proposal(request: ApiRequest, id: str) -> dict[str, Any]:
    actor = request.auth
    proposal = actions.find_proposal(actor, id)
    if not proposal.readable_by(actor):
        return _row(actor, proposal)
    own = {name: getattr(proposal, name) for name in ("why", "base_revision", "content", "flags")}
    decisions = [DecisionOut.from_orm(decision) for decision in proposal.decisions.select_related("user")]
    if actor.is_agent:
        # A reviewer's edits are not the agent's own submission, and may have been withdrawn since.
        decisions = [decision.model_copy(update={"edits": {}}) for decision in decisions]
    if not _shows_content(actor, proposal):
        return _row(actor, proposal) | {"decisions": decisions}
    if not actor.is_agent:
        own["cautions"] = [asdict(each) | {"blocking": True} for each in cycle.cautions(actor, proposal)]
    details = {"evidence": [], "related": [], **kind_of(proposal).details(actor, proposal)}
    return _row(actor, proposal) | own | details | {"decisions": decisions}


@router.post("/proposals/{id}/decision", response=DecidedOut, summary="Decide a proposal")
def decide(request: ApiRequest, id: str, ruling: Ruling) -> dict[str, Any]:
    decided = actions.decide(request.auth, id, ruling)
    job = decided.job.pk if decided.job else None
    return {"proposal": decided.proposal, "decision": decided.decision.pk, "job": job}


@router.post("/decisions", response=BulkOut, exclude_unset=True, summary="Decide several proposals")
def decide_many(request: ApiRequest, bulk: BulkIn) -> dict[str, Any]:
    shared = bulk.model_dump(exclude={"items"})
    rulings = [(item.id, Ruling(digest=item.digest, **shared)) for item in bulk.items]
    return outcomes(*batches.decide_many(request.auth, rulings))


@router.post("/decisions/{batch}/undo", response=BulkOut, exclude_unset=True, summary="Undo a batch")
def undo_batch(request: ApiRequest, batch: str) -> dict[str, Any]:
    return outcomes(batch, batches.undo_batch(request.auth, batch))
