"""What a draft would hit in the repository today. Checkouts run the drafts, and send places but no source."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from memgate import limits
from memgate.checks.portable.globs import path_matches
from memgate.checks.portable.matcher import flatten
from memgate.core.access import Actor
from memgate.core.audit import digest_of
from memgate.core.models import Proposal
from memgate.repeats.meetings import lessons
from memgate.rules.models import RuleDraft, WriterDraft
from memgate.rules.suggest.vocabulary import TEST_FILES

FRESH = timedelta(days=1)
_FILES_TO_EXCEPT = 10
_FROM_APPROVED_TEXT = (RuleDraft.Cause.REPEATED, RuleDraft.Cause.CLIMB, RuleDraft.Cause.FALSE_HIT)


class Place(BaseModel):
    path: str = Field(max_length=4_000)
    line: int | None = Field(None, ge=0, lt=2**31)


class HashedPlace(Place):
    fingerprint: str = Field("", pattern=r"^(?:[0-9a-f]{16})?$", description="As in `baseline.json`.")


class FoundIn(BaseModel):
    count: int = Field(ge=0, lt=2**31)
    examples: list[HashedPlace] = Field([], max_length=limits.BATCH_ITEMS)
    files: int | None = Field(None, ge=0, description="How many it read. Null if it reads no source.")
    spared: int = Field(0, ge=0, description="Further places, which its `files` and `except` leave out.")
    unknown: list[str] = Field(
        [], max_length=limits.BATCH_ITEMS, description="Its globs and modules that name nothing there."
    )


class Found(FoundIn):
    reported_at: datetime

    @property
    def mark(self) -> str:
        """Names these very places in a decision."""
        return digest_of(self.baseline)[:16]

    @property
    def baseline(self) -> list[dict[str, str]]:
        """Empty unless every place is known."""
        known = [{"path": each.path, "fingerprint": each.fingerprint} for each in self.examples]
        return known if len(known) == self.count and all(each.fingerprint for each in self.examples) else []

    @property
    def exception(self) -> list[str]:
        """A few globs that leave out every place: its file, or all tests where it hits several."""
        paths = sorted({each.path for each in self.examples}) if len(self.examples) == self.count else []
        globs: list[str] = []
        for glob in TEST_FILES:
            if sum(path_matches([glob], path) for path in paths) > 1:
                globs.append(glob)
                paths = [path for path in paths if not path_matches([glob], path)]
        return [*globs, *(f"/{path}" for path in paths)] if len(paths) <= _FILES_TO_EXCEPT else []


@dataclass(frozen=True)
class Runnable:
    id: str  # it changes when the check does
    name: str
    check: dict[str, Any]
    due: bool
    holder: RuleDraft | WriterDraft


def parsed(stored: dict[str, Any] | None) -> Found | None:
    return Found.model_validate(stored) if stored else None


def of_draft(draft: RuleDraft) -> Found | None:
    """The latest for its check, whichever proposal or revision of the rule that was run as."""
    rule, proposal = draft.rule, draft.proposal
    alike = rule.drafts.filter(proposal__content__check=proposal.content["check"]).exclude(findings=None)
    numbers = rule.revisions.filter(content__check=proposal.content["check"]).values("number")
    rows = rule.findings.filter(Q(revision__in=numbers) | Q(revision=0, reported_at__gte=proposal.created_at))
    found = [*alike.values_list("findings", flat=True), *rows.values("count", "examples", "reported_at")]
    return max(map(Found.model_validate, found), key=lambda each: each.reported_at, default=None)


def concerns_files(check: dict[str, Any]) -> bool:
    return any(leaf["kind"] not in ("command", "reminder") for leaf in flatten(check))


def id_of(draft: WriterDraft) -> str:
    return digest_of([draft.pk, draft.content["check"]])[:24]


def runnable(actor: Actor) -> list[Runnable]:
    """An agent gets what it proposed, and what was drafted from approved text and its owner's transcripts."""
    proposed = RuleDraft.objects.filter(
        proposal__in=Proposal.objects.visible_to(actor).filter(status=Proposal.Status.PENDING)
    )
    written = WriterDraft.objects.undecided().filter(memory__in=lessons(actor)).exclude(content={})
    if actor.is_agent:
        own = Q(proposal__token=actor.token) | Q(proposal__writer_draft__owner=actor.user)
        proposed = proposed.filter(own | Q(cause__in=_FROM_APPROVED_TEXT))
        written = written.filter(owner=actor.user)
    in_hand = [draft.proposal_id for draft in written if _is_proposed(draft)]
    return _listed(written, proposed.exclude(pk__in=in_hand).select_related("proposal"))


def _is_proposed(draft: WriterDraft) -> bool:
    return draft.proposal is not None and draft.proposal.content.get("check") == draft.content["check"]


def _listed(written: QuerySet[WriterDraft], proposed: QuerySet[RuleDraft]) -> list[Runnable]:
    drafts: Sequence[tuple[str, dict[str, Any], RuleDraft | WriterDraft]] = [
        *((id_of(draft), draft.content, draft) for draft in written.order_by("pk")),
        *((draft.pk, draft.proposal.content, draft) for draft in proposed.order_by("pk")),
    ]
    return [
        Runnable(id, content["name"], content["check"], _is_due(parsed(draft.findings)), draft)
        for id, content, draft in drafts
        if concerns_files(content["check"])
    ]


def _is_due(found: Found | None) -> bool:
    return not found or found.reported_at < timezone.now() - FRESH
