import re
from urllib.parse import urlsplit

from django.test import Client

from memgate.core.access import Actor, role_of
from memgate.core.actions import add_member
from memgate.core.models import Role, User
from tests.support.callers import signed_in

PASSWORD = "plum staple harbour"
TWICE = {"password": PASSWORD, "again": PASSWORD}


def member(project, name, role, on="project"):
    """A browser, signed in as that person."""
    return signed_in(add_member(Actor.system(project), name, Role(role), on=on))


def role(name, project):
    return role_of(User.objects.get(name=name), project)


def name_of(browser):
    """Who the server takes this browser for, if anyone."""
    return getattr(browser.get("/sign-in").wsgi_request.user, "name", None)


def sign_in(name, password=PASSWORD, *, address="192.0.2.1", headers=None, **fields):
    form = {"name": name, "password": password, **fields}
    return Client().post("/sign-in", form, REMOTE_ADDR=address, headers=headers)


def invite(admin, role="reviewer", place="project"):
    page = admin.post("/p/shop/members/invite", {"role": role, "place": place, "days": 7})
    return urlsplit(re.search(r'id="secret">(\S+)<', page.text)[1]).path


def logged(project):
    return list(project.audit_events.values_list("action", flat=True))
