from typing import Any

from ninja import Router

from memgate.core.rest import ApiRequest, Reason
from memgate.rules.api import RuleDetail, present_rule
from review import rule_withdrawal

router = Router(tags=["rules"])


@router.post("/rules/{name}/revoke", response=RuleDetail, exclude_unset=True, summary="Revoke a rule")
def revoke_rule(request: ApiRequest, name: str, body: Reason) -> dict[str, Any]:
    return present_rule(rule_withdrawal.revoke_rule(request.auth, name, body.reason))
