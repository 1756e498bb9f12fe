"""Taking a rule out of the export, which brings its memory back into recall."""

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Proposal, Role
from memgate.core.transactions import changing
from memgate.errors import Conflict, Invalid
from memgate.rules.actions import find_rule
from memgate.rules.models import Rule
from memgate.rules.reports import settle_enforcement
from memgate.text.redact import redact


def revoke_rule(actor: Actor, name: str, reason: str) -> Rule:
    actor.require(Role.REVIEWER)
    if not reason.strip():
        raise Invalid("A revocation needs a reason.")
    with changing(actor.project):
        rule = find_rule(actor, name)
        if not rule.revision:
            raise Conflict(f"The rule {name} was never approved, so there is nothing to revoke.")
        if rule.status != Rule.Status.REVOKED:
            withdraw(actor, rule, Rule.Status.REVOKED, redact(reason.strip()).text)
    return rule


def withdraw(actor: Actor, rule: Rule, status: Rule.Status, reason: str) -> None:
    rule.status, rule.status_reason = status, reason
    rule.save(update_fields=["status", "status_reason"])
    rule.installations.all().delete()
    rule.open_proposals().update(status=Proposal.Status.OUTDATED)
    settle_enforcement(actor, rule.memory_id)
    audit.record(actor, f"rule.{status}", rule.pk, revision=rule.number)
