from django.db import models
from django.utils import timezone

from memgate.core.models import Place, Project, Role, User, id_field


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> "InvitationQuerySet":
        return self.filter(used_at=None, revoked_at=None, expires_at__gt=timezone.now())


class Invitation(models.Model):
    """Offers a role to whoever holds its link. It names no account, so it cannot open one."""

    id = id_field("inv")
    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    place = models.CharField(max_length=16, choices=Place)
    role = models.CharField(max_length=16, choices=Role)
    note = models.CharField(max_length=150, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    inviter = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # null: a server command
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = InvitationQuerySet.as_manager()


class Identity(models.Model):
    """An account at an OpenID Connect provider. The e-mail address is only ever shown, never matched."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()
    email = models.TextField(blank=True)
    linked_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity")]


class PasswordAttempt(models.Model):
    """A recent try that has not succeeded. It holds keyed digests, as people type passwords for names."""

    account = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)
