from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.models import Project, Proposal, User, id_field

LIFETIME = timedelta(hours=24)
HANDOFF_LIFETIME = timedelta(days=7)  # work that is left on a Friday must still be there on Monday


class TaskQuerySet(models.QuerySet["Task"]):
    def visible_to(self, actor: Actor) -> "TaskQuerySet":
        """Only its owner reads a task, through any of their clients. No role widens that."""
        return self.filter(project=actor.project, owner=actor.user_id or "", expires_at__gt=timezone.now())


class Task(models.Model):
    class Status(models.TextChoices):
        OPEN = "open"
        HANDED_OVER = "handed_over"
        CLOSED = "closed"

    id = id_field("tsk")
    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    goal = models.TextField()
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    version = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    objects = TaskQuerySet.as_manager()


class Entry(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="entries")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=16)
    label = models.TextField()
    text = models.TextField()
    characters = models.PositiveIntegerField()
    evidence = models.JSONField(default=list)
    session = models.TextField(blank=True)
    done = models.BooleanField(default=False)
    proposal = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="+")  # set by closing

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="one_entry_per_number")]

    @property
    def node(self) -> str:
        return f"n{self.number}"


class HandoffQuerySet(models.QuerySet["Handoff"]):
    def visible_to(self, actor: Actor) -> "HandoffQuerySet":
        user = actor.user_id or ""
        live = self.filter(task__project=actor.project, task__expires_at__gt=timezone.now())
        return live.filter(Q(owner=user) | Q(to=user)).select_related("owner", "to", "claimed_by")

    def waiting_for(self, actor: Actor) -> "HandoffQuerySet":
        return self.visible_to(actor).filter(Q(to=None) | Q(to=actor.user), claimed_by=None)


class Handoff(models.Model):
    id = id_field("hnd")
    task = models.ForeignKey(Task, models.CASCADE, related_name="handoffs")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    to = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    goal = models.TextField()  # as it stood, since the task may go on under another owner
    standing = models.TextField()
    failed = models.TextField(blank=True)
    open = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    claimed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    claimed_at = models.DateTimeField(null=True)

    objects = HandoffQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task"], condition=Q(claimed_by=None), name="one_waiting_handoff")
        ]

    @property
    def status(self) -> str:
        return "claimed" if self.claimed_by_id else "waiting"
