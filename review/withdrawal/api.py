"""The routes that revoke a memory, a rule or a trajectory. A skill's are in `skills.api`."""

from typing import Any

from ninja import Router, Schema

from memgate.core.rest import ApiRequest, Reason
from memgate.memory.replies import MemoryOut, present_memory
from memgate.rules.api import RuleDetail, present_rule
from review.withdrawal import memories, rules, trajectories

router = Router()


class RevokedTrajectory(Schema):
    id: str
    withheld: list[str]


@router.post("/memories/{id}/revoke", response=MemoryOut, tags=["memory"], summary="Revoke a memory")
def revoke_memory(request: ApiRequest, id: str, body: Reason) -> dict[str, Any]:
    return present_memory(request.auth, memories.revoke_memory(request.auth, id, body.reason))


@router.post(
    "/rules/{name}/revoke", response=RuleDetail, exclude_unset=True, tags=["rules"], summary="Revoke a rule"
)
def revoke_rule(request: ApiRequest, name: str, body: Reason) -> dict[str, Any]:
    return present_rule(rules.revoke_rule(request.auth, name, body.reason))


@router.post(
    "/trajectories/{id}/revoke",
    response=RevokedTrajectory,
    tags=["trajectories"],
    summary="Revoke a trajectory",
)
def revoke_trajectory(request: ApiRequest, id: str, body: Reason) -> RevokedTrajectory:
    """Stop trusting a run. Skills built on it are withheld until a reviewer approves them again."""
    return RevokedTrajectory(id=id, withheld=trajectories.revoke_trajectory(request.auth, id, body.reason))
