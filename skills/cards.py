"""What a reviewer is shown of a skill's draft."""

from collections.abc import Mapping
from typing import Any

from memgate.core.access import Actor
from memgate.core.models import Decision, Proposal
from memgate.core.proposals.kinds import kind_of
from skills.comparing import changes
from skills.format.draft import SkillDraft
from skills.history import sources_of
from skills.matching import trigger_tests
from skills.nominations.writer.assignments import wanted
from skills.trials import evidence as trials


def card(actor: Actor, proposal: Proposal, query: Mapping[str, Any]) -> dict[str, Any]:
    stored = proposal.skill_draft
    revisions = stored.skill.revisions.visible_to(actor).exclude(digest="").light().order_by("-number")
    against = str(query.get("against", proposal.base_revision))
    base = next((revision for revision in revisions if str(revision.number) == against), None)
    draft = stored.read() if proposal.content else SkillDraft(stored.skill.name, "", "")
    tests = trigger_tests(actor, draft, proposal.visibility) if proposal.is_open else stored.trigger_tests
    earlier = Proposal.objects.visible_to(actor).filter(skill_draft__skill=stored.skill)
    rejections = Decision.objects.filter(
        proposal__in=earlier.exclude(pk=proposal.pk), action=Decision.Action.REJECT, undone_by=None
    )
    return {
        "skill": stored.skill,
        "draft": draft,
        "base": base,
        "revisions": revisions,
        "changes": changes(base.read(), draft) if base else [],
        "tests": sorted(tests, key=lambda test: test["passed"]),
        "trials": trials.of_proposal(proposal),
        "trial_owed": proposal.is_open and trials.is_owed(actor, proposal),
        "awaits_writer": proposal.is_open and wanted(actor).filter(draft=proposal).exists(),
        "evidence": stored.evidence,
        "sources": sources_of(actor, stored),
        "rejections": rejections.select_related("user").reverse()[:5],
        "approvals_needed": kind_of(proposal).approvals_needed(proposal),
        "published": stored.revisions.light().order_by("number").last(),
    }
