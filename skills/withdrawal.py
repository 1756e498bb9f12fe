"""Taking a skill out of service."""

from collections.abc import Iterable

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Role
from memgate.core.transactions import changing
from memgate.errors import Invalid
from memgate.text.redact import redact
from skills.delivery import own_skill, revision_of
from skills.models import Revision, Revocation
from skills.snapshots import current_snapshot


def revoke(actor: Actor, name: str, number: int | None, reason: str) -> list[int]:
    """Revoke one revision, or with no number every one. Gives the numbers that this call revoked."""
    actor.require(Role.REVIEWER)
    reason = checked_reason(reason)
    with changing(actor.project):
        skill = own_skill(actor, name)
        if number is None:
            revisions = list(skill.revisions.visible_to(actor).light().order_by("number"))
        else:
            revisions = [revision_of(actor, name, number)]
        return [revision.number for revision in record_revocations(actor, revisions, reason)]


def record_revocations(actor: Actor, revisions: Iterable[Revision], reason: str) -> list[Revision]:
    """Call inside `changing`, once the actor's right is checked."""
    served = [revision for revision in revisions if not revision.is_revoked]
    for revision in served:
        Revocation.objects.create(revision=revision, reason=reason, user=actor.user)
    if served:
        current_snapshot(actor.project)
    for revision in served:
        audit.record(actor, "skill.revoked", revision.skill_id, revision=revision.number)
    return served


def deprecate(actor: Actor, name: str, reason: str) -> None:
    """Stop listing and matching a skill. Pins keep working."""
    _set_deprecation(actor, name, checked_reason(reason), "skill.deprecated")


def reinstate(actor: Actor, name: str) -> None:
    _set_deprecation(actor, name, "", "skill.reinstated")


def _set_deprecation(actor: Actor, name: str, reason: str, event: str) -> None:
    actor.require(Role.REVIEWER)
    with changing(actor.project):
        skill = own_skill(actor, name)
        actor.require_reviewer_of(revision_of(actor, name, None).scope)
        skill.deprecation = reason
        skill.save(update_fields=["deprecation"])
        current_snapshot(actor.project)
        audit.record(actor, event, skill.pk)


def checked_reason(reason: str) -> str:
    if not reason.strip():
        raise Invalid("Give a reason.")
    return redact(reason.strip()).text
