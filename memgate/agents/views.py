from django.conf import settings
from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memgate.agents import actions
from memgate.client.connect.clients import AGENT_CLIENTS
from memgate.core.pages import PageRequest, go_to, page
from memgate.errors import Invalid


@page()
def agents(request: PageRequest) -> HttpResponse:
    secret, error, name = "", None, request.POST.get("name", "").strip()
    if request.method == "POST":
        try:
            secret = actions.make_token(request.actor, name, request.POST.get("role", "agent"))
        except Invalid as invalid:
            error = invalid
    client = request.GET.get("client", "")
    context = {
        "tokens": actions.live_tokens(request.actor).order_by(F("last_used_at").desc(nulls_last=True), "-pk"),
        "clients": AGENT_CLIENTS,
        "client": client if client in AGENT_CLIENTS else "claude-code",
        "server": settings.PUBLIC_URL,
        "now": timezone.now(),
    }
    context |= {"secret": secret, "error": error, "name": name}
    return render(request, "agents/list.html", context, status=422 if error else 200)


@require_POST
@page()
def revoke(request: PageRequest, id: str) -> HttpResponse:
    messages.success(request, f"The token {actions.revoke_token(request.actor, id).name} is revoked.")
    return go_to(request, "agents:list")


@page()
def approve(request: PageRequest) -> HttpResponse:
    digest, error = request.GET.get("digest", ""), None
    name = request.POST.get("name", request.GET.get("name", "")).strip()
    actions.check_digest(digest)
    if request.method == "POST":
        try:
            actions.approve_token(request.actor, name, digest, request.POST.get("code", ""))
        except Invalid as invalid:
            error = invalid
        else:
            messages.success(request, f"{name} is approved. Go back to your terminal.")
            return go_to(request, "agents:list")
    return render(
        request, "agents/approve.html", {"name": name, "error": error}, status=422 if error else 200
    )
