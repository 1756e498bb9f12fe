from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from django.db import models
from django.db.models import Exists, OuterRef, Prefetch, Q, Subquery
from django.db.models.functions import Left
from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.models import Project, Token, User, append_only, id_field
from memgate.trajectories import steps as normalised

REQUEST_CHARACTERS = 400
PLAIN_FIELDS = tuple(field.name for field in fields(normalised.Step))


class TrajectoryQuerySet(models.QuerySet["Trajectory"]):
    def visible_to(self, actor: Actor) -> "TrajectoryQuerySet":
        """People read the project's trajectories; an agent reads those that its owner sent."""
        found = self.filter(project=actor.project)
        return found.filter(owner=actor.user) if actor.is_agent else found

    def whole(self) -> "TrajectoryQuerySet":
        """Those that neither erasure nor retention has taken text from."""
        return self.filter(erased_at=None, trimmed_at=None)

    def of_agents(self) -> "TrajectoryQuerySet":
        return self.exclude(format__in=normalised.REVIEW_FORMATS)

    def with_request(self) -> "TrajectoryQuerySet":
        return self.annotate(request=request_of())

    def named(self, lookup: str = "trajectory") -> Any:
        """For `prefetch_related`, so that other rows' runs have a `name`."""
        return Prefetch(lookup, self.with_request())

    def matching(self, query: str) -> "TrajectoryQuerySet":
        """Each word is in the title, the agent's name or something that a person asked."""
        everywhere = Q()
        for word in query.split():
            asked = Exists(_persons_turns().filter(text__icontains=word))
            everywhere &= Q(title__icontains=word) | Q(agent__icontains=word) | Q(asked)
        return self.filter(everywhere | Q(session=query) | Q(pk=query)) if everywhere else self


def request_of(run: str = "pk") -> Subquery:
    """The opening of the first thing that a person asked. `run` leads from a row to its trajectory."""
    asked = _persons_turns(run).exclude(text="").exclude(trajectory__format__in=normalised.REVIEW_FORMATS)
    first = asked.order_by("number")
    opening = first.annotate(opening=Left("text", REQUEST_CHARACTERS)).values("opening")[:1]
    return Subquery(opening, output_field=models.TextField())


def _persons_turns(run: str = "pk") -> "StepQuerySet":
    return Step.objects.filter(trajectory=OuterRef(run), kind=normalised.Kind.HUMAN, rewound=False)


class Trajectory(models.Model):
    id = id_field("trj")
    project = models.ForeignKey(Project, models.PROTECT, related_name="trajectories")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")
    key = models.TextField()
    format = models.CharField(max_length=32)
    session = models.TextField(blank=True)
    agent = models.TextField(blank=True)
    title = models.TextField(blank=True)
    cwd = models.TextField(blank=True)
    remote = models.TextField(blank=True)
    task = models.TextField(blank=True)
    outcome = models.CharField(max_length=16, default=normalised.Outcome.UNKNOWN.value)
    outcome_set_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    step_count = models.PositiveIntegerField(default=0)
    examined_steps = models.PositiveIntegerField(default=0)  # how many were searched for lessons
    tool_calls = models.PositiveIntegerField(default=0)
    tool_errors = models.PositiveIntegerField(default=0)
    human_messages = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    grown_at = models.DateTimeField(default=timezone.now)  # when an import last added steps
    trimmed_at = models.DateTimeField(null=True)  # when retention last blanked its uncited steps
    erased_at = models.DateTimeField(null=True)

    objects = TrajectoryQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_trajectory_per_run")]

    @property
    def is_review(self) -> bool:
        return self.format in normalised.REVIEW_FORMATS

    @property
    def name(self) -> str:
        """What pages call it. Needs `with_request`."""
        return vars(self)["request"] or self.title or "Untitled run"

    @property
    def subtitle(self) -> str:
        """The file's own name for the run, where that says more than the request. Needs `with_request`."""
        request = " ".join((vars(self)["request"] or "").split())
        return self.title if request and not request.startswith(self.title.removesuffix("…")) else ""

    def info(self) -> normalised.RunInfo:
        return normalised.RunInfo(
            key=self.key,
            format=self.format,
            session=self.session,
            agent=self.agent,
            title=self.title,
            cwd=self.cwd,
            remote=self.remote,
            task=self.task,
            outcome=normalised.Outcome(self.outcome),
        )


class StepQuerySet(models.QuerySet["Step"]):
    def blank(self) -> int:
        """Removes what was said and done. The steps keep their numbers, keys and kinds."""
        return self.update(text="", arguments={}, command="", paths=[])

    def plain(self) -> Iterator[normalised.Step]:
        return map(_plain, self.values(*PLAIN_FIELDS))


def _plain(columns: dict[str, Any]) -> normalised.Step:
    columns["kind"] = normalised.Kind(columns["kind"])
    columns["effect"] = normalised.Effect(columns["effect"]) if columns["effect"] else None
    columns["status"] = normalised.Status(columns["status"]) if columns["status"] else None
    columns["paths"] = tuple(columns["paths"])
    return normalised.Step(**columns)


class Step(models.Model):
    trajectory = models.ForeignKey(Trajectory, models.PROTECT, related_name="steps")
    number = models.PositiveIntegerField()  # from 1, and never changed: the id that evidence and links use
    key = models.TextField()
    kind = models.CharField(max_length=16)
    text = models.TextField(blank=True)
    line = models.PositiveIntegerField(null=True)
    at = models.DateTimeField(null=True)
    subagent = models.TextField(blank=True)
    tool = models.TextField(blank=True)
    effect = models.CharField(max_length=16, blank=True)
    arguments = models.JSONField(default=dict)
    command = models.TextField(blank=True)
    paths = models.JSONField(default=list)
    answers = models.TextField(blank=True)
    status = models.CharField(max_length=16, blank=True)
    exit_code = models.BigIntegerField(null=True)
    rewound = models.BooleanField(default=False, db_default=False)

    objects = StepQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["trajectory", "number"], name="one_step_per_number"),
            models.UniqueConstraint(fields=["trajectory", "key"], name="one_step_per_key"),
        ]
        indexes = [models.Index(fields=["key"], name="steps_by_key")]
        # A later import may take a step's standing away, and never gives it more.
        triggers = append_only(
            "text", "arguments", "command", "paths", "tool", "subagent", rewound=True, kind="context"
        )

    def plain(self) -> normalised.Step:
        return _plain({name: getattr(self, name) for name in PLAIN_FIELDS})


class Revocation(models.Model):
    """Of a run that a reviewer no longer trusts. Approving what is built on it needs a reason."""

    trajectory = models.OneToOneField(Trajectory, models.PROTECT, primary_key=True, related_name="revocation")
    reason = models.TextField()
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        triggers = append_only("reason")
