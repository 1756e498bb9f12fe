"""The forms that the queue page posts. One request decides, and answers with the next item."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import truncatechars
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from memgate.checks.portable.plurals import counted
from memgate.core.access import Actor
from memgate.core.models import Decision, Proposal, Role
from memgate.core.pages import PageRequest, page
from memgate.errors import Conflict, Forbidden, Invalid, MemgateError, NotFound
from memgate.gate.types import Relation
from memgate.memory import matching
from memgate.memory.models import Serving
from review import actions, batches
from review.decision_form import DecisionForm, SelectionForm, in_pages_words
from review.queue import Queue
from review.queue_page import show
from review.ruling import Ruling

Action = Decision.Action
TITLE_LENGTH = 70
ALWAYS_UNDOABLE = (Action.APPROVE, Action.REJECT, Action.MERGE, Action.SNOOZE)
USES_THE_DRAFT = (Action.APPROVE, Action.REVISE, Action.REJECT, Action.MERGE)


@require_POST
@page()
def decide(request: PageRequest, id: str) -> HttpResponse:
    state = Queue.parse(request.GET)
    proposal = actions.find_proposal(request.actor, id)
    form = DecisionForm(request.POST, proposal)
    if ruling := form.ruling():
        try:
            decided = actions.decide(request.actor, id, ruling, found=proposal)
        except (Conflict, Forbidden, Invalid, NotFound) as refusal:
            form.refuse(refusal)
        else:
            messages.success(request, _announcement(request.actor, decided, ruling))
            state = _after(state, decided, form.cleaned_data["next"])
            undoable = decided.decision if ruling.action in ALWAYS_UNDOABLE else None
            return _continue(request, state, _drafts([decided]), undoable)
    return show(request, replace(state, open=id), refused=form)


def _after(state: Queue, decided: actions.Decided, next_id: str) -> Queue:
    shown = decided.proposal
    if shown.pk != decided.decision.proposal_id:
        return replace(state, view=shown.status, upto="", open=shown.pk)
    if decided.decision.action == Action.UNDO:
        return replace(state, view=shown.status, open=shown.pk)
    return replace(state, open=next_id)


@require_POST
@page(Role.REVIEWER)
def decide_many(request: PageRequest) -> HttpResponse:
    state, form = Queue.parse(request.GET), SelectionForm(request.POST)
    if not form.is_valid():
        for name, problems in form.errors.items():
            label = f"{form[name].label}: " if name in form.fields else ""
            messages.error(request, f"{label}{problems[0]}")
        return _continue(request, state, {})
    rulings = form.rulings()
    _, results = batches.decide_many(request.actor, rulings)
    outcomes = dict(zip(dict(rulings), results, strict=True))
    outcomes |= dict.fromkeys(
        form.edited, Conflict("It has an edit of yours. Decide it on its card, or discard that.")
    )
    listed = Proposal.objects.visible_to(request.actor).filter(pk__in=outcomes)
    titles = dict(listed.values_list("pk", "title"))
    done = _report(request, [(titles.get(pk, pk), outcome) for pk, outcome in outcomes.items()])
    drafts = _drafts(done)
    if drafts["used"] and (noted := form.cleaned_data["reason_from"]) not in outcomes:
        drafts["noted"] = [noted]
    return _continue(request, replace(state, open=min(form.edited & titles.keys(), default="")), drafts)


@require_POST
@page(Role.REVIEWER)
def undo_batch(request: PageRequest, batch: str) -> HttpResponse:
    try:
        results = batches.undo_batch(request.actor, batch)
    except NotFound as refusal:
        messages.error(request, refusal.message)
        results = []
    done = _report(request, [("One item", result) for result in results])
    return _continue(request, replace(Queue.parse(request.GET), open=""), _drafts(done))


def _continue(
    request: PageRequest, state: Queue, drafts: dict[str, Any], undoable: Decision | None = None
) -> HttpResponse:
    if not request.htmx:
        return redirect(state.url(request.actor))
    return trigger_client_event(show(request, state, undoable=undoable), "drafts-settled", drafts)


def _drafts(done: list[actions.Decided]) -> dict[str, Any]:
    """What these decisions mean for the browser's drafts. See static/js/queue.js."""
    drafts: dict[str, Any] = {"used": [], "undone": [], "moved": {}}
    for decided in done:
        action, pk = decided.decision.action, decided.decision.proposal_id
        if action in USES_THE_DRAFT:
            drafts["used"].append(pk)
        elif action == Action.UNDO:
            drafts["undone"].append(pk)
        elif decided.proposal.pk != pk:
            drafts["moved"][pk] = decided.proposal.pk
    return drafts


def _quoted(text: str) -> str:
    return f"“{truncatechars(text, TITLE_LENGTH)}”"


def _announcement(actor: Actor, decided: actions.Decided, ruling: Ruling) -> str:
    decision, proposal = decided.decision, decided.proposal
    title = truncatechars(decision.edits.get("text", proposal.title), TITLE_LENGTH)
    if decision.action == Action.REVISE:
        both = " So is the other memory's condition, on a card of its own." if ruling.keep_both else ""
        return f"Handed on to another reviewer: {title}{both}"
    text = f"{decision.verb.capitalize()}: {title}"
    if decision.action == Action.APPROVE and proposal.is_open:
        return f"{text} It needs a second approver."
    if decided.job:
        return f"{text} A draft is being prepared."
    if ruling.supersedes:
        return " ".join([text, *_replacements(actor, proposal)])
    revision = getattr(decision.undoes, "memory_revision", None)
    if not revision:
        return text
    served = Serving.objects.filter(memory=revision.memory_id, revision=revision.number).count()
    return (
        f"{text} {counted(served, 'session')} had recalled it."
        if served
        else f"{text} No agent had recalled it."
    )


def _replacements(actor: Actor, proposal: Proposal) -> list[str]:
    memory = proposal.candidate.memory
    conflicts = [
        item.memory for item in matching.related(actor, memory) if item.relation == Relation.CONFLICT
    ]
    replaced = [f"It replaces {_quoted(other.text)}." for other in memory.supersedes.visible_to(actor)]
    return replaced + [f"It still conflicts with {_quoted(other.text)}." for other in conflicts]


def _report(
    request: PageRequest, outcomes: list[tuple[str, actions.Decided | MemgateError]]
) -> list[actions.Decided]:
    done = [outcome for _, outcome in outcomes if isinstance(outcome, actions.Decided)]
    if done:
        messages.success(request, f"{done[0].decision.verb.capitalize()} {len(done)} of {len(outcomes)}.")
    for title, outcome in outcomes:
        if isinstance(outcome, MemgateError):
            messages.error(request, f"Left {_quoted(title)}. {in_pages_words(outcome)}")
    return done
