import time
from types import SimpleNamespace

import pytest
from django.utils import timezone

from memgate.client.skills import SkillLibrary
from memgate.client.skills import library as library_module
from memgate.core.models import Token
from memgate.errors import Forbidden, NotFound, Unauthenticated, Unavailable
from tests.skills.helpers import publish, revoke


@pytest.fixture
def library(http_server, agent, reviewer, tmp_path):
    """Each call is a restart of the program, with the same cache."""
    publish(
        reviewer, body="One", files=[{"path": "a.md", "content": "A"}], triggers={"not_when": "deploying"}
    )
    return lambda **options: SkillLibrary(http_server.client(agent), cache=tmp_path, **options)


def test_the_catalogue_and_two_reads(library, reviewer):
    publish(reviewer, body="Two", base_revision=1)
    skills = library()
    assert "- cut-release: Publish a release. Not when: deploying." in skills.catalogue().as_prompt()
    loaded = skills.load_skill("cut-release")
    assert (loaded.revision, loaded.files, loaded.stale) == (2, ("a.md",), False)
    assert library(pins={"cut-release": 1}).load_skill("cut-release").text.endswith("One\n")
    load_skill, read_skill_file = skills.tools()
    assert "Two" in load_skill("cut-release")
    assert read_skill_file("cut-release", "a.md") == "A"
    assert read_skill_file("cut-release", "../cache.json").startswith("Error: cut-release has no file")
    with pytest.raises(NotFound):
        skills.load_skill("other")


def test_an_outage_serves_a_stale_copy_for_as_long_as_the_server_said(
    library, project, http_server, monkeypatch
):
    project.skill_max_age_hours = 1
    project.save()
    library().catalogue()
    http_server.stop()
    assert library().catalogue().stale
    assert library().load_skill("cut-release").stale
    monkeypatch.setattr(library_module, "time", SimpleNamespace(time=lambda: time.time() + 3601))
    with pytest.raises(Unavailable):
        library().load_skill("cut-release")


@pytest.mark.parametrize("pins", [{}, {"cut-release": 1}])
def test_a_revocation_outlives_an_outage_and_a_restart(library, reviewer, http_server, tmp_path, pins):
    library(pins=pins).load_skill("cut-release")
    if pins:
        publish(reviewer, body="Two", base_revision=1)
    revoke(reviewer, 1)
    for _ in ("online", "offline"):
        with pytest.raises(Forbidden, match="It skips the tests"):
            library(pins=pins).load_skill("cut-release")
        assert library(pins=pins).catalogue().skills == ()
        http_server.stop()
    assert not list(tmp_path.rglob("*.zip"))


def test_a_revoked_token_outlives_an_outage(library, http_server):
    library().catalogue()
    Token.objects.update(revoked_at=timezone.now())
    with pytest.raises(Unauthenticated):
        library().catalogue()
    http_server.stop()
    with pytest.raises(Forbidden, match="token was revoked"):
        library().catalogue()
