from ninja import Router, Schema

from memgate.core.rest import ApiRequest, Reason
from review.skill_withdrawal import revoke_trajectory

router = Router(tags=["trajectories"])


class RevokedTrajectory(Schema):
    id: str
    withheld: list[str]


@router.post("/trajectories/{id}/revoke", response=RevokedTrajectory, summary="Revoke a trajectory")
def revoke_source(request: ApiRequest, id: str, body: Reason) -> RevokedTrajectory:
    """Stop trusting a run. Skills built on it are withheld until a reviewer approves them again."""
    return RevokedTrajectory(id=id, withheld=revoke_trajectory(request.auth, id, body.reason))
