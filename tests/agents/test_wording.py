import pytest

from memgate.errors import NotFound
from memgate.memory import mcp
from memgate.memory.actions import Source, observe
from memgate.memory.schemas import ObservationIn

QUOTATION = "no, not that one, use the other script"
SENTENCE = "Deploy with scripts/release.sh, because scripts/deploy.sh skips the database migrations."


def test_an_agent_words_only_its_owners_candidates(agent, other_agent, reviewer):
    evidence = [{"kind": "command", "quote": "deploy.sh: migrations skipped"}]
    quoted = observe(
        agent.actor, ObservationIn(text=QUOTATION, evidence=evidence), Source(needs_wording=True)
    )
    assert QUOTATION not in mcp.word_candidates(other_agent.actor)
    with pytest.raises(NotFound):
        mcp.word_candidate(other_agent.actor, quoted.proposal.pk, SENTENCE)
    prompt = mcp.word_candidates(agent.actor)
    assert quoted.proposal.pk in prompt and "migrations skipped" in prompt

    worded = mcp.word_candidate(agent.actor, quoted.proposal.pk, SENTENCE)
    assert QUOTATION not in mcp.word_candidates(agent.actor)
    assert agent.recall("deploy with the release script") == []
    [pending] = reviewer.proposals(status="pending")
    assert pending["id"] == worded["proposal"]
    assert "worded_by_agent" in reviewer.get(f"/proposals/{pending['id']}").text
    reviewer.approve(pending)
    assert agent.recall("deploy with the release script") == [SENTENCE]
    assert "migrations skipped" in mcp.open_evidence(agent.actor, quoted.memory.pk)
