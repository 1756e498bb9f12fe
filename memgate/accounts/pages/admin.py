"""Members, invitations, accounts, teams and projects."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from memgate.accounts import invitations, members, projects
from memgate.core.access import role_of
from memgate.core.actions import add_member
from memgate.core.models import Place, Project, Role
from memgate.core.pages import PageRequest, go_to, page
from memgate.errors import Conflict, Invalid, MemgateError, NotFound

ROLES = [Role.VIEWER.value, Role.REVIEWER.value, Role.ADMIN.value]
INVITATION_DAYS = ["1", "7", "30"]

Shower = Callable[[PageRequest, MemgateError | None], HttpResponse]
View = Callable[..., HttpResponse]


def _form_of(show: Shower) -> Callable[[View], Callable[..., Any]]:
    """An admin's form. When it is refused, `show` draws its page again with the reason."""

    def decorate(view: View) -> Callable[..., Any]:
        @require_POST
        @page(Role.ADMIN)
        @wraps(view)
        def submitted(request: PageRequest, /, **kwargs: Any) -> HttpResponse:
            try:
                return view(request, **kwargs)
            except (Invalid, Conflict, NotFound) as error:
                return show(request, error)

        return submitted

    return decorate


def _typed(request: PageRequest, field: str) -> str:
    return request.POST.get(field, "").strip()


def _chosen(request: PageRequest, field: str, choices: list[str]) -> str:
    if _typed(request, field) not in choices:
        raise Invalid(f"Choose one of {', '.join(choices)} for '{field}'.")
    return _typed(request, field)


def _render(request: PageRequest, name: str, error: MemgateError | None, **context: Any) -> HttpResponse:
    context |= {"error": error, "places": list(filter(request.actor.administers, Place.values))}
    context["typed"] = request.POST if error else {}
    return render(request, f"accounts/{name}.html", context, status=error.status if error else 200)


def _members(request: PageRequest, error: MemgateError | None, link: str = "") -> HttpResponse:
    return _render(
        request,
        "members",
        error,
        memberships=members.roles_reaching(request.actor),
        invitations=invitations.waiting(request.actor),
        roles=ROLES,
        lifetimes=INVITATION_DAYS,
        link=link,
    )


def _after_change(request: PageRequest, name: str, message: str) -> HttpResponse:
    """An admin may have just given up the right to see this page."""
    actor = request.actor
    assert actor.user
    messages.success(request, message)
    return go_to(request, name) if role_of(actor.user, actor.project) == Role.ADMIN else redirect("home")


@require_safe
@page(Role.ADMIN)
def member_list(request: PageRequest) -> HttpResponse:
    return _members(request, None)


@_form_of(_members)
def grant(request: PageRequest) -> HttpResponse:
    role, place = _chosen(request, "role", ROLES), _chosen(request, "place", Place.values)
    user = add_member(request.actor, _typed(request, "name"), Role(role), on=place)
    return _after_change(request, "accounts:members", f"{user.name} is now {role} of the {place}.")


@_form_of(_members)
def remove(request: PageRequest) -> HttpResponse:
    place = _chosen(request, "place", Place.values)
    user = members.remove_member(request.actor, _typed(request, "name"), on=place)
    return _after_change(request, "accounts:members", f"{user.name} no longer holds a role on the {place}.")


@_form_of(_members)
def invite(request: PageRequest) -> HttpResponse:
    path = invitations.invite(
        request.actor,
        Role(_chosen(request, "role", ROLES)),
        on=_chosen(request, "place", Place.values),
        note=_typed(request, "note"),
        days=int(_chosen(request, "days", INVITATION_DAYS)),
    )
    return _members(request, None, link=settings.PUBLIC_URL + path)


@_form_of(_members)
def revoke_invitation(request: PageRequest, id: str) -> HttpResponse:
    invitations.revoke(request.actor, id)
    return _after_change(request, "accounts:members", "The invitation is revoked.")


def _accounts(request: PageRequest, error: MemgateError | None) -> HttpResponse:
    request.actor.require_admin_of(Place.INSTALLATION)
    rows = [(user, list(map(members.describe, user.memberships.all()))) for user in members.all_accounts()]
    return _render(request, "accounts", error, accounts=rows)


@require_safe
@page(Role.ADMIN)
def account_list(request: PageRequest) -> HttpResponse:
    return _accounts(request, None)


@_form_of(_accounts)
def set_active(request: PageRequest) -> HttpResponse:
    active = _chosen(request, "active", ["yes", "no"]) == "yes"
    user = members.set_active(request.actor, _typed(request, "name"), active)
    outcome = "active again" if active else "deactivated, signed out and without tokens"
    return _after_change(request, "accounts:accounts", f"{user.name} is {outcome}.")


def _projects(request: PageRequest, error: MemgateError | None) -> HttpResponse:
    user = request.actor.user
    assert user
    rows = [
        {"team": project.team, "project": project, "role": role_of(user, project)}
        for project in Project.objects.open_to(user).select_related("team").order_by("team__slug", "slug")
    ]
    return _render(request, "projects", error, rows=rows, may_create=projects.may_create(request.actor))


@require_safe
@page(Role.ADMIN)
def project_list(request: PageRequest) -> HttpResponse:
    return _projects(request, None)


@_form_of(_projects)
def create_project(request: PageRequest) -> HttpResponse:
    slug, team, name = (_typed(request, field) for field in ("slug", "team", "title"))
    project = projects.create_project(request.actor, slug, team=team, name=name)
    messages.success(request, f"{project.name} is ready. Invite its members here.")
    return redirect("accounts:members", project=project.slug)


@_form_of(_projects)
def rename(request: PageRequest) -> HttpResponse:
    place = Place(_chosen(request, "place", [Place.PROJECT, Place.TEAM]))
    projects.rename(request.actor, place, _typed(request, "name"))
    return _after_change(request, "accounts:projects", f"The {place} is renamed.")
