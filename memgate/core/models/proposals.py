"""The one queue, and what reviewers decided about it."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from memgate.core.models.accounts import Project, Token, User
from memgate.core.models.base import append_only, id_field, new_salt

if TYPE_CHECKING:
    from memgate.core.access import Actor
    from memgate.core.prepared import Slot


class Visibility(models.TextChoices):
    PRIVATE = "private"
    RESTRICTED = "restricted"
    SHARED = "shared"


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def visible_to(self, actor: "Actor") -> "ProposalQuerySet":
        """Proposals that the actor may know of. `Proposal.readable_by` says whether it gets their content."""
        return self.filter(actor.audience(), project=actor.project)

    def waiting(self, at: "datetime | Slot") -> "ProposalQuerySet":
        return self.filter(Q(snoozed_until=None) | Q(snoozed_until__lte=at), status=Proposal.Status.PENDING)

    def daily(self) -> "ProposalQuerySet":
        return self.filter(apart=False)

    def open(self) -> "ProposalQuerySet":
        return self.filter(status__in=Proposal.OPEN)


class Proposal(models.Model):
    class Kind(models.TextChoices):
        MEMORY = "memory"
        TRAJECTORY = "trajectory"
        SKILL = "skill"
        RULE = "rule"

    class Status(models.TextChoices):
        PENDING = "pending"
        FILTERED = "filtered"
        APPROVED = "approved"
        REJECTED = "rejected"
        OUTDATED = "outdated"
        LAPSED = "lapsed"

    OPEN = (Status.PENDING, Status.FILTERED, Status.LAPSED)  # it can be decided as it stands

    id = id_field("prp")
    project = models.ForeignKey(Project, models.PROTECT, related_name="proposals")
    kind = models.CharField(max_length=16, choices=Kind)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)  # see `proposals.states`
    title = models.TextField()
    content = models.JSONField()  # exactly what approval makes live
    base_revision = models.PositiveIntegerField(null=True)
    digest = models.CharField(max_length=64)
    salt = models.CharField(max_length=32, default=new_salt)
    successor = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")  # its edit or rebase
    flags = models.JSONField(default=list)  # [{code, message, blocking?}]

    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")
    visibility = models.CharField(max_length=16, choices=Visibility, default=Visibility.SHARED)
    readers = ArrayField(models.CharField(max_length=32), default=list)

    band = models.PositiveSmallIntegerField()  # 0 comes first
    sessions = models.PositiveIntegerField(default=1)  # that met it; within a band, the most come first
    group = models.CharField(max_length=32)  # the first of a run of similar proposals, or its own id
    why = models.TextField(blank=True)  # why it stands where it does
    batch = models.CharField(max_length=32, blank=True)  # the import that brought it
    apart = models.BooleanField(default=False)  # reviewed with its batch, outside the daily queue
    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now)
    snoozed_until = models.DateTimeField(null=True)

    objects = ProposalQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["project", "status", "band", "-sessions", "group", "id"], name="queue_order"
            ),
            models.Index(  # holds all that the queue's counts read
                fields=["project", "status"],
                include=["visibility", "owner", "readers", "snoozed_until", "apart", "queued_at"],
                condition=~Q(status__in=["approved", "rejected"]),
                name="undecided_proposals",
            ),
            models.Index(fields=["batch"], condition=~Q(batch=""), name="proposals_by_batch"),
            models.Index(fields=["token"], condition=Q(status="pending", batch=""), name="pending_by_token"),
            models.Index(fields=["project"], condition=Q(status="pending", apart=True), name="pending_apart"),
        ]
        triggers = [
            pgtrigger.Protect(name="kept", operation=pgtrigger.Delete),
            pgtrigger.Protect(
                name="content_is_fixed",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "NEW.content <> '{}' AND (OLD.content <> NEW.content OR OLD.digest <> NEW.digest)"
                ),
            ),
        ]

    def readable_by(self, actor: "Actor") -> bool:
        """An agent reads only its own submissions; of others it learns id and status."""
        return not actor.is_agent or (self.token_id is not None and self.token_id == actor.token_id)

    @property
    def blocking_flags(self) -> list[dict[str, str]]:
        return [flag for flag in self.flags if flag.get("blocking")]

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN


ReasonCode = Literal["one_task", "wrong", "obvious", "temporary", "vague", "unsafe"]

REASONS: dict[ReasonCode, str] = {
    "one_task": "Only matters to one task",
    "wrong": "Wrong or unproven",
    "obvious": "Cheap to look up",
    "temporary": "Will not stay true",
    "vague": "Too vague to act on",
    "unsafe": "Unsafe or private",
}


class DecisionQuerySet(models.QuerySet["Decision"]):
    def standing(self) -> "DecisionQuerySet":
        return self.filter(undone_by=None).exclude(action=Decision.Action.UNDO)

    def undoable(self) -> "DecisionQuerySet":
        """Without those that gave way to another proposal, or that were half of keeping both."""
        replaced = Q(proposal__status=Proposal.Status.OUTDATED) | Q(proposal__content={})
        return self.standing().exclude(replaced | Q(effects__has_key="part_of"))


class Decision(models.Model):
    class Action(models.TextChoices):
        APPROVE = "approve"
        REVISE = "revise"
        REJECT = "reject"
        MERGE = "merge"
        SNOOZE = "snooze"
        RESTORE = "restore"
        UNDO = "undo"

    id = id_field("dec")
    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="decisions")
    action = models.CharField(max_length=16, choices=Action)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # null: the project's policy
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")
    digest = models.CharField(max_length=64)  # of what the reviewer saw
    previous_status = models.CharField(max_length=16, choices=Proposal.Status)
    edits = models.JSONField(default=dict)  # the fields of `Proposal.content` that the reviewer changed
    effects = models.JSONField(default=dict)  # ids of what else it touched, for undo
    reason_code = models.CharField(max_length=32, blank=True)
    reason = models.TextField(blank=True)
    override = models.TextField(blank=True)
    batch = models.CharField(max_length=32, blank=True, db_index=True)
    undoes = models.OneToOneField("self", models.PROTECT, null=True, related_name="undone_by")
    created_at = models.DateTimeField(default=timezone.now)

    objects = DecisionQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        triggers = append_only("edits", "reason", "override", "digest")

    @property
    def decider(self) -> str:
        return self.user.name if self.user else "the project's policy"

    @property
    def verb(self) -> str:
        return {"reject": "rejected", "undo": "undone"}.get(self.action, f"{self.action}d")
