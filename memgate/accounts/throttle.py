"""Limits on guessing passwords. They are kept in the database, so they hold across web processes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memgate.accounts.models import PasswordAttempt
from memgate.core.transactions import lock
from memgate.errors import RateLimited

WINDOW = timedelta(minutes=15)
# The first is the lowest, so that one address cannot lock a person out of all the others.
PER_ACCOUNT_AND_ADDRESS, PER_ACCOUNT, PER_ADDRESS = 5, 20, 50


def client_address(request: HttpRequest) -> str:
    """Behind a proxy, the entry that it appended: the earlier ones are whatever the client sent."""
    peer: str = request.META.get("REMOTE_ADDR", "")
    behind_proxy = settings.SECURE_PROXY_SSL_HEADER is not None
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip() if behind_proxy else ""
    return _network(forwarded) or _network(peer) or peer


def _network(text: str) -> str | None:
    with suppress(ValueError):
        has_port = text.startswith("[") or text.count(":") == 1
        address = ip_address((urlsplit(f"//{text}").hostname or "") if has_port else text)
        if isinstance(address, IPv6Address):
            # One subscriber has a whole /64.
            return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
        return str(address)
    return None


@contextmanager
def attempt(name: str, address: str) -> Iterator[None]:
    """Counts as a failure unless the block ends well. Counting first leaves no room for parallel guesses."""
    account, origin, now = _digest(name), _digest(address), timezone.now()
    attempts = PasswordAttempt.objects
    own = attempts.filter(account=account, address=origin)
    limits = [
        (own, PER_ACCOUNT_AND_ADDRESS),
        (attempts.filter(account=account), PER_ACCOUNT),
        (attempts.filter(address=origin), PER_ADDRESS),
    ]
    with transaction.atomic():
        lock("password attempts")
        attempts.filter(at__lte=now - WINDOW).delete()
        blocking = [tried.at for recent, most in limits for tried in recent.order_by("-at")[most - 1 : most]]
        if blocking:
            seconds = math.ceil((max(blocking) + WINDOW - now).total_seconds())
            raise RateLimited(
                f"Too many wrong passwords. Try again in {math.ceil(seconds / 60)} min.", retry_after=seconds
            )
        attempts.create(account=account, address=origin, at=now)
    yield
    own.delete()


def forget(name: str) -> None:
    PasswordAttempt.objects.filter(account=_digest(name)).delete()


def _digest(text: str) -> str:
    return salted_hmac(__name__, text, algorithm="sha256").hexdigest()
