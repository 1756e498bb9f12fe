"""What a feature supplies for its proposals. It registers its `Kind` when its app is ready."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from django.db.models import Model
from pydantic import BaseModel

from memgate.core.access import Actor
from memgate.core.audit_chain import digest_of
from memgate.core.models import Decision, Job, Proposal
from memgate.core.models.proposals import ProposalQuerySet

Subject = TypeVar("Subject", bound=Model)  # what a proposal would change: a memory, a skill or a rule
Content = TypeVar("Content", bound=BaseModel)  # what approval makes live
Choices = TypeVar("Choices", bound=BaseModel)  # what a reviewer may change or ask for while approving
Effects = TypeVar("Effects", bound=BaseModel)  # stored with the decision, for undoing it


class Revision(Protocol):
    number: int
    content: Any
    decision_id: Any


@dataclass(frozen=True)
class Caution:
    """Something true now, for which approving needs a reason. A flag is what was true when proposing."""

    code: str
    message: str

    @property
    def key(self) -> str:
        """By which a page names it, as one that the reviewer was shown."""
        return digest_of(self.message)[:16]


@dataclass(frozen=True)
class Approval(Generic[Subject, Content, Choices]):
    actor: Actor
    proposal: Proposal
    subject: Subject
    content: Content  # with the reviewer's edits
    choices: Choices


class Kind(ABC, Generic[Subject, Content, Choices, Effects]):
    """Only `cycle` calls what changes things here, holding the project's lock."""

    name: Proposal.Kind
    noun: str
    lookup: str  # from a proposal to its subject
    content: type[Content]
    choices: type[Choices]
    effects: type[Effects]

    @abstractmethod
    def subject_of(self, proposal: Proposal) -> Subject: ...

    def proposals_of(self, *subjects: Subject) -> ProposalQuerySet:
        return Proposal.objects.filter(**{f"{self.lookup}__in": subjects})

    def latest(self, subject: Subject) -> Revision | None:
        """The one of `subject.revisions` that a proposal must be based on, served or not."""
        return None

    def is_served(self, subject: Subject) -> bool:
        return True

    def details(self, actor: Actor, proposal: Proposal) -> dict[str, Any]:
        """What `GET /proposals/{id}` adds: `evidence`, `related`, `verdict`, `subject` and `checks`."""
        return {}

    # Approving

    def needs_preparing(self, proposal: Proposal, choices: Choices) -> bool:
        """Decisions that need none share their turns under the lock, in a batch."""
        return True

    def prepare(self, actor: Actor, proposal: Proposal, choices: Choices) -> None:
        """Runs before the lock, to embed what approving or rebasing will need. It changes nothing."""

    def edited(self, actor: Actor, proposal: Proposal, proposed: Content, choices: Choices) -> Content:
        """Raises if the edits are not valid."""
        return proposed

    def check(self, approval: Approval[Subject, Content, Choices], *, overridden: bool) -> None:
        """Raises if this reviewer may not approve this."""

    def cautions(self, approval: Approval[Subject, Content, Choices]) -> list[Caution]:
        """Above all, that it would serve again what was revoked."""
        return []

    def bulk_refusal(self, actor: Actor, proposal: Proposal) -> str | None:
        """Why this may not be approved in bulk. Flagged proposals never are."""
        return f"A {self.noun} is approved on its own."

    def approvals_needed(self, proposal: Proposal) -> int:
        return 1

    def displaced(self, approval: Approval[Subject, Content, Choices]) -> Sequence[Subject]:
        """The other subjects that this approval takes out of service."""
        return ()

    @abstractmethod
    def effects_of(self, approval: Approval[Subject, Content, Choices]) -> Effects: ...

    @abstractmethod
    def publish(self, approval: Approval[Subject, Content, Choices], decision: Decision) -> Job | None: ...

    @abstractmethod
    def unpublish(self, actor: Actor, proposal: Proposal, effects: Effects) -> None:
        """Puts the subject back as it was. Raises first if the actor may not."""

    # Proposing again

    def obstacle(self, proposal: Proposal) -> str:
        """Why it could not be approved on any base, and what to do instead."""
        return ""

    def check_rebase(self, actor: Actor, proposal: Proposal) -> None:
        """Raises `Conflict` if it cannot be carried over to the latest revision, and says what to do."""

    @abstractmethod
    def propose_again(self, actor: Actor, earlier: Proposal, changes: Mapping[str, Any]) -> Proposal:
        """Proposes these fields on the subject's latest revision."""

    # Derivation

    def built_on(self, source: Model) -> list[str]:
        """Names what is served of this kind and derives from `source`, such as "the rule no-npm"."""
        return []

    def withhold(self, actor: Actor, source: Model, reason: str) -> None:
        """Stops serving whatever derives from the withdrawn `source`, and sends it back to review."""


AnyKind = Kind[Any, Any, Any, Any]
KINDS: dict[str, AnyKind] = {}


def register(kind: AnyKind) -> None:
    KINDS[kind.name] = kind


def kind_of(proposal: Proposal) -> AnyKind:
    return KINDS[proposal.kind]
