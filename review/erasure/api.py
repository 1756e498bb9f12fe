from typing import Literal

from ninja import Field, Router, Schema

from memgate.core.rest import ApiRequest
from review.erasure import actions

router = Router(tags=["erasure"])


class AffectedOut(Schema):
    kind: Literal["memory", "trajectory", "skill", "rule"]
    id: str
    effect: Literal["erased", "words_erased", "withheld"]


class ErasedOut(Schema):
    steps: int = Field(description="How many transcript steps were blanked.")
    affected: list[AffectedOut] = Field(description="Empty when the item was erased before.")


@router.post("/memories/{id}/erase", response=ErasedOut, summary="Erase a memory for good")
def erase_memory(request: ApiRequest, id: str) -> actions.Erased:
    return actions.erase(request.auth, "memory", id)


@router.post("/trajectories/{id}/erase", response=ErasedOut, summary="Erase a trajectory for good")
def erase_trajectory(request: ApiRequest, id: str) -> actions.Erased:
    return actions.erase(request.auth, "trajectory", id)


@router.post("/skills/{name}/erase", response=ErasedOut, summary="Erase a skill for good")
def erase_skill(request: ApiRequest, name: str) -> actions.Erased:
    return actions.erase(request.auth, "skill", name)


@router.post("/rules/{name}/erase", response=ErasedOut, summary="Erase a rule for good")
def erase_rule(request: ApiRequest, name: str) -> actions.Erased:
    return actions.erase(request.auth, "rule", name)
