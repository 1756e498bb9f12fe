"""A member's own tokens. Those for other people are made on the server, with `memgate token add`."""

import re
import secrets

from django.db.models import QuerySet
from django.utils import timezone

from memgate.client.connect.joining import approval_code
from memgate.core import audit
from memgate.core.access import Actor, hash_secret
from memgate.core.actions import check_name
from memgate.core.models import Role, Token
from memgate.core.transactions import changing
from memgate.errors import Conflict, Forbidden, Invalid, NotFound


def live_tokens(actor: Actor) -> QuerySet[Token]:
    tokens = actor.project.tokens.filter(revoked_at=None).select_related("owner")
    return tokens if actor.can_review else tokens.filter(owner=actor.user)


def make_token(actor: Actor, name: str, role: str) -> str:
    if role not in (Role.AGENT, Role.REVIEWER):
        raise Invalid("A token's role is agent or reviewer.")
    actor.require(Role(role))
    secret = f"mg_{secrets.token_urlsafe(32)}"
    _store(actor, name, role, hash_secret(secret), hint=secret[:8])
    return secret


def check_digest(digest: str) -> None:
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise Invalid("This link is incomplete. Copy all of it from the terminal.")


def approve_token(actor: Actor, name: str, digest: str, code: str) -> None:
    """Typing the terminal's code keeps a person from approving a link that was merely sent to them."""
    check_digest(digest)
    if re.sub(r"[\s-]", "", code).upper() != approval_code(digest).replace("-", ""):
        raise Invalid("That is not the code that `memgate connect` shows.")
    _store(actor, name, Role.AGENT, digest, hint=approval_code(digest))


def revoke_token(actor: Actor, token_id: str) -> Token:
    with changing(actor.project):
        token = live_tokens(actor).filter(pk=token_id).first()
        if not token:
            raise NotFound("There is no such token, or it is revoked already.")
        if token.owner != actor.user and not actor.is_admin:
            raise Forbidden("Only its owner or an admin can revoke a token.")
        token.revoked_at = timezone.now()
        token.save(update_fields=["revoked_at"])
        audit.record(actor, "token.revoked", token.pk)
    return token


def _store(actor: Actor, name: str, role: str, digest: str, *, hint: str) -> None:
    check_name(name)
    assert actor.user
    with changing(actor.project):
        fields = {"project": actor.project, "owner": actor.user, "name": name, "role": role, "hint": hint}
        token, created = Token.objects.get_or_create(digest=digest, defaults=fields)
        if not created:
            raise Conflict("This link was used already. Run `memgate connect` again for another.")
        audit.record(actor, "token.added", token.pk, role=role, owner=actor.user.pk)
