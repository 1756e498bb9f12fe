from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from memgate.core.models import Role
from memgate.core.pages import PageRequest, go_to, page
from review.withdrawal import rules, trajectories


@require_POST
@page(Role.REVIEWER)
def revoke_rule(request: PageRequest, name: str) -> HttpResponse:
    rules.revoke_rule(request.actor, name, request.POST.get("reason", ""))
    messages.success(
        request, "Revoked. Run `memgate rules export` and commit, to take it out of the repository."
    )
    return redirect("rules:detail", request.actor.project.slug, name)


@page(Role.REVIEWER)
@require_POST
def revoke_trajectory(request: PageRequest) -> HttpResponse:
    form = request.POST
    withheld = trajectories.revoke_trajectory(
        request.actor, form.get("trajectory", ""), form.get("reason", "")
    )
    messages.success(request, f"The run is revoked. Withheld: {', '.join(withheld) or 'nothing'}.")
    return go_to(request, "review:queue")
