"""What the two kinds of assignment share: whose turn it is, and how a writer's change is proposed."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.trajectories.models import Step
from memgate.writing import prompts
from memgate.writing.kinds import Answer, Budget, Kind
from memgate.writing.models import Assignment
from skills.models import Revision
from skills.upkeep import surveying
from skills.upkeep.models import Episode, EpisodeQuerySet

QUIET = timedelta(hours=1)


class AboutSkills(Kind[Answer]):
    changes: tuple[str, ...]  # these parts of a skill
    promise: float

    @abstractmethod
    def packs(
        self, actor: Actor, revisions: Sequence[Revision], budget: Budget
    ) -> list[tuple[list[str], int]]:
        """The revisions of each assignment that is due, and about the bytes of its prompt."""

    def plan(self, actor: Actor, budget: Budget) -> int:
        surveying.catch_up(actor.project)
        in_hand = self.made(actor).tried().unanswered().listed("revisions")
        due = [each for each in self.at_rest(actor) if each.pk not in in_hand]
        wanted = [
            Assignment(
                promise=self.promise,
                tokens=prompts.tokens(min(size, prompts.PROMPT_BYTES)),
                material={"revisions": pack},
            )
            for pack, size in self.packs(actor, due, budget)
        ]
        self.offer(actor, "revisions", wanted)
        return 0

    def at_rest(self, actor: Actor, assignment: Assignment | None = None) -> list[Revision]:
        """Those for which no change of the same parts waits for review."""
        revisions = surveying.kept_up(actor.project)
        if assignment:
            revisions = revisions.filter(pk__in=assignment.material["revisions"])
        pending = actor.project.proposals.filter(kind=Proposal.Kind.SKILL, status=Proposal.Status.PENDING)
        drafts = list(
            pending.values_list("skill_draft__skill", *(f"content__{part}" for part in self.changes))
        )
        return [
            each
            for each in revisions
            if all(
                parts == [each.content[part] for part in self.changes]
                for skill, *parts in drafts
                if skill == each.skill_id
            )
        ]


def episodes_of(actor: Actor, revision: Revision, budget: Budget = Budget.ASKED) -> EpisodeQuerySet:
    episodes = Episode.objects.visible_to(actor).filter(skill=revision.skill_id)
    if budget is Budget.STRICT:  # a session that is still growing would be paid for again
        return episodes.filter(trajectory__grown_at__lt=timezone.now() - QUIET)
    return episodes


def as_evidence(summary: str, step: Step, quote: str) -> dict[str, Any]:
    place = {"trajectory": step.trajectory_id, "step": step.number, "line": step.line}
    return {"kind": "trajectory", "summary": summary, "quote": quote, **place}


def worded_by(assignment: Assignment) -> str:
    return f"Worded by the writer{f' ({assignment.writer})' if assignment.writer else ''}."
