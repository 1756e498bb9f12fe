"""The only place where a skill goes live. Called with the project's lock held."""

from typing import Any

from django.db.models import Max, QuerySet

from memgate.client.skills.package import sha256
from memgate.client.skills.paths import SKILL_MD
from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Decision, Proposal, Visibility
from memgate.core.transactions import lock
from memgate.errors import Conflict
from skills.format.draft import OWN_METADATA, SkillFile
from skills.format.writing import archive, skill_md
from skills.models import Revision, Scope, Skill
from skills.snapshots import current_snapshot
from skills.withdrawal import record_revocations

Status = Proposal.Status


def check_name_is_free(skill: Skill, scope: str) -> None:
    """Within a project, a name means one skill, whether it is its own or the team's."""
    team = skill.project.team_id
    lock(f"{team} {skill.name}")
    namesakes = Revision.objects.filter(skill__name=skill.name, skill__project__team=team).exclude(
        skill=skill
    )
    if (namesakes if scope == Scope.TEAM else namesakes.filter(scope=Scope.TEAM)).exists():
        raise Conflict(f"Another project of this team has a skill named {skill.name}.", code="NAME_TAKEN")


def state_before(proposal: Proposal) -> dict[str, Any]:
    skill = proposal.skill_draft.skill
    rivals = _open_proposals(skill).exclude(pk=proposal.pk)
    return {"latest": skill.latest_id, "outdated": dict(rivals.values_list("pk", "status"))}


def publish(actor: Actor, proposal: Proposal, decision: Decision) -> Revision:
    skill, content = proposal.skill_draft.skill, proposal.content | decision.edits
    draft = proposal.skill_draft.read(content)
    number = (skill.revisions.aggregate(last=Max("number"))["last"] or 0) + 1
    digest = audit.digest_of([proposal.kind, content, proposal.base_revision])
    text = skill_md(draft, {f"{OWN_METADATA}revision": str(number), f"{OWN_METADATA}digest": digest})
    revision = skill.revisions.create(
        number=number,
        draft=proposal.skill_draft,
        decision=decision,
        digest=digest,
        content=content,
        description=draft.description,
        triggers=content["triggers"],
        skill_md=text,
        archive_sha256=sha256(archive([SkillFile(SKILL_MD, text.encode()), *draft.files])),
        scope=content["scope"],
        visibility=content["visibility"],
        owner=proposal.owner,
    )
    skill.latest = revision
    skill.save(update_fields=["latest"])
    _open_proposals(skill).update(status=Status.OUTDATED)
    current_snapshot(skill.project)
    audit.record(actor, "skill.published", skill.pk, revision=number, decision=decision.pk)
    return revision


def unpublish(actor: Actor, decision: Decision) -> None:
    """The revision's number stays taken, and its pins are refused from now on."""
    revision = Revision.objects.select_related("skill").get(decision=decision)
    skill = revision.skill
    if revision.visibility == Visibility.SHARED:
        actor.require_reviewer_of(revision.scope)
    if skill.latest_id != revision.pk:
        raise Conflict(
            f"This cannot be undone: revision {skill.latest_number} is built on it. Revoke it instead."
        )
    if revision.is_revoked:
        raise Conflict(f"This cannot be undone: revision {revision.number} has been revoked since.")
    skill.latest_id = decision.effects["latest"]
    skill.save(update_fields=["latest"])
    _open_proposals(skill).update(status=Status.OUTDATED)
    for pk, status in decision.effects["outdated"].items():
        Proposal.objects.filter(pk=pk).revive(status)
    record_revocations(actor, [revision], "Its approval was undone.")


def _open_proposals(skill: Skill) -> QuerySet[Proposal]:
    return Proposal.objects.filter(
        skill_draft__skill=skill, status__in=(Status.PENDING, Status.FILTERED, Status.LAPSED)
    )
