"""Revoking a trajectory as a source of skills."""

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Role
from memgate.core.transactions import changing
from memgate.trajectories.actions import find_trajectory
from review.withdrawal import derived
from skills.models import Revision, RevokedSource
from skills.withdrawal import checked_reason


def revoke_trajectory(actor: Actor, trajectory_id: str, reason: str) -> list[str]:
    """Gives the withheld revisions that the actor may know of, as `name@number`. The run's steps are kept."""
    actor.require(Role.REVIEWER)
    reason = checked_reason(reason)
    with changing(actor.project):
        trajectory = find_trajectory(actor, trajectory_id)
        built = Revision.objects.visible_to(actor).served().filter(draft__sources__contains=[trajectory.pk])
        withheld = [f"{revision.name}@{revision.number}" for revision in built.light().order_by("pk")]
        details = {"reason": reason, "user": actor.user}
        if RevokedSource.objects.get_or_create(trajectory=trajectory, defaults=details)[1]:
            derived.withhold(actor, trajectory, reason)
            audit.record(actor, "trajectory.revoked", trajectory.pk)
    return withheld
