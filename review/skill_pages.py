from django.contrib import messages
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

from memgate.core.models import Role
from memgate.core.pages import PageRequest, go_to, page
from review.skill_withdrawal import revoke_trajectory


@page(Role.REVIEWER)
@require_POST
def revoke_source(request: PageRequest) -> HttpResponse:
    form = request.POST
    withheld = revoke_trajectory(request.actor, form.get("trajectory", ""), form.get("reason", ""))
    messages.success(request, f"The run is revoked. Withheld: {', '.join(withheld) or 'nothing'}.")
    return go_to(request, "review:queue")


urlpatterns = [path("skill-sources/revoke", revoke_source, name="revoke-source")]
