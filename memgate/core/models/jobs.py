from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgate.core.models.accounts import Project, Token, User
from memgate.core.models.base import id_field


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    id = id_field("job")
    project = models.ForeignKey(Project, models.PROTECT, related_name="jobs")
    user = models.ForeignKey(User, models.PROTECT, null=True)
    token = models.ForeignKey(Token, models.PROTECT, null=True)
    task = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=16)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    attempts = models.PositiveSmallIntegerField(default=0)
    progress = models.FloatField(default=0)
    result = models.JSONField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    lease_until = models.DateTimeField()  # after this, the sweep sends an unfinished job again
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["lease_until"], condition=Q(state__in=["queued", "running"]), name="unfinished_jobs"
            )
        ]


class Tick(models.Model):
    """When something periodic last happened. Workers claim a turn by moving it forward."""

    name = models.CharField(primary_key=True, max_length=200)
    at = models.DateTimeField()


class StoredReply(models.Model):
    """The answer to a POST that carried an `Idempotency-Key`."""

    in_backups = False

    token = models.ForeignKey(Token, models.CASCADE)
    key = models.CharField(max_length=255)
    request_digest = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "key"], name="one_reply_per_key")]
