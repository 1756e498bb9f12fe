import pytest
from django.db import DataError, transaction
from django.forms.models import model_to_dict

from memgate.core.inserting import insert
from memgate.core.models import Proposal, Team

AWKWARD = '100% %(name)s $1 \'; -- \\ {a,"b"} NULL 退款 \U0001f4b8'


def test_rows_come_back_as_they_were_given(project):
    content = {"text": AWKWARD, "nested": [None, 1.5, {"": []}]}
    proposal = Proposal(project=project, kind="memory", title=AWKWARD, content=content, band=2)
    proposal.readers = ["NULL", "a,b", '"', ""]
    team = Team(slug="awkward", name=AWKWARD)

    insert(proposal, team)

    for row in (proposal, team):
        assert model_to_dict(type(row).objects.get(pk=row.pk)) == model_to_dict(row)


def test_a_value_that_is_too_long_is_refused_and_not_cut(project):
    with pytest.raises(DataError), transaction.atomic():
        insert(Proposal(project=project, kind="memory", content={}, band=2, batch="b" * 33))
