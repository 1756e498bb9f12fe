from datetime import datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex, OpClass
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Cast
from django.utils import timezone
from pgvector.django import HalfVectorField, HnswIndex

from memgate.core.access import Actor
from memgate.core.models import Decision, Project, Proposal, Token, User, Visibility, append_only, id_field
from memgate.core.prepared import Slot, among
from memgate.memory.schemas import MemoryContent
from memgate.trajectories.models import Step

INDEXED_DIMENSIONS = 384
UNUSED_AFTER = timedelta(days=90)


class MemoryQuerySet(models.QuerySet["Memory"]):
    def visible_to(self, actor: Actor) -> "MemoryQuerySet":
        """The project's memories in any status, and what other projects approved for a wider scope."""
        siblings = Project.objects.filter(team=actor.project.team_id)  # a join would be made for every row
        wider = Q(scope="global") | Q(scope="team", project__in=siblings)
        return self.filter(
            actor.audience(), Q(project=actor.project) | (wider & Q(status=Memory.Status.ACTIVE))
        )

    def live(self, at: datetime | Slot) -> "MemoryQuerySet":
        return self.filter(Q(expires_at=None) | Q(expires_at__gt=at), status=Memory.Status.ACTIVE)

    def recallable(self, actor: Actor, at: datetime | Slot) -> "MemoryQuerySet":
        return self.visible_to(actor).live(at)


class Memory(models.Model):
    """Has its id from the first observation. Its columns mirror the live revision, or else the candidate."""

    class Status(models.TextChoices):
        CANDIDATE = "candidate"
        ACTIVE = "active"
        STALE = "stale"
        SUPERSEDED = "superseded"
        EXPIRED = "expired"
        ENFORCED = "enforced"
        REVOKED = "revoked"
        ERASED = "erased"

    id = id_field("mem")
    project = models.ForeignKey(Project, models.PROTECT, related_name="memories")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    status = models.CharField(max_length=16, choices=Status, default=Status.CANDIDATE)
    status_reason = models.TextField(blank=True)
    revision = models.ForeignKey("MemoryRevision", models.PROTECT, null=True, related_name="+")
    superseded_by = models.ForeignKey("self", models.PROTECT, null=True, related_name="supersedes")

    text = models.TextField()
    kind = models.CharField(max_length=16)
    scope = models.CharField(max_length=16)
    paths = ArrayField(models.TextField(), default=list)
    tags = ArrayField(models.TextField(), default=list)
    visibility = models.CharField(max_length=16, choices=Visibility)
    readers = ArrayField(models.CharField(max_length=32), default=list)
    tier = models.CharField(max_length=16)
    sensitive = models.BooleanField()
    lifetime = models.CharField(max_length=40)
    loaded_from = models.TextField(blank=True)
    also_loaded_from = ArrayField(models.TextField(), default=list, db_default=[])  # files with the same line
    cues = models.JSONField(default=dict)

    expires_at = models.DateTimeField(null=True)
    occurrences = models.PositiveIntegerField(default=0)
    reported_tags = ArrayField(models.CharField(max_length=16), default=list)  # see `tags`
    relapses = models.PositiveIntegerField(default=0)
    verified = models.BooleanField(default=False)
    used_at = models.DateTimeField(default=timezone.now)  # last approved, served or confirmed
    created_at = models.DateTimeField(default=timezone.now)

    objects = MemoryQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["project", "status"], name="memories_by_status"),
            models.Index(fields=["project"], condition=Q(tier="core"), name="core_memories"),
            models.Index(fields=["project"], condition=Q(scope="path"), name="path_memories"),
            models.Index(fields=["project"], condition=~Q(loaded_from=""), name="loaded_memories"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=~Q(status__in=["active", "enforced"]) | Q(revision__isnull=False),
                name="only_approved_memories_are_live",
            )
        ]

    def content(self) -> MemoryContent:
        return MemoryContent.model_validate(self, from_attributes=True)

    def mirror(self, content: MemoryContent) -> None:
        if content.tags != self.tags:
            self.reported_tags = []
        for name, value in content:
            setattr(self, name, value)

    @property
    def current_status(self) -> str:
        """A lifetime ends on time, whether or not the sweep has run."""
        ended = self.expires_at and self.expires_at <= timezone.now()
        return self.Status.EXPIRED if ended and self.is_approved else self.status

    @property
    def is_approved(self) -> bool:
        return self.status in (self.Status.ACTIVE, self.Status.ENFORCED)

    @property
    def served_evidence(self) -> list[int]:
        """The ids of what its reviewer was shown, for as long as it is served."""
        is_served = self.current_status in (self.Status.ACTIVE, self.Status.ENFORCED)
        return self.revision.evidence_ids if is_served and self.revision else []

    def is_unused(self, at: datetime) -> bool:
        return at - self.used_at > UNUSED_AFTER

    def latest_candidate(self) -> "Candidate":
        # Asked for the latest, PostgreSQL would walk back through every memory's candidates.
        return max(self.candidates.select_related("proposal"), key=lambda candidate: candidate.proposal_id)


class MemoryRevision(models.Model):
    memory = models.ForeignKey(Memory, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    content = models.JSONField()
    decision = models.OneToOneField(Decision, models.PROTECT, related_name="memory_revision")
    evidence_ids = ArrayField(models.BigIntegerField(), default=list)  # what the reviewer was shown

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["memory", "number"], name="one_memory_revision")]
        triggers = append_only("content")


class Candidate(models.Model):
    """A memory proposal, with what the gate made of it."""

    proposal = models.OneToOneField(Proposal, models.PROTECT, primary_key=True, related_name="candidate")
    memory = models.ForeignKey(Memory, models.PROTECT, related_name="candidates")
    verdict = models.JSONField()
    needs_wording = models.BooleanField(default=False)
    wording = models.TextField(blank=True)  # how an import arrived at the sentence


class NeighbourQuerySet(models.QuerySet["Neighbour"]):
    def between(self, first: Memory, second: Memory) -> "NeighbourQuerySet":
        return self.filter(Q(memory=first, other=second) | Q(memory=second, other=first))


class Neighbour(models.Model):
    """Found when `memory` arrived, and shown from both sides."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    other = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    relation = models.CharField(max_length=16)
    why = models.TextField()
    closeness = models.FloatField(default=0)
    judged = models.BooleanField(default=False)  # by the writer or a reviewer, and not from the words alone

    objects = NeighbourQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["memory", "other"], name="one_relation")]


class Lexemes(models.Func):
    """Terms in the form that PostgreSQL can search for any mix of `and` and `or`."""

    function = "array_to_tsvector"
    output_field = SearchVectorField()


def _vector_index(name: str, *, approved: bool, ef_construction: int) -> HnswIndex:
    dimensions = models.Func("vector", function="vector_dims", output_field=models.IntegerField())
    # Vectors have unit length, so their inner product is their cosine.
    return HnswIndex(
        OpClass(Cast("vector", HalfVectorField(dimensions=INDEXED_DIMENSIONS)), name="halfvec_ip_ops"),
        condition=Q(models.lookups.Exact(dimensions, INDEXED_DIMENSIONS), approved=approved),
        ef_construction=ef_construction,
        name=name,
    )


class Wording(models.Model):
    """The search index. It has every text that a memory has had, so that old wording still matches."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="wordings")
    text = models.TextField()
    fingerprint = models.CharField(max_length=64, db_index=True)
    terms = ArrayField(models.TextField())
    vector = HalfVectorField(null=True)  # at full precision, most rows would be too long to store in line
    embedder = models.TextField(blank=True)
    approved = models.BooleanField(default=False)  # at some time; its memory says whether it is served now

    class Meta:
        indexes = [
            models.Index(fields=["embedder"], name="wordings_by_embedder"),
            # With `fastupdate`, every search would read all recent insertions until the next vacuum.
            GinIndex(Lexemes("terms"), fastupdate=False, name="wordings_by_term"),
            # Recall searches only the first, so junk cannot crowd it, and it can afford a better graph.
            _vector_index("approved_by_vector", approved=True, ef_construction=200),
            _vector_index("unapproved_by_vector", approved=False, ef_construction=48),
        ]


class Observation(models.Model):
    id = id_field("obs")
    project = models.ForeignKey(Project, models.PROTECT, related_name="observations")
    memory = models.ForeignKey(Memory, models.PROTECT, related_name="observations")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")
    visibility = models.CharField(max_length=16, choices=Visibility)
    readers = ArrayField(models.CharField(max_length=32), default=list)
    text = models.TextField()
    session = models.TextField()  # see `session_key`
    confidence = models.FloatField(null=True)
    outcome = models.CharField(max_length=8)  # new, merged or echo
    relapse = models.BooleanField(default=False)
    by_writer = models.BooleanField(default=False)  # a model chose its words and its evidence
    grouped_from = models.ForeignKey(Memory, models.PROTECT, null=True, related_name="+")  # see `grouping`
    created_at = models.DateTimeField(default=timezone.now)


class EvidenceQuerySet(models.QuerySet["Evidence"]):
    def of(self, memory: Memory | Slot) -> "EvidenceQuerySet":
        return self.filter(observation__memory=memory).select_related("step", "observation").order_by("pk")

    def visible_to(self, actor: Actor, memory: Memory) -> "EvidenceQuerySet":
        """An agent reads the evidence shown at approval, and its own."""
        return self.of(memory)._shown_or_own(actor, Q(pk__in=memory.served_evidence))

    def visible_by_slots(self, actor: Actor) -> "EvidenceQuerySet":
        """The same for a prepared query, which is given a `memory`'s id, and what it has `served`."""
        return self.of(Slot("memory"))._shown_or_own(actor, Q(among("pk", "served")))

    def _shown_or_own(self, actor: Actor, shown: Q) -> "EvidenceQuerySet":
        own = Q(observation__token=actor.token) if actor.is_agent else Q(observation__project=actor.project)
        return self.filter(shown | own, actor.audience("observation__"))


class Evidence(models.Model):
    observation = models.ForeignKey(Observation, models.PROTECT, related_name="evidence")
    kind = models.CharField(max_length=16)
    summary = models.TextField(blank=True)
    quote = models.TextField(blank=True)
    repository = models.TextField(blank=True)
    commit = models.TextField(blank=True)
    path = models.TextField(blank=True)
    line = models.PositiveIntegerField(null=True)
    step = models.ForeignKey(Step, models.PROTECT, null=True, related_name="citations")
    origin = models.CharField(max_length=8)  # whose words: person, agent, tool or web
    checked = models.BooleanField(default=False)

    objects = EvidenceQuerySet.as_manager()


class Serving(models.Model):
    """A memory handed to an agent session. What that session then repeats is an echo."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="servings")
    revision = models.PositiveIntegerField()
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")
    session = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["memory", "session", "revision"], name="served_once")]


class RecallDay(models.Model):
    """Counts only: tasks are never stored."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="recall_days")
    day = models.DateField()
    asked = models.PositiveIntegerField(default=0)
    found = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day"], name="one_recall_day")]


class Calibration(models.Model):
    """A project's `habits.Habits`. Numbers only: no prompt and no word of one."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    embedder = models.TextField(blank=True)
    centre = models.JSONField(null=True)
    shares = models.JSONField()
    bar = models.FloatField()
    prompts = models.PositiveIntegerField()
    # How large the history and the store were.
    turns = models.PositiveIntegerField()
    memories = models.PositiveIntegerField()
    made_at = models.DateTimeField()


class Feedback(models.Model):
    class Rating(models.TextChoices):
        HELPFUL = "helpful"
        IRRELEVANT = "irrelevant"
        WRONG = "wrong"

    project = models.ForeignKey(Project, models.PROTECT, related_name="feedback")  # the reporter's
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="feedback")
    revision = models.PositiveIntegerField()
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")
    session = models.TextField()
    rating = models.CharField(max_length=16, choices=Rating)
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)


class Checkout(models.Model):
    """What one working copy last found stale. It is withheld there, and nowhere else."""

    token = models.ForeignKey(Token, models.CASCADE, related_name="+")
    key = models.CharField(max_length=200)
    stale_revisions = ArrayField(models.BigIntegerField(), default=list)
    reported_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "key"], name="one_checkout_per_key")]


class CitationCheck(models.Model):
    """What checkouts have reported of one citation of a memory or skill."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="citation_checks")
    subject = models.CharField(max_length=32, db_index=True)
    key = models.CharField(max_length=64)
    state = models.CharField(max_length=16, default="unchecked")  # on the default branch
    seen_in = models.CharField(max_length=64, blank=True)  # a commit at which it was found
    stale_revision = models.PositiveIntegerField(null=True)  # the revision that it sent back to review
    checked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_citation_check")]


class GateFit(models.Model):
    """A fit of the gate to a project's own decisions. The newest adopted one is in force."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="gate_fits")
    fit = models.JSONField(null=True)  # null when it was not adopted
    report = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)


def session_key(actor: Actor, session: str | None) -> str:
    """With no session id, all of a token's calls are one session."""
    return f"session:{session}" if session else f"caller:{actor.token_id or actor.user_id}"
