import pytest
from django.db import DataError, connection, transaction
from django.db.models import Q

from memgate.core.access import Actor
from memgate.core.models import Project, Team, Token
from memgate.core.prepared import Slot, among, execute, prepared

AWKWARD = '100% %(name)s %s $1 \'; -- \\ {a,"b"} 退款'


@prepared
def _named(name):
    return Project.objects.filter(Q(name=name) | Q(name=Slot("name"))).select_related("team")


@prepared
def _beside(actor):
    return Project.objects.filter(among("slug", "slugs"), team=actor.project.team_id).values_list("slug")


def test_text_stays_text_as_an_argument_and_in_a_slot(db):
    team = Team.objects.create(slug="awkward", name=AWKWARD)
    Project.objects.create(team=team, slug="awkward", name=AWKWARD)

    for found in (_named(AWKWARD).all(name="other"), _named("other").all(name=AWKWARD)):
        assert [(project.name, project.team.name) for project in found] == [(AWKWARD, AWKWARD)]


def test_the_plan_is_kept_and_the_result_is_not(project):
    assert [_named("none").all(name="Shop") for _ in range(3)] == [[project]] * 3

    Project.objects.update(name="Store")

    assert _named("none").all(name="Shop") == []
    with connection.cursor() as cursor:
        cursor.execute("SELECT max(generic_plans) FROM pg_prepared_statements WHERE statement ~ '''none'''")
        assert cursor.fetchone()[0] >= 2


def test_a_query_follows_a_project_to_another_team(project, outsider):
    slugs = ["shop", "elsewhere"]
    assert _beside(Actor.system(project)).rows(slugs=slugs) == [("shop",)]

    Project.objects.filter(pk=project.pk).update(team=outsider.actor.project.team)

    moved = Actor.system(Project.objects.get(pk=project.pk))
    assert _beside(moved).rows(slugs=slugs) == [("elsewhere",), ("shop",)]


def test_errors_are_djangos(db):
    with pytest.raises(DataError), transaction.atomic():
        execute("SELECT 1 / %(zero)s", {"zero": 0})


@prepared
def _own_tokens(actor):
    return Token.objects.filter(Q(pk=actor.token_id), owner=actor.user).values_list("pk")


def test_callers_share_a_statement_and_each_gets_its_own_answer(agent, other_agent):
    first, second = _own_tokens(agent.actor), _own_tokens(other_agent.actor)

    assert first.sql == second.sql
    assert (first.rows(), second.rows()) == ([(agent.actor.token_id,)], [(other_agent.actor.token_id,)])
