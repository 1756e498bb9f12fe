from contextlib import contextmanager

import pytest
from django.contrib.auth.hashers import make_password
from django.db import connections, transaction
from django.test import override_settings
from starlette.testclient import TestClient

from memgate import mcp
from memgate.accounts.models import Identity
from memgate.core.access import Actor
from memgate.core.actions import add_member, add_project
from memgate.core.models import Role, User
from tests.guards.table import PASSWORD
from tests.guards.visitors import Visitor
from tests.guards.world import World
from tests.support.callers import Caller


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    """Built once, in a transaction around the whole module. Every text in it ends in `qzshop`."""
    with django_db_blocker.unblock(), transaction.atomic():
        yield World(say=lambda text: f"{text} qzshop")
        transaction.set_rollback(True)


@pytest.fixture(scope="module")
def mcp_client(world):
    """The real MCP application. Its threads borrow this connection, or they would not see the world."""
    shared, as_a_request = connections["default"], mcp._as_a_request

    @contextmanager
    def borrowing():
        connections["default"] = shared
        with as_a_request():
            yield

    shared.inc_thread_sharing()
    with pytest.MonkeyPatch.context() as patch, TestClient(mcp.application(), "http://localhost") as client:
        patch.setattr(mcp, "_as_a_request", borrowing)
        patch.setattr(mcp, "close_old_connections", lambda: None)
        yield client
    shared.dec_thread_sharing()


@pytest.fixture(scope="module")
def visitors(world, mcp_client):
    """The outsider is the admin of another team. Each person has a password and a linked identity."""
    elsewhere = add_project("elsewhere", team="others")
    callers = {role: getattr(world, role) for role in ("agent", "viewer", "reviewer", "admin")}
    for name, project, place in [("root", world.project, "installation"), ("outsider", elsewhere, "team")]:
        callers[name] = Caller(project, name, "reviewer")
        add_member(Actor.system(project), name, Role.ADMIN, on=place)
    with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
        User.objects.update(password=make_password(PASSWORD))
        Identity.objects.bulk_create(Identity(user=user, subject=user.name) for user in User.objects.all())
        yield {
            role: Visitor(world, caller, mcp_client) for role, caller in (callers | {"nobody": None}).items()
        }
