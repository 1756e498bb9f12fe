import json
import random

import pytest

from memgate.gate.judge import judge
from memgate.gate.kinds import LESSONS, shipped_examples
from memgate.gate.learning import Decided, refit
from memgate.gate.model import shipped
from memgate.gate.types import Submission
from tests.gate.decisions import UNSEEN_PITFALL, UNSEEN_STYLE_RULE, decisions


def decided(items):
    return [Decided(f"{number:04}", text, good) for number, (text, good) in enumerate(items)]


def verdict(text, fit):
    return judge(Submission(text), vector=None, fit=fit)


@pytest.fixture(scope="module")
def learnt():
    return refit(decided(decisions()))


def test_a_consistent_taste_carries_over_to_unseen_texts(learnt):
    assert learnt.report["adopted"]
    assert learnt.report["after"]["log_loss"] < learnt.report["before"]["log_loss"]
    fit = json.loads(json.dumps(learnt.fit))
    assert verdict(UNSEEN_STYLE_RULE, None).score > 0.6
    assert verdict(UNSEEN_STYLE_RULE, fit).score < 0.3
    assert verdict(UNSEEN_PITFALL, fit).score > 0.6
    assert not verdict("Thanks, looks great!", fit).should_remember


def test_a_verdict_names_the_fit_that_made_it(learnt):
    assert verdict(UNSEEN_PITFALL, None).gate_version == shipped().version
    assert verdict(UNSEEN_PITFALL, learnt.fit).gate_version == learnt.report["version"] != shipped().version
    assert "reviewers tend to reject" in verdict(UNSEEN_STYLE_RULE, learnt.fit).reason


def test_a_fit_keeps_no_words(learnt):
    assert "stylesheet" not in json.dumps(learnt.fit)


def test_the_same_decisions_do_not_replace_their_own_fit(learnt):
    assert refit(decided(decisions()), current=learnt.fit).fit is None


@pytest.mark.parametrize("damage", [{"base": "older"}, {"format": 2}, {"slots": None}])
def test_a_fit_from_another_release_gives_way_to_the_shipped_one(learnt, damage):
    assert verdict(UNSEEN_STYLE_RULE, learnt.fit | damage) == verdict(UNSEEN_STYLE_RULE, None)
    assert refit(decided(decisions()), current=learnt.fit | damage).fit


@pytest.mark.parametrize("seed", range(4))
def test_arbitrary_decisions_are_not_learnt(seed):
    chance = random.Random(seed)
    lessons = [text for text, kind in shipped_examples() if kind in LESSONS]
    outcome = refit(decided((text, chance.random() < 0.5) for text in chance.sample(lessons, 80)))
    assert outcome.fit is None
    assert outcome.report["summary"].startswith("Kept the fit in force")


@pytest.mark.parametrize(
    "items", [[], decisions()[:10], [(text, True) for text, _ in decisions()], decisions()[:2] * 30]
)
def test_few_one_sided_or_repeated_decisions_are_too_few(items):
    outcome = refit(decided(items))
    assert outcome.fit is None
    assert outcome.report["summary"].startswith("Too few decisions")
