"""Who is acting, and how far their role reaches. Every action takes an `Actor`."""

import hashlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, Q, QuerySet
from django.utils import timezone

from memgate import limits
from memgate.core.models import Membership, Place, Project, Role, Token, User, Visibility
from memgate.core.prepared import ANY_TOKEN, ANY_USER, Interchangeable, Slot, prepared
from memgate.errors import Forbidden, NotFound, Unauthenticated

RANK = {Role.AGENT: 0, Role.VIEWER: 1, Role.REVIEWER: 2, Role.ADMIN: 3}
LAST_USE_PRECISION = timedelta(minutes=1)


@dataclass(frozen=True)
class Actor(Interchangeable):
    project: Project
    role: Role
    user: User | None = None
    token: Token | None = None

    @classmethod
    def system(cls, project: Project) -> "Actor":
        """memgate itself, in a job or a server command. It sees only what is shared."""
        return cls(project, Role.ADMIN)

    @property
    def user_id(self) -> str | None:
        return self.user.pk if self.user else None

    @property
    def token_id(self) -> str | None:
        return self.token.pk if self.token else None

    @property
    def is_agent(self) -> bool:
        return self.role == Role.AGENT

    @property
    def can_review(self) -> bool:
        return RANK[self.role] >= RANK[Role.REVIEWER]

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def require(self, role: Role) -> None:
        if RANK[self.role] < RANK[role]:
            who = "An agent token" if self.is_agent else f"A {self.role}"
            raise Forbidden(f"{who} cannot do this: it needs the {role} role.")

    def require_contributor(self) -> None:
        """Agents and reviewers propose; viewers only read."""
        if self.role == Role.VIEWER:
            raise Forbidden("A viewer cannot submit anything. Ask an admin for the reviewer role.")

    def require_reviewer_of(self, scope: str) -> None:
        """Content for a whole team, or for everyone, needs a role held that widely."""
        self.require(Role.REVIEWER)
        if scope not in ("team", "global"):
            return
        place = Place.TEAM if scope == "team" else Place.INSTALLATION
        if not (self.user and role_of(self.user, self.project, place) in (Role.REVIEWER, Role.ADMIN)):
            raise Forbidden(
                f"Scope '{scope}' needs the reviewer role on the {place}. Choose a narrower scope."
            )

    def administers(self, place: str) -> bool:
        """Asks the database, so that a role which was just taken away grants nothing."""
        return self.is_admin and (not self.user or role_of(self.user, self.project, place) == Role.ADMIN)

    def require_admin_of(self, place: str) -> None:
        if not self.administers(place):
            raise Forbidden(f"This needs the admin role on the {place}.")

    def audience(self, prefix: str = "") -> Q:
        """Rows with `visibility`, `owner` and `readers` that this actor is meant to see."""
        audience = Q(**{f"{prefix}visibility": Visibility.SHARED})
        if self.user:
            audience |= Q(**{f"{prefix}owner": self.user})
            audience |= Q(
                **{f"{prefix}visibility": Visibility.RESTRICTED, f"{prefix}readers__contains": [self.user.pk]}
            )
        return audience

    def likeness(self) -> Hashable:
        """A project's callers share prepared statements, or a crowd would push each other's plans out."""
        return self.project.pk, self.project.team_id, self.role, bool(self.user), bool(self.token)

    def stand_in(self) -> Self:
        return replace(self, user=self.user and User(pk=ANY_USER), token=self.token and Token(pk=ANY_TOKEN))

    def ids(self) -> dict[str, str | None]:
        return {"actor_user": self.user_id, "actor_token": self.token_id}


def hash_secret(secret: str) -> str:
    # Secrets are long and random, so a plain hash is enough and survives a change of SECRET_KEY.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def role_of(user: User, project: Project, place: str = Place.PROJECT) -> Role | None:
    held = Membership.objects.covering(project, place).filter(user=user, user__is_active=True)
    return _highest(held.values_list("role", flat=True))


def _highest(roles: Iterable[str]) -> Role | None:
    return max(map(Role, roles), key=RANK.__getitem__, default=None)


@prepared
def _with_roles_of_user() -> QuerySet[Project]:
    held = Membership.objects.covering_ids(OuterRef("pk"), OuterRef("team"))
    roles = ArraySubquery(held.filter(user=Slot("user"), user__is_active=True).values("role"))
    return Project.objects.filter(slug=Slot("slug")).annotate(roles=roles)


def actor_for_user(user: User, project_slug: str) -> Actor:
    project = _with_roles_of_user().first(user=user.pk, slug=project_slug)
    role = project and _highest(vars(project)["roles"])
    if not project or not role:
        raise NotFound("There is no such project, or you are not a member of it.")
    return Actor(project, role, user)


def actor_for_token(token: Token) -> Actor:
    return _acting_for(token, role_of(token.owner, token.project))


def _acting_for(token: Token, owner_role: Role | None) -> Actor:
    """A token never outranks its owner, and ends with the owner's membership."""
    now = timezone.now()
    if token.revoked_at:
        raise Unauthenticated("This token was revoked. Make a new one on the Agents page.")
    if token.expires_at and token.expires_at <= now:
        raise Unauthenticated(
            f"This token expired on {token.expires_at:%Y-%m-%d}. Make a new one on the Agents page."
        )
    if token.ends_at and token.ends_at <= now:
        days = limits.TOKEN_UNUSED_DAYS
        raise Unauthenticated(f"This token lapsed after {days} days unused. Run `memgate connect` again.")
    if not owner_role:
        raise Unauthenticated("This token's owner is no longer a member of the project.")
    return Actor(token.project, min(Role(token.role), owner_role, key=RANK.__getitem__), token.owner, token)


@prepared
def _with_owner_roles() -> QuerySet[Token]:
    held = Membership.objects.covering_ids(OuterRef("project"), OuterRef("project__team"))
    roles = ArraySubquery(held.filter(user=OuterRef("owner")).values("role"))
    return (
        Token.objects.filter(digest=Slot("digest"))
        .select_related("project", "owner")
        .annotate(owner_roles=roles)
    )


def authenticate(secret: str) -> Actor:
    token = _with_owner_roles().first(digest=hash_secret(secret))
    if not token:
        raise Unauthenticated("This token is not known. Make one with `memgate token add`.")
    actor = _acting_for(token, _highest(vars(token)["owner_roles"]) if token.owner.is_active else None)
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at > LAST_USE_PRECISION:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return actor
