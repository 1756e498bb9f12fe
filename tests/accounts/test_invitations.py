import pytest
from django.test import Client
from django.utils import timezone

from memgate.accounts.models import Invitation
from memgate.core.actions import add_project
from memgate.core.models import User
from tests.accounts.support import TWICE, invite, logged, member, name_of, role, sign_in


def test_an_invitation_survives_previews_and_works_once(project, lead):
    link, newcomer = invite(lead), Client()
    secret = link.rpartition("/")[2]

    assert [Client().get(link).status_code, Client().head(link).status_code] == [200, 200]
    assert newcomer.post(link, {"name": "ada", **TWICE}).url == "/p/shop/queue"

    assert (name_of(newcomer), role("ada", project), sign_in("ada").status_code) == ("ada", "reviewer", 302)
    assert Client().post(link, {"name": "lin", **TWICE}).status_code == 404
    assert logged(project)[-3:] == ["invitation.made", "invitation.accepted", "member.added"]
    assert secret not in repr(Invitation.objects.values().get())


def test_its_link_is_shown_once(lead):
    link = invite(lead)

    listed = lead.get("/p/shop/members").text
    assert "anyone with the link" in listed and link not in listed


@pytest.mark.parametrize("name", ["reviewer", "Reviewer", "ｒｅｖｉｅｗｅｒ", "admin"])
def test_it_cannot_take_over_or_imitate_an_account(lead, reviewer, name):
    link, newcomer = invite(lead), Client()

    page = newcomer.post(link, {"name": name, **TWICE})

    assert page.status_code == 409 and "is taken" in page.text
    assert name_of(newcomer) is None
    assert not User.objects.get(name="reviewer").has_usable_password()
    assert Invitation.objects.open().count() == 1


def test_a_refused_password_leaves_it_open(lead):
    link = invite(lead)

    assert "too short" in Client().post(link, {"name": "ada", "password": "x", "again": "x"}).text
    assert Client().post(link, {"name": "ada", **TWICE}).status_code == 302


def test_a_signed_in_person_gains_the_role_and_never_loses_one(project, lead):
    link, colleague = invite(lead), member(add_project("till"), "ada", "viewer")

    assert lead.post(link).status_code == 409
    assert colleague.post(link).status_code == 302

    assert (role("lead", project), role("ada", project)) == ("admin", "reviewer")


@pytest.mark.parametrize("end", ["revoked", "expired", "its maker is demoted"])
def test_it_ends(project, lead, end):
    link = invite(lead)
    if end == "revoked":
        lead.post(f"/p/shop/members/invitations/{Invitation.objects.get().pk}/revoke")
    elif end == "expired":
        Invitation.objects.update(expires_at=timezone.now())
    else:
        member(project, "lead", "reviewer")

    assert Client().post(link, {"name": "ada", **TWICE}).status_code == 404
    assert not User.objects.filter(name="ada").exists()


def test_only_admins_of_its_place_see_and_revoke_it(project, root, lead):
    other = member(add_project("till"), "other", "admin")
    invite(root, place="team")
    invite(root, place="project")
    of_team, of_project = Invitation.objects.order_by("pk")

    assert list(lead.get("/p/shop/members").context["invitations"]) == [of_project]
    assert list(root.get("/p/till/members").context["invitations"]) == [of_team]
    assert lead.post(f"/p/shop/members/invitations/{of_team.pk}/revoke").status_code == 404
    assert other.post(f"/p/till/members/invitations/{of_project.pk}/revoke").status_code == 404
