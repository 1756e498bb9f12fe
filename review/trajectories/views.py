"""The list of trajectories and the timeline of one."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST
from pydantic import ValidationError

from memgate.core.models import Proposal, Role
from memgate.core.pages import PageRequest, go_to, page
from memgate.core.rest import validation_error
from memgate.errors import Invalid, MemgateError, TooLarge
from memgate.memory.observing import observe
from memgate.memory.schemas import ObservationIn
from memgate.trajectories.actions import find_trajectory, set_outcome
from memgate.trajectories.models import Trajectory
from memgate.trajectories.steps import Outcome
from review.actions import decide
from review.ruling import Ruling
from review.trajectories import timeline
from skills.nominations.actions import nominate
from skills.nominations.models import Member, Nomination

LIST_ROWS = 50


@page()
@require_GET
def trajectory_list(request: PageRequest) -> HttpResponseBase:
    return _list(request)


def _list(request: PageRequest, error: MemgateError | None = None) -> HttpResponseBase:
    query, outcome = request.GET.get("q", "").replace("\0", "").strip(), request.GET.get("outcome", "")
    approved = Member.objects.filter(trajectory=OuterRef("pk"), nomination__proposal__status="approved")
    found = Trajectory.objects.visible_to(request.actor).annotate(distilled=Exists(approved)).order_by("-pk")
    if outcome in list(Outcome):
        found = found.filter(outcome=outcome)
    if query:
        found = found.filter(Q(title__icontains=query) | Q(agent__icontains=query) | Q(session=query))
    context = {
        "page": Paginator(found, LIST_ROWS).get_page(request.GET.get("page")),
        "q": query,
        "outcome": outcome,
        "outcomes": list(Outcome),
        "error": error,
        "typed": request.POST,
        "chosen": request.POST.getlist("trajectory"),
    }
    return render(request, "trajectories/list.html", context, status=error.status if error else 200)


@page()
@require_GET
def detail(request: PageRequest, id: str) -> HttpResponseBase:
    return _timeline(request, find_trajectory(request.actor, id))


def _timeline(
    request: PageRequest, trajectory: Trajectory, error: MemgateError | None = None
) -> HttpResponseBase:
    wanted = request.POST.get("step") or request.GET.get("step", "")
    step = int(wanted) if wanted.isascii() and wanted.isdigit() and len(wanted) < 10 else 0
    number = request.GET.get("page") or max(step - 1, 0) // timeline.PAGE_STEPS + 1
    steps = Paginator(trajectory.steps.all(), timeline.PAGE_STEPS).get_page(number)
    moments = timeline.moments(trajectory)
    corrections = {moment.number for moment in moments if moment.mark == "correction"}
    context: dict[str, Any] = {
        "trajectory": trajectory,
        "page": steps,
        "entries": timeline.entries(request.actor, trajectory.cwd, list(steps), corrections),
        "moments": moments,
        "corrections": len(corrections),
        "outcomes": list(Outcome),
        "memberships": trajectory.nominated.select_related("nomination__proposal", "nomination__draft"),
        "error": error,
        "typed": request.POST,
    }
    return render(request, "trajectories/detail.html", context, status=error.status if error else 200)


@page()
@require_GET
def step_text(request: PageRequest, id: str, number: int) -> HttpResponseBase:
    step = get_object_or_404(find_trajectory(request.actor, id).steps, number=number)
    return HttpResponse(timeline.whole_text(step), content_type="text/plain; charset=utf-8")


@page(Role.REVIEWER)
@require_POST
def outcome(request: PageRequest, id: str) -> HttpResponseBase:
    trajectory = set_outcome(request.actor, id, request.POST.get("outcome", ""))
    messages.success(request, f"The outcome is now {trajectory.outcome}.")
    return go_to(request, "trajectories:detail", id=id)


@page(Role.REVIEWER)
@require_POST
def candidate(request: PageRequest, id: str) -> HttpResponseBase:
    trajectory = find_trajectory(request.actor, id)
    try:
        observed = observe(request.actor, _observation(request, trajectory))
    except (Invalid, TooLarge) as error:
        return _timeline(request, trajectory, error)
    known = observed.outcome != "new"
    messages.success(request, "This lesson is known already." if known else "The candidate is made.")
    return go_to(request, "review:proposal", id=observed.proposal.pk)


def _observation(request: PageRequest, trajectory: Trajectory) -> ObservationIn:
    text, quote, step = (
        request.POST.get(name, "").replace("\r\n", "\n") for name in ("text", "quote", "step")
    )
    evidence = {"kind": "trajectory", "quote": quote, "trajectory": trajectory.pk, "step": step or None}
    try:
        return ObservationIn.model_validate(
            {"text": text, "evidence": [evidence], "session": trajectory.session[:255] or None}
        )
    except ValidationError as error:
        raise validation_error(error.errors()) from None


@page(Role.REVIEWER)
@require_POST
def distil_chosen(request: PageRequest) -> HttpResponseBase:
    try:
        return _distil(request, request.POST.getlist("trajectory"))
    except (Invalid, TooLarge) as error:
        return _list(request, error)


@page(Role.REVIEWER)
@require_POST
def distil_one(request: PageRequest, id: str) -> HttpResponseBase:
    trajectory = find_trajectory(request.actor, id)
    try:
        return _distil(request, [id], seen=(request.POST.get("steps"), request.POST.get("outcome")))
    except (Invalid, TooLarge) as error:
        return _timeline(request, trajectory, error)


def _distil(
    request: PageRequest, ids: Sequence[str], seen: tuple[Any, Any] | None = None
) -> HttpResponseBase:
    """Approves at once only the run as the reviewer saw it. Anything else waits in the queue."""
    actor = request.actor
    proposal = nominate(actor, ids, request.POST.get("name", "").strip() or None)
    first = proposal.content["trajectories"][0]
    own = proposal.owner_id == actor.user_id and actor.project.forbids_self_approval
    if seen == (str(first["last_step"]), first["outcome"]) and not own and not proposal.flags:
        decide(actor, proposal.pk, Ruling(action="approve", digest=proposal.digest))
        messages.success(request, "Approved for distillation. The skill draft will come to the queue.")
    else:
        messages.success(request, "Nominated. Distilling starts once this is approved.")
    return go_to(request, "review:proposal", id=proposal.pk)


@page()
@require_GET
def distilling(request: PageRequest, id: str) -> HttpResponseBase:
    """Polled by an approved nomination's card until its job ends."""
    proposals = Proposal.objects.visible_to(request.actor)
    nomination = get_object_or_404(Nomination.objects.filter(proposal__in=proposals), pk=id)
    return render(
        request, "review/kinds/trajectory.html", {"nomination": nomination, "proposal": nomination.proposal}
    )
