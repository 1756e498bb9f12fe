"""What the dashboard counts. Every figure covers only what the viewer may see."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Exists, Min, OuterRef, Q
from django.utils import timezone

from memgate.checks.portable.plurals import counted
from memgate.core.access import Actor
from memgate.core.models import Decision, Proposal
from memgate.core.proposals import backlog
from memgate.memory.models import UNUSED_AFTER, Candidate, Memory, MemoryQuerySet, Serving
from memgate.rules.models import Rule
from review.dashboard.charts import Bar, Chart, Column, bar_chart, columns, share
from review.dashboard.repeats import Stretch, stretches

DAYS = 30
QUEUE_AGES = (
    ("Under a day", 0, "good"),
    ("1 to 3 days", 1, ""),
    ("3 to 7 days", 3, "warn"),
    ("Older", 7, "bad"),
)


@dataclass(frozen=True)
class Recalls:
    headline: str
    asked: int
    days: list[Column]


class Figures:
    def __init__(self, actor: Actor) -> None:
        self.actor, self.project, self.now = actor, actor.project, timezone.now()
        self.since = self.now - timedelta(days=DAYS)
        self.memories: MemoryQuerySet = Memory.objects.visible_to(actor).filter(project=self.project)
        self.proposals = Proposal.objects.visible_to(actor)
        self.servings = Serving.objects.filter(
            token__project=self.project, memory__in=Memory.objects.visible_to(actor)
        )

    def repeats(self) -> list[Stretch]:
        return stretches(self.actor)

    def funnel(self) -> Chart:
        while_filtered = Decision.objects.filter(
            proposal=OuterRef("pk"),
            previous_status="filtered",
            action__in=["reject", "merge"],
            undone_by=None,
        )
        confirmed_junk = Q(Exists(while_filtered), proposal__status="rejected")
        candidates = Candidate.objects.filter(memory=OuterRef("pk"))
        queued = candidates.exclude(proposal__status="filtered").exclude(confirmed_junk)
        observations = self.project.observations.filter(self.actor.audience()).count()
        approved = self.memories.filter(revision__isnull=False)
        bars = [
            Bar("Observations", observations, "quiet"),
            Bar("Candidates", self.memories.count(), "quiet"),
            Bar("Past the gate", self.memories.filter(Exists(queued)).count()),
            Bar("Approved", approved.count()),
            Bar("Recalled", approved.filter(Exists(self.servings.filter(memory=OuterRef("pk")))).count()),
            Bar("Rules", Rule.objects.visible_to(self.actor).active().count(), "good"),
        ]
        return bar_chart("From observations to rules", str(observations), "observations so far", bars)

    def queue_age(self) -> Chart:
        waiting = self.proposals.waiting(self.now).daily()
        older = [
            waiting.filter(queued_at__lte=self.now - timedelta(days)).count() for _, days, _ in QUEUE_AGES
        ]
        bars = [
            Bar(label, count - beyond, tone)
            for (label, _, tone), count, beyond in zip(QUEUE_AGES, older, [*older[1:], 0], strict=True)
        ]
        days = backlog(self.actor).oldest_days
        return bar_chart("Queue age", counted(days, "day"), "the longest wait", bars)

    def edits(self) -> Chart:
        approvals = Decision.objects.filter(
            proposal__in=self.proposals, action="approve", undone_by=None, created_at__gte=self.since
        ).exclude(user=None)
        total, edited = approvals.count(), approvals.exclude(edits={}).count()
        bars = [Bar("As proposed", total - edited), Bar("Edited first", edited, "warn")]
        return bar_chart("Approvals that needed edits", share(edited, total), f"in {DAYS} days", bars)

    def recalls(self) -> Recalls:
        dates = [self.now.date() - timedelta(days) for days in reversed(range(DAYS))]
        rows = self.project.recall_days.filter(day__gte=dates[0])
        asked, found = (Counter({row.day: getattr(row, name) for row in rows}) for name in ("asked", "found"))
        days = columns((f"{day.day} {day:%b}", asked[day], found[day]) for day in dates)
        return Recalls(share(found.total(), asked.total()), asked.total(), days)

    def ratings(self) -> Chart:
        given = self.project.feedback.filter(self.actor.audience("memory__"), created_at__gte=self.since)
        counts = Counter(dict(given.values_list("rating").annotate(Count("pk"))))
        bars = [
            Bar("Helpful", counts["helpful"], "good"),
            Bar("Irrelevant", counts["irrelevant"], "warn"),
            Bar("Wrong", counts["wrong"], "bad"),
        ]
        headline = share(counts["irrelevant"] + counts["wrong"], counts.total())
        return bar_chart("Reported irrelevant or wrong", headline, f"of ratings in {DAYS} days", bars)

    def reuse(self) -> Chart:
        live = self.memories.live(self.now)
        servings = self.servings.filter(memory__in=live)
        per_memory = servings.values("memory").annotate(agents=Count("token", distinct=True))
        counts = Counter(min(row["agents"], 3) for row in per_memory)
        total = live.count()
        bars = [
            Bar("No agent yet", total - counts.total(), "quiet"),
            Bar("One agent", counts[1]),
            Bar("Two", counts[2], "good"),
            Bar("Three or more", counts[3], "good"),
        ]
        headline = share(counts[2] + counts[3], total)
        return bar_chart("Reuse across agents", headline, "of memories reached two or more", bars)

    def staleness(self) -> Chart:
        checks = self.project.citation_checks.filter(subject=OuterRef("pk"))
        gone = checks.filter(state="stale", stale_revision=OuterRef("revision__number"))
        ended = Q(status="expired") | Q(status="active", expires_at__lte=self.now)
        live = self.memories.live(self.now)
        sound = live.exclude(Exists(gone))
        stale = live.filter(Exists(gone)).count() + self.memories.filter(status="stale").count()
        used = sound.filter(used_at__gte=self.now - UNUSED_AFTER).count()
        bars = [
            Bar("Current", used, "good"),
            Bar("Long unused", sound.count() - used, "warn"),
            Bar("Stale", stale, "bad"),
            Bar("Expired", self.memories.filter(ended).count(), "quiet"),
        ]
        headline = share(stale, sum(bar.value for bar in bars))
        return bar_chart("Staleness", headline, "cite code that is gone", bars)

    def relapses(self) -> Chart:
        relapses = self.project.observations.filter(
            self.actor.audience(), memory__in=self.memories, relapse=True
        ).annotate(ruled_at=Min("memory__rules__revisions__decision__created_at"))
        sessions = set(relapses.values_list("memory", "session", "ruled_at", "created_at"))
        stages = {(m, s, None if ruled is None else at >= ruled) for m, s, ruled, at in sessions}
        counts = Counter(after for _, _, after in stages)
        bars = [
            Bar("Before the rule", counts[False], "warn"),
            Bar("After the rule", counts[True], "bad"),
            Bar("No rule yet", counts[None], "quiet"),
        ]
        headline = f"{counts[False]} → {counts[True]}"
        return bar_chart("Relapses before and after a rule", headline, "sessions that slipped", bars)
