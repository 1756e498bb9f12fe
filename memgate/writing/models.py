from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.models import Project, Token, User, id_field


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def visible_to(self, actor: Actor) -> "AssignmentQuerySet":
        """An agent may read only its owner's transcripts and candidates, so it gets only work on those."""
        found = self.filter(project=actor.project)
        own = Q(token=None) | Q(token=actor.token)
        return found.filter(own, owner=actor.user) if actor.is_agent else found

    def free(self, at: datetime) -> "AssignmentQuerySet":
        """Waiting, leased by a worker that has gone, or given up by the endpoint."""
        lapsed = Q(status=Assignment.Status.LEASED, leased_until__lte=at)
        return self.filter(Q(status__in=[Assignment.Status.WAITING, Assignment.Status.FAILED]) | lapsed)

    def provisional(self) -> "AssignmentQuerySet":
        """No writer has tried them, so planning may still replace them."""
        return self.filter(status=Assignment.Status.WAITING, attempts=0)

    def tried(self) -> "AssignmentQuerySet":
        return self.exclude(pk__in=self.provisional())

    def unanswered(self) -> "AssignmentQuerySet":
        return self.exclude(status=Assignment.Status.ANSWERED)

    def listed(self, key: str) -> set[Any]:
        """The ids under this key of their material."""
        return {pk for ids in self.values_list(f"material__{key}", flat=True) for pk in ids}


class Assignment(models.Model):
    """It holds ids and no text. Its prompt is made when it is claimed, from what may be read then."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        LEASED = "leased"
        ANSWERED = "answered"
        FAILED = "failed"  # at the endpoint. Another writer may still take it.

    id = id_field("asg")
    project = models.ForeignKey(Project, models.PROTECT, related_name="assignments")
    kind = models.CharField(max_length=16)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # null: of several people
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")  # null: any of the owner's
    status = models.CharField(max_length=16, choices=Status, default=Status.WAITING)
    promise = models.FloatField(default=0)  # the highest is claimed first
    tokens = models.PositiveIntegerField(default=0)  # of its prompt: an estimate until it is claimed
    material = models.JSONField(default=dict)  # its kind's ids of what to show, and of what was shown

    holder = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")  # null: the endpoint
    writer = models.CharField(max_length=100, blank=True)  # what the holder calls its model
    leased_until = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    kept = models.PositiveIntegerField(default=0)
    dropped = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["project", "status"], name="assignments_by_status")]

    @property
    def current_status(self) -> str:
        lapsed = self.leased_until is not None and self.leased_until <= timezone.now()
        return self.Status.WAITING if self.status == self.Status.LEASED and lapsed else self.status
