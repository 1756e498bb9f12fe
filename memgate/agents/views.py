from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memgate.agents import actions
from memgate.client.connect.clients import AGENT_CLIENTS
from memgate.core.models import Role
from memgate.core.pages import PageRequest, go_to, page
from memgate.errors import Invalid


@page()
def agents(request: PageRequest) -> HttpResponse:
    secret, error, name = "", None, request.POST.get("name", "").strip()
    if request.method == "POST":
        try:
            role, days = request.POST.get("role", "agent"), request.POST.get("days", "")
            secret = actions.make_token(request.actor, name, role, days)
        except Invalid as invalid:
            error = invalid
    client = request.GET.get("client", "")
    context = {
        "tokens": actions.live_tokens(request.actor).order_by(F("last_used_at").desc(nulls_last=True), "-pk"),
        "clients": AGENT_CLIENTS,
        "client": client if client in AGENT_CLIENTS else "claude-code",
        "server": settings.PUBLIC_URL,
        "lifetimes": actions.LIFETIMES,
        "now": timezone.now(),
    }
    context |= {"secret": secret, "error": error, "name": name}
    return render(request, "agents/list.html", context, status=422 if error else 200)


class LimitsForm(forms.Form):
    requests_per_minute = forms.IntegerField(
        min_value=1, max_value=10**9, help_text="Batch items count. Past it, callers get 429."
    )
    pending_limit = forms.IntegerField(
        label="Pending observations",
        min_value=1,
        max_value=10**9,
        help_text="Past it, new ones are filtered, and can be restored.",
    )


@page(Role.ADMIN)
def limits(request: PageRequest, id: str) -> HttpResponse:
    token = actions.find_token(request.actor, id)
    current = {name: getattr(token, name) for name in LimitsForm.base_fields}
    form = LimitsForm(request.POST if request.method == "POST" else None, initial=current)
    if form.is_valid():
        actions.limit_token(request.actor, id, **form.cleaned_data)
        messages.success(request, f"The limits of {token.name} are saved.")
        return go_to(request, "agents:list")
    context = {"token": token, "form": form}
    return render(request, "agents/limits.html", context, status=422 if form.errors else 200)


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
