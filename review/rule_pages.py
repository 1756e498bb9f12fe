"""The one rule page that withdraws. The others are in `memgate.rules.views`."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST

from memgate.core.models import Role
from memgate.core.pages import PageRequest, page
from review import rule_withdrawal


@require_POST
@page(Role.REVIEWER)
def revoke(request: PageRequest, name: str) -> HttpResponse:
    rule_withdrawal.revoke_rule(request.actor, name, request.POST.get("reason", ""))
    messages.success(
        request, "Revoked. Run `memgate rules export` and commit, to take it out of the repository."
    )
    return redirect("rules:detail", request.actor.project.slug, name)


urlpatterns = [path("rules/<slug:name>/revoke", revoke, name="revoke-rule")]
