"""The queue: list, proposal and evidence side by side."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django_htmx.http import replace_url

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Decision, Job, Proposal, Visibility
from memgate.core.models.base import new_id
from memgate.core.models.proposals import REASONS
from memgate.core.pages import PageRequest, page
from memgate.core.proposals import Backlog, cycle
from memgate.intake.leads.models import Lead
from memgate.intake.models import FileLine
from review import actions
from review.cards import card
from review.decision_form import DecisionForm
from review.queue import DECIDED, PAGE_ROWS, VIEWS, Queue, Row
from review.queue_list import list_items

STALLED_AFTER = timedelta(seconds=20)
RECENT_DECISIONS = 8


@page()
def queue(request: PageRequest) -> HttpResponse:
    return show(request, Queue.parse(request.GET))


@page()
def proposal(request: PageRequest, id: str) -> HttpResponse:
    """A lasting link to one proposal, wherever it now stands."""
    found = actions.find_proposal(request.actor, id)
    return redirect(
        Queue(view=found.status, batch=found.batch if found.apart else "", open=id).url(request.actor)
    )


@page()
def arrivals(request: PageRequest) -> HttpResponse:
    state = Queue.parse(request.GET)
    context = {
        "queue": state,
        "arrivals": state.arrivals(request.actor),
        "fresh": replace(state, upto="", page=0),
        **_upkeep(request.actor, state),
    }
    return render(request, "review/arrivals.html", context)


def show(
    request: PageRequest,
    state: Queue,
    *,
    refused: DecisionForm | None = None,
    undoable: Decision | None = None,
) -> HttpResponse:
    """`undoable` is a decision that this request has made."""
    actor, status = request.actor, refused.status if refused else 200
    rows = state.rows(actor)
    if not rows or not state.upto:
        state = replace(state, upto=new_id("prp"), page=state.page if rows else 0)
        rows = rows or state.rows(actor)
    listed = rows[:PAGE_ROWS]
    open_id = state.open or (listed[0].pk if listed else "")
    counts = state.counts(actor)
    state = replace(state, open=open_id)
    context = {
        "queue": state,
        "rows": listed,
        "list_items": list_items(actor, state, listed),
        "tabs": [
            (view, getattr(counts, view, None), replace(state, view=view, open="", upto="", page=0).query)
            for view in VIEWS
            if view in ("pending", "filtered", state.view, *DECIDED) or getattr(counts, view)
        ],
        "kinds": Proposal.Kind.values,
        "previous_page": replace(state, page=state.page - 1, open="") if state.page else None,
        "next_page": replace(state, page=state.page + 1, open="") if len(rows) > PAGE_ROWS else None,
        **(_apart(actor) if state.is_narrowed or state.batch or counts.apart_lines else {}),
        "last_decision": undoable or _own_last_decision(actor),
        **(_open_item(request, open_id, rows, refused) if open_id else _empty(actor)),
    }
    if not (state.is_narrowed or state.batch):  # then the counts are the sidebar's too
        context["backlog"] = Backlog(counts.pending, counts.oldest)
    is_whole_page = not request.htmx or request.htmx.history_restore_request
    if is_whole_page or not open_id:  # from card to card the browser keeps these, and `arrivals` renews them
        context |= _upkeep(actor, state)
    if is_whole_page:
        return render(request, "review/queue.html", context, status=status)
    response = render(request, "review/queue_update.html", context, status=status)
    return replace_url(response, state.url(actor))


def _open_item(
    request: PageRequest, proposal_id: str, rows: list[Row], refused: DecisionForm | None
) -> dict[str, Any]:
    actor = request.actor
    found = actions.find_proposal(actor, proposal_id)
    ids = [row.pk for row in rows]
    place = ids.index(found.pk) if found.pk in ids else None
    following = [] if place is None else ids[place + 1 :] + ids[:place][::-1]
    decisions = list(found.decisions.select_related("user")) if vars(found)["has_decisions"] else []
    form = refused or DecisionForm(None, found)
    shown = card(actor, found, request.GET)
    return {
        "proposal": found,
        "form": form,
        "keys_shown": form.keys_shown(cycle.blocking(found) + shown["cautions"]),
        "neighbours": [(item, form.conditions(item.memory.pk)) for item in shown.get("related", [])],
        "hands_on": actor.project.forbids_self_approval and found.visibility != Visibility.PRIVATE,
        "next_id": following[0] if following else "",
        "may_decide": actions.may_decide(actor, found),
        "decisions": decisions,
        "standing": _standing(decisions),
        "reasons": REASONS,
        "centre_template": f"review/kinds/{found.kind}.html",
        "evidence_template": f"review/kinds/{found.kind}_evidence.html",
        **shown,
    }


def _standing(decisions: list[Decision]) -> Decision | None:
    undone = {each.undoes_id for each in decisions}
    return next((each for each in decisions[::-1] if not each.undoes_id and each.pk not in undone), None)


def _empty(actor: Actor) -> dict[str, Any]:
    visible = Proposal.objects.visible_to(actor)
    recent = Decision.objects.filter(proposal__in=visible).select_related("proposal", "user").reverse()
    return {
        "first_run": not visible.exists(),
        "recent": recent[:RECENT_DECISIONS],
    }


def _apart(actor: Actor) -> dict[str, Any]:
    """Imported lines are decided by the file. Those of lists, and of files with one lesson, by the batch."""
    apart = Proposal.objects.visible_to(actor).waiting(timezone.now()).filter(apart=True)
    files = actor.project.instruction_files.alias(size=Count("lines")).filter(size__gt=1)
    lines = FileLine.objects.filter(file__in=files.values("pk"), memory__candidates__proposal__in=apart)
    loose = apart.exclude(candidate__memory__in=lines.values("memory"))
    return {
        "files": lines.values("file").distinct().count(),
        "batches": list(loose.values("batch").annotate(pending=Count("pk")).order_by("batch")),
    }


def _own_last_decision(actor: Actor) -> Decision | None:
    own = Decision.objects.undoable().filter(user=actor.user, proposal__project=actor.project)
    recent = own.filter(created_at__gt=timezone.now() - timedelta(days=1))
    return recent.select_related("proposal").last()


def _upkeep(actor: Actor, state: Queue) -> dict[str, Any]:
    leads = 0 if state.batch else Lead.objects.waiting(actor).count()
    return {"leads": leads, "stalled_job": _stalled_job(actor)}


def _stalled_job(actor: Actor) -> Job | None:
    waiting = actor.project.jobs.filter(
        state__in=jobs.UNFINISHED, created_at__lt=timezone.now() - STALLED_AFTER
    )
    oldest = waiting.order_by("pk").first()
    return oldest if oldest and not jobs.worker_is_alive() else None
