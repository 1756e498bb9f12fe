import re
from datetime import timedelta
from importlib import import_module

import pytest
from django.db import connection
from django.utils import timezone

from memgate.core.access import Actor, authenticate, hash_secret
from memgate.core.actions import add_member
from memgate.core.models import Role, Token
from memgate.errors import Unauthenticated
from memgate.light import wheel
from memgate.protocol.agents import approval_code
from tests.support.callers import signed_in


@pytest.fixture
def viewer(project):
    return signed_in(add_member(Actor.system(project), "lin", Role.VIEWER))


def test_a_member_makes_sees_and_revokes_a_token(project, viewer):
    address = f"/p/{project.slug}/agents"
    secret = re.search(r'id="secret">(\S+)<', viewer.post(address, {"name": "<b>ci"}).text)[1]
    listed = viewer.get(address).text
    assert "&lt;b&gt;ci" in listed and '"called">never<' in listed and secret not in listed
    token = authenticate(secret).token
    assert '"called">never<' not in viewer.get(address).text
    viewer.post(f"{address}/{token.pk}/revoke")
    with pytest.raises(Unauthenticated):
        authenticate(secret)


def test_nobody_reaches_past_their_role(project, viewer, web, agent):
    address = f"/p/{project.slug}/agents"
    assert viewer.post(address, {"name": "x", "role": "reviewer"}).status_code == 403
    assert web.post(address, {"name": "x", "role": "admin"}).status_code == 422
    assert viewer.post(f"{address}/{agent.actor.token.pk}/revoke").status_code == 404
    assert web.post(f"{address}/{agent.actor.token.pk}/revoke").status_code == 404


def test_approval_needs_the_code_and_works_once(project, web):
    digest = hash_secret("mg_made_on_a_laptop")
    link = f"/p/{project.slug}/agents/approve?digest={digest}&name=laptop"
    assert web.get(link[:-20]).status_code == 422
    assert web.post(link, {"name": "laptop", "code": "0000-0000"}).status_code == 422
    with pytest.raises(Unauthenticated):
        authenticate("mg_made_on_a_laptop")
    assert web.post(link, {"name": "laptop", "code": approval_code(digest).lower()}).status_code == 302
    assert authenticate("mg_made_on_a_laptop").is_agent
    assert web.post(link, {"name": "laptop", "code": approval_code(digest)}).status_code == 409


def test_a_machines_token_lapses_only_when_long_unused(project, web, agent):
    digest = hash_secret("mg_made_on_a_laptop")
    web.post(f"/p/shop/agents/approve?digest={digest}", {"name": "laptop", "code": approval_code(digest)})

    def last_used(days):
        now = timezone.now()
        Token.objects.update(created_at=now - timedelta(400), last_used_at=days and now - timedelta(days))

    last_used(89)
    assert authenticate("mg_made_on_a_laptop").is_agent
    assert "if unused" in web.get("/p/shop/agents").text
    for days in (91, None):
        last_used(days)
        for _ in range(2):  # a refused call is no use
            with pytest.raises(Unauthenticated, match="Run `memgate connect` again"):
                authenticate("mg_made_on_a_laptop")
    assert web.get("/p/shop/agents").text.count(">expired<") == 1
    assert authenticate(agent.token).is_agent


def test_the_upgrade_finds_the_tokens_of_machines(project, agent, other_agent):
    Token.objects.filter(name="agent").update(hint=approval_code(hash_secret(agent.token)))
    marking = import_module("memgate.core.migrations.0003_unused_tokens_lapse").Migration.operations[-1]

    with connection.cursor() as cursor:
        cursor.execute(marking.sql)

    assert [token.name for token in Token.objects.filter(lapses_unused=True)] == ["agent"]


def test_the_teammates_line_is_copied_whole(project, reviewer_page, live_server, settings):
    settings.PUBLIC_URL = "http://[::1]:8470"  # a shell would read its brackets as a glob
    reviewer_page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    reviewer_page.goto(f"{live_server.url}/p/{project.slug}/agents?client=codex")
    reviewer_page.get_by_role("button", name="Copy").click()
    reviewer_page.get_by_role("button", name="Copied").wait_for()
    assert reviewer_page.evaluate("navigator.clipboard.readText()") == (
        f"uv tool install 'http://[::1]:8470/client/{wheel.FILE_NAME}' && \"$(uv tool dir --bin)\"/memgate "
        f"connect codex --url 'http://[::1]:8470' --project {project.slug}"
    )


def test_another_versions_client_is_refused_with_the_address_of_this_one(web):
    refused = web.get("/client/memgate_client-0.0.1-py3-none-any.whl")
    assert refused.status_code == 404 and wheel.FILE_NAME in refused.text
