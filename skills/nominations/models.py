from django.db import models

from memgate.core.models import Job, Proposal
from memgate.core.models.base import append_only
from memgate.trajectories.models import Trajectory


class Nomination(models.Model):
    proposal = models.OneToOneField(Proposal, models.PROTECT, primary_key=True, related_name="nomination")
    job = models.ForeignKey(
        Job, models.SET_NULL, null=True, related_name="+"
    )  # started by the standing approval
    draft = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="+")

    @property
    def name(self) -> str | None:
        name: str | None = self.proposal.content.get("name")
        return name


class Member(models.Model):
    """A trajectory as it was when nominated. Later steps and a later outcome do not count."""

    nomination = models.ForeignKey(Nomination, models.PROTECT, related_name="members")
    trajectory = models.ForeignKey(Trajectory, models.PROTECT, related_name="nominated")
    last_step = models.PositiveIntegerField()
    outcome = models.CharField(max_length=16)

    class Meta:
        ordering = ["trajectory_id"]
        constraints = [models.UniqueConstraint(fields=["nomination", "trajectory"], name="nominated_once")]
        triggers = append_only()


class Scouted(models.Model):
    """What the periodic job knows of a trajectory. It holds no content, and is made again if deleted."""

    trajectory = models.OneToOneField(Trajectory, models.CASCADE, primary_key=True, related_name="scouted")
    step_count = models.PositiveIntegerField()
    outcome = models.CharField(max_length=16)
    marks = models.JSONField()
    is_new = models.BooleanField(default=True)
