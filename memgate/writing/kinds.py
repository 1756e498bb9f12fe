"""What a feature supplies to have the writer work for it. It registers its `Kind` when its app is ready."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from memgate.core.access import Actor
from memgate.writing.models import Assignment, AssignmentQuerySet


class Part(BaseModel):
    """Of an answer. Leave no field optional: some models take only schemas in which all are required."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


Answer = TypeVar("Answer", bound=Part)


class Budget(Enum):
    STRICT = auto()  # nobody is watching, so spend only what the history has earned
    ASKED = auto()  # somebody asked, so the newest material gets an assignment in any case
    NONE = auto()


@dataclass
class Outcome:
    kept: int = 0
    dropped: list[str] = field(default_factory=list)  # a reason for each part


class Kind(ABC, Generic[Answer]):
    name: str
    answer: type[Answer]

    @abstractmethod
    def plan(self, actor: Actor, budget: Budget) -> int:
        """Brings the waiting assignments that the actor may take up to date, under the planning lock.

        Gives the number of further assignments that the budget held back.
        """

    @abstractmethod
    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        """All but the schema, or "" if nothing is left to ask. It may note in `material` what it showed."""

    @abstractmethod
    def take(self, actor: Actor, assignment: Assignment, answer: Answer) -> Outcome:
        """Checks the answer and proposes what holds. A repeat after a crash must be harmless."""

    def made(self, actor: Actor) -> AssignmentQuerySet:
        return Assignment.objects.filter(project=actor.project, kind=self.name)

    def offer(self, actor: Actor, key: str, wanted: Sequence[Assignment]) -> None:
        """Saves `wanted` in place of the provisional ones, unless the actor's list the same ids under `key`.

        They pass to whichever agent asked last. One that has nothing to do leaves those of the others.
        """
        provisional = self.made(actor).provisional()
        visible = provisional.visible_to(actor)
        if {pk for each in wanted for pk in each.material[key]} != visible.listed(key):
            (provisional if wanted else visible).delete()
            for each in wanted:
                each.project, each.kind = actor.project, self.name
                each.owner_id = actor.user_id if actor.is_agent else each.owner_id
            Assignment.objects.bulk_create(wanted)


KINDS: dict[str, Kind[Any]] = {}


def register(kind: Kind[Any]) -> None:
    KINDS[kind.name] = kind
