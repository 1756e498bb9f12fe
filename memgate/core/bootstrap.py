"""What a new installation starts with."""

from dataclasses import dataclass

from django.db import transaction

from memgate.core import actions
from memgate.core.access import Actor
from memgate.core.models import Membership, Project, Role, User
from memgate.core.transactions import lock

FIRST_PROJECT = "default"
FIRST_ADMIN = "admin"


@dataclass(frozen=True)
class FirstRun:
    agent_token: str | None  # only when it was made just now
    sign_in_path: str


def first_admin() -> User | None:
    of_installation = Membership.objects.installation_admins()
    return User.objects.filter(memberships__in=of_installation).order_by("pk").first()


@transaction.atomic
def first_run() -> FirstRun:
    lock("first run")
    project = Project.objects.order_by("id").first() or actions.add_project(FIRST_PROJECT, name="Default")
    admin = first_admin()
    token = None
    if not admin:
        system = Actor.system(project)
        admin = actions.add_member(system, FIRST_ADMIN, Role.ADMIN, on="installation")
        token = actions.add_token(system, "local", Role.AGENT, owner=admin.name)
    return FirstRun(token, actions.make_sign_in_path(admin))
