from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memgate.agents import actions, checkouts, installing
from memgate.agents.forms import ApprovalForm, LimitsForm, TokenForm
from memgate.core.forms import posted
from memgate.core.models import Role
from memgate.core.pages import PageRequest, go_to, page
from memgate.core.transactions import changing
from memgate.errors import NotFound
from memgate.protocol.agents import AGENT_CLIENTS

CHECKOUTS_SHOWN = 50


@page()
def agents(request: PageRequest) -> HttpResponse:
    form = TokenForm(posted(request))
    if form.is_valid():
        name, role, days = (form.cleaned_data[field] for field in ("name", "role", "days"))
        with form.showing_refusals():
            secret = actions.make_token(request.actor, name, role, days=days, secret=form.secret(request))
            return _list(request, TokenForm(), 200, secret=secret, name=name)
    form.renew()
    return _list(request, form, form.status)


def _list(request: PageRequest, form: TokenForm, status: int, **context: Any) -> HttpResponse:
    client = request.GET.get("client", "")
    client = client if client in AGENT_CLIENTS else "claude-code"
    context |= {
        "form": form,
        "tokens": actions.live_tokens(request.actor).order_by(F("last_used_at").desc(nulls_last=True), "-pk"),
        "checkouts": checkouts.recent(request.actor)[:CHECKOUTS_SHOWN],
        "clients": AGENT_CLIENTS,
        "client": client,
        "line": installing.teammates_line(client, request.actor.project.slug),
        "connect": installing.connect_command(client, request.actor.project.slug),
        "wheel": installing.wheel_address(),
        "server": settings.PUBLIC_URL,
        "now": timezone.now(),
    }
    return render(request, "agents/list.html", context, status=status)


@page(Role.ADMIN)
def limits(request: PageRequest, id: str) -> HttpResponse:
    with changing(request.actor.project):
        token = actions.find_token(request.actor, id)
        form = LimitsForm(
            posted(request), current={name: getattr(token, name) for name in LimitsForm.base_fields}
        )
        if form.is_valid():
            if form.changes:
                actions.limit_token(request.actor, id, **form.cleaned_data)
            messages.success(request, f"The limits of {token.name} are saved.")
            return go_to(request, "agents:list")
    return render(request, "agents/limits.html", {"token": token, "form": form}, status=form.status)


@require_POST
@page()
def revoke(request: PageRequest, id: str) -> HttpResponse:
    try:
        token = actions.revoke_token(request.actor, id)
    except NotFound as gone:
        messages.error(request, gone.message)
        return _list(request, TokenForm(), gone.status)
    messages.success(request, f"The token {token.name} is revoked.")
    return go_to(request, "agents:list")


@page()
def approve(request: PageRequest) -> HttpResponse:
    digest = request.GET.get("digest", "")
    actions.check_digest(digest)
    form = ApprovalForm(posted(request), initial={"name": request.GET.get("name", "")})
    if form.is_valid():
        name = form.cleaned_data["name"]
        with form.showing_refusals():
            actions.approve_token(request.actor, name, digest, form.cleaned_data["code"])
            messages.success(request, f"{name} is approved. Go back to your terminal.")
            return go_to(request, "agents:list")
    return render(request, "agents/approve.html", {"form": form}, status=form.status)
