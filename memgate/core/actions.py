"""Changes to projects, members and tokens."""

import re
import secrets
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from memgate.core import audit
from memgate.core.access import RANK, Actor, hash_secret, role_of
from memgate.core.models import Membership, Project, Role, SignInLink, Team, Token, User
from memgate.core.transactions import changing
from memgate.errors import Conflict, Invalid, NotFound, Unauthenticated

LINK_LIFETIME = timedelta(days=1)
DEFAULT_TEAM = "default"


def _check_slug(slug: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", slug):
        raise Invalid(f"{slug!r} is not a slug. Use up to 50 lower-case letters, digits, '-' and '_'.")


def check_name(name: str) -> None:
    if not (0 < len(name) <= 150 and name.isprintable() and name == name.strip()):
        raise Invalid(
            f"{name!r} is not a name. Use 1 to 150 printable characters, with no space around them."
        )


@transaction.atomic
def add_project(slug: str, *, team: str = DEFAULT_TEAM, name: str = "") -> Project:
    _check_slug(slug)
    _check_slug(team)
    check_name(name or slug)
    owner, _ = Team.objects.get_or_create(slug=team, defaults={"name": team})
    project, created = Project.objects.get_or_create(
        slug=slug, defaults={"team": owner, "name": name or slug}
    )
    if not created:
        raise Conflict(f"The project '{slug}' exists already.")
    audit.record(Actor.system(project), "project.added", project.pk)
    return project


def find_project(slug: str) -> Project:
    project = Project.objects.filter(slug=slug).first()
    if not project:
        known = ", ".join(Project.objects.values_list("slug", flat=True)) or "none"
        raise NotFound(f"There is no project '{slug}' (known: {known}). Make it with `memgate project add`.")
    return project


def change_settings(actor: Actor, **settings: Any) -> None:
    actor.require(Role.ADMIN)
    with changing(actor.project):
        Project.objects.filter(pk=actor.project.pk).update(**settings)
        audit.record(actor, "project.configured", actor.project.pk, settings=sorted(settings))


def ensure_user(name: str) -> User:
    check_name(name)
    return User.objects.get_or_create(name=name, defaults={"password": "!"})[0]


def add_member(actor: Actor, name: str, role: Role, *, on: str = "project") -> User:
    """Grants a role on the actor's project, its team or the installation."""
    actor.require(Role.ADMIN)
    if on != "project" and actor.user:
        raise Invalid(
            "Roles on a team or the installation are granted with `memgate user add` on the server."
        )
    with changing(actor.project):
        user = ensure_user(name)
        Membership.objects.update_or_create(
            user=user,
            project=actor.project if on == "project" else None,
            team=actor.project.team if on == "team" else None,
            defaults={"role": role},
        )
        audit.record(actor, "member.added", user.pk, role=role, on=on)
    return user


def add_token(
    actor: Actor, name: str, role: Role, *, owner: str = "", expires_at: datetime | None = None, **limits: int
) -> str:
    """Returns the secret, which is stored only as a hash. An owner who lacks the role is given it."""
    actor.require(Role.ADMIN)
    check_name(name)
    secret = f"mg_{secrets.token_urlsafe(32)}"
    with changing(actor.project):
        user = ensure_user(owner or name)
        held = role_of(user, actor.project)
        if not held or RANK[held] < RANK[role]:
            add_member(actor, user.name, Role.VIEWER if role == Role.AGENT else role)
        token = Token.objects.create(
            project=actor.project,
            owner=user,
            name=name,
            role=role,
            digest=hash_secret(secret),
            hint=secret[:8],
            expires_at=expires_at,
            **limits,
        )
        audit.record(actor, "token.added", token.pk, role=role, owner=user.pk)
    return secret


def revoke_tokens(actor: Actor, name: str) -> int:
    actor.require(Role.ADMIN)
    with changing(actor.project):
        tokens = list(actor.project.tokens.filter(name=name, revoked_at=None))
        if not tokens:
            raise NotFound(f"The project has no live token named '{name}'.")
        for token in tokens:
            token.revoked_at = timezone.now()
            token.save(update_fields=["revoked_at"])
            audit.record(actor, "token.revoked", token.pk)
    return len(tokens)


def make_sign_in_path(user: User) -> str:
    secret = secrets.token_urlsafe(24)
    SignInLink.objects.create(
        user=user, digest=hash_secret(secret), expires_at=timezone.now() + LINK_LIFETIME
    )
    return reverse("sign-in-link", args=[secret])


def use_sign_in_link(secret: str) -> User:
    now = timezone.now()
    link = SignInLink.objects.filter(digest=hash_secret(secret), user__is_active=True)
    if not link.filter(used_at=None, expires_at__gt=now).update(used_at=now):
        raise Unauthenticated("This link was used already, or has expired.")
    return link.get().user
