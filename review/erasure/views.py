"""The page that shows what an erasure will take, and asks for confirmation."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from memgate.core.pages import PageRequest, go_to, page
from memgate.trajectories.models import Trajectory
from review.audit.sentences import names_of
from review.erasure import actions

CONFIRMATION = "erase"
LISTS = {
    "memory": "review:memories",
    "trajectory": "trajectories:list",
    "skill": "skills:list",
    "rule": "rules:list",
}
HEADINGS = {
    "erased": "Erased",
    "words_erased": "Loses the words that it copied, and goes back to review if it is in use",
    "withheld": "Withheld until it is approved again",
}


@page()
@require_http_methods(["GET", "HEAD", "POST"])
def confirm(request: PageRequest, kind: str, id: str) -> HttpResponse:
    actor = request.actor
    if request.POST.get("confirmation", "").strip().lower() == CONFIRMATION:
        actions.erase(actor, kind, id)
        messages.success(request, f"The {kind} is erased. Backups and clients' copies still hold it.")
        return go_to(request, LISTS[kind])
    erased = actions.preview(actor, kind, id)
    names = names_of(actor, {each.id for each in erased.affected})
    groups = [
        (heading, [(each.kind, names.get(each.id)) for each in erased.affected if each.effect == effect])
        for effect, heading in HEADINGS.items()
    ]
    cited = Trajectory.objects.visible_to(actor).filter(
        steps__citations__observation__memory=id, erased_at=None
    )
    refused = request.method == "POST"
    context = {"kind": kind, "erased": erased, "groups": groups, "runs": cited.distinct(), "refused": refused}
    return render(
        request, "erasure/confirm.html", context | {"back": LISTS[kind]}, status=422 if refused else 200
    )
