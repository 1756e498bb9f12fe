import pytest
from django.forms.renderers import DjangoTemplates
from django.http import QueryDict
from django.test.html import parse_html

from memgate.core.models import Proposal
from review.decision_form import DecisionForm

AWKWARD = '\n"></textarea><b>&amp; 退款'


@pytest.mark.parametrize("sent", [None, "", AWKWARD, "team"])
def test_a_cards_fields_are_those_that_django_would_write(sent):
    content = {"text": AWKWARD, "paths": [], "lifetime": "long_term"}
    content |= {"kind": "fact", "scope": "repository", "tier": "normal"}
    proposal = Proposal(kind=Proposal.Kind.MEMORY, content=content)
    data = QueryDict(mutable=True)
    data.update(dict.fromkeys([*DecisionForm(None, proposal).fields, "condition_mem_1"], sent))
    ours, djangos = (DecisionForm(None if sent is None else data, proposal) for _ in range(2))
    djangos.renderer = DjangoTemplates()

    for name in ours.fields:
        assert parse_html(str(ours[name])) == parse_html(str(djangos[name]))
    assert str(ours["text"]).partition(">")[2] == str(djangos["text"]).partition(">")[2]
