"""Proposals made from what a skill already has: a rebase, a rollback, a wider audience."""

from memgate.core.access import Actor
from memgate.core.models import Proposal, Visibility
from memgate.errors import Conflict, Forbidden, Invalid, NotFound
from memgate.text.screen import Flag
from skills.actions import SOURCE_WITHDRAWN, Submission, latest_revision, propose_skill
from skills.delivery import own_skill, served_revision
from skills.format.draft import SkillDraft
from skills.format.merging import Merge, merge
from skills.models import Draft


def readable_draft(actor: Actor, proposal_id: str) -> Draft:
    drafts = Draft.objects.filter(proposal__in=Proposal.objects.visible_to(actor), pk=proposal_id)
    draft = drafts.select_related("proposal", "skill").first()
    if not draft or not draft.proposal.content:
        raise NotFound("There is no such skill proposal in this project.")
    if not draft.proposal.readable_by(actor):
        raise Forbidden("An agent token can work only on its own proposals.")
    return draft


def rebased(actor: Actor, draft: Draft) -> Merge:
    """The draft's changes, carried over to the skill's latest revision."""
    latest, edit = latest_revision(actor, draft.skill.name), draft.read()
    if not latest or latest.number == draft.proposal.base_revision or latest.is_revoked:
        return Merge(edit, ())
    base = draft.skill.revisions.filter(number=draft.proposal.base_revision or 0).first()
    start = base.read() if base and not base.is_erased else SkillDraft(edit.name, "", "")
    return merge(start, edit, latest.read())


def rebase(actor: Actor, proposal_id: str) -> Submission:
    draft = readable_draft(actor, proposal_id)
    if draft.proposal.status != Proposal.Status.OUTDATED:
        raise Conflict(f"This proposal is {draft.proposal.status}; only an outdated one is rebased.")
    result = rebased(actor, draft)
    if result.conflicts:
        raise Conflict(
            f"This edit and revision {draft.skill.latest_number} both change {', '.join(result.conflicts)}. "
            "Settle that in the editor, or submit a new edit.",
            code="REBASE_CONFLICT",
        )
    return propose_again(actor, draft, result.draft, base_revision=draft.skill.latest_number)


def propose_again(
    actor: Actor, earlier: Draft, draft: SkillDraft, *, base_revision: int | None
) -> Submission:
    """A new proposal in place of an earlier one, with its sources and its audience."""
    content, latest = earlier.proposal.content, earlier.skill.latest
    return propose_skill(
        actor,
        draft,
        base_revision=base_revision,
        sources=earlier.sources,
        evidence=earlier.evidence,
        scope=None if latest and content["scope"] == "repository" else content["scope"],
        visibility=None if latest and content["visibility"] == Visibility.PRIVATE else content["visibility"],
        why=f"Reworked from {earlier.pk}" + (f", on revision {base_revision}." if base_revision else "."),
        flags=[
            Flag(f["code"], f["message"]) for f in earlier.proposal.flags if f["code"] == SOURCE_WITHDRAWN
        ],
        reopen=actor.can_review,
    )


def propose_rollback(actor: Actor, name: str, number: int) -> Submission:
    """An earlier revision's content, to be published under a new number."""
    skill = own_skill(actor, name)
    revision = served_revision(actor, name, number)
    if revision == skill.latest:
        raise Invalid(f"Revision {number} is the latest already.")
    return propose_skill(
        actor,
        revision.read(),
        base_revision=skill.latest_number,
        sources=revision.draft.sources,
        evidence=revision.draft.evidence,
        why=f"A rollback to revision {number}.",
        reopen=True,
    )


def propose_sharing(actor: Actor, name: str, scope: str) -> Submission:
    """The latest revision for the whole project, or the whole team."""
    skill = own_skill(actor, name)
    latest = served_revision(actor, name, skill.latest_number)
    return propose_skill(
        actor,
        latest.read(),
        base_revision=latest.number,
        scope=scope,
        visibility=Visibility.SHARED,
        why=f"Shares revision {latest.number} with the {'team' if scope == 'team' else 'project'}.",
        reopen=actor.can_review,
    )
