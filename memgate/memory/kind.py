"""Candidates: approving one gives its memory the next revision."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Model, QuerySet, Subquery
from django.utils import timezone
from pydantic import BaseModel

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.inserting import update
from memgate.core.models import Decision, Job, Proposal, Visibility
from memgate.core.prepared import Slot, prepared
from memgate.core.proposals.kinds import Approval, Caution, Kind
from memgate.core.proposals.withdrawal import withhold
from memgate.errors import Conflict, Forbidden, Invalid
from memgate.gate.types import Relation
from memgate.memory import actions, cautions, grouping, index, lifecycle, matching, replies, withdrawal
from memgate.memory.choices import MemoryChoices
from memgate.memory.models import Evidence, Memory, MemoryRevision
from memgate.memory.observing import reader_ids
from memgate.memory.schemas import MemoryContent
from memgate.trajectories.models import Trajectory

MemoryApproval = Approval[Memory, MemoryContent, MemoryChoices]


class State(BaseModel):
    status: str
    revision: int | None
    superseded_by: str | None
    expires_at: datetime | None


class Effects(BaseModel):
    before: dict[str, State]  # of the memory, and of those that it superseded


class MemoryKind(Kind[Memory, MemoryContent, MemoryChoices, Effects]):
    name = Proposal.Kind.MEMORY
    noun = "memory"
    lookup = "candidate__memory"
    content = MemoryContent
    choices = MemoryChoices
    effects = Effects

    def subject_of(self, proposal: Proposal) -> Memory:
        return proposal.candidate.memory

    def latest(self, subject: Memory) -> MemoryRevision | None:
        return subject.revision

    def is_served(self, subject: Memory) -> bool:
        return subject.is_approved

    def details(self, actor: Actor, proposal: Proposal) -> dict[str, Any]:
        memory = proposal.candidate.memory
        return {
            "subject": memory.pk,
            "verdict": proposal.candidate.verdict,
            "evidence": replies.present_evidence(actor, memory),
            "related": replies.present_related(matching.related(actor, memory)),
        }

    def needs_preparing(self, proposal: Proposal, choices: MemoryChoices) -> bool:
        is_edited = bool(choices.text or choices.keep_both)
        return is_edited or proposal.content["text"] != proposal.candidate.memory.text

    def prepare(self, actor: Actor, proposal: Proposal, choices: MemoryChoices) -> None:
        content = self.edited(actor, proposal, MemoryContent.model_validate(proposal.content), choices)
        texts = [content.text]
        if both := choices.keep_both:
            texts.append(both.other_text(actions.find_memory(actor, both.memory, own_project=True).text))
        if texts != [proposal.candidate.memory.text]:
            index.embed(texts)

    def edited(
        self, actor: Actor, proposal: Proposal, proposed: MemoryContent, choices: MemoryChoices
    ) -> MemoryContent:
        changes = choices.model_dump(include=set(MemoryContent.model_fields), exclude_none=True)
        if choices.readers is not None:
            changes["readers"] = reader_ids(actor, choices.readers)
        if choices.keep_both:
            changes["text"] = choices.keep_both.text(choices.text or proposed.text)
        content = actions.changed(proposed, changes)
        if content.visibility == "restricted" and not content.readers:
            raise Invalid("Visibility 'restricted' needs readers.")
        if choices.readers and content.visibility != "restricted":
            raise Invalid("readers: These go with visibility 'restricted'.")
        if content.visibility == "private" and proposal.candidate.memory.owner_id != actor.user_id:
            raise Forbidden("Only its proposer's owner can make a memory private.")
        return content

    def check(self, approval: MemoryApproval, *, overridden: bool) -> None:
        actor, content, candidate = approval.actor, approval.content, approval.proposal.candidate
        _require_rights(actor, approval.subject)
        if content.visibility != "private":
            actor.require_reviewer_of(content.scope)
        if candidate.needs_wording and content.text == candidate.proposal.content["text"] and not overridden:
            raise Invalid("This is a quotation. Word it as a lesson before approving.", code="NEEDS_WORDING")
        if (expiry := content.expiry(timezone.now())) and expiry <= timezone.now():
            raise Invalid("Its lifetime has ended. Choose another.")
        for other in self.displaced(approval):
            _require_rights(actor, other)
            if not matching.may_replace(content, other):
                raise Conflict(
                    "This reaches fewer people than the memory that it would replace, which they would lose. "
                    "Widen it, or keep both.",
                    code="NARROWER",
                )

    def cautions(self, approval: MemoryApproval) -> list[Caution]:
        return cautions.of(approval)

    def bulk_refusal(self, actor: Actor, proposal: Proposal) -> str | None:
        related = matching.related(actor, proposal.candidate.memory)
        if any(item.relation == Relation.CONFLICT for item in related):
            return "It conflicts with another memory."
        return None

    def displaced(self, approval: MemoryApproval) -> list[Memory]:
        ids = dict.fromkeys(approval.choices.supersedes)
        others = [actions.find_memory(approval.actor, pk, own_project=True) for pk in ids]
        if approval.subject in others:
            raise Invalid("A memory cannot supersede itself.")
        for other in others:
            if other.status in (Memory.Status.REVOKED, Memory.Status.ERASED, Memory.Status.SUPERSEDED):
                raise Conflict(f"The memory that this would replace is {other.status} already.")
        return others

    def effects_of(self, approval: MemoryApproval) -> Effects:
        return Effects(
            before={each.pk: _state(each) for each in [approval.subject, *self.displaced(approval)]}
        )

    def publish(self, approval: MemoryApproval, decision: Decision) -> Job | None:
        actor, memory, content = approval.actor, approval.subject, approval.content
        memory.revision = _next_revision(approval, decision)
        memory.expires_at, memory.used_at = content.expiry(decision.created_at), decision.created_at
        if memory.status != Memory.Status.ENFORCED:
            if memory.status != Memory.Status.REVOKED:  # an undo would revoke it again, for that reason
                memory.status_reason = ""
            memory.status, memory.superseded_by = Memory.Status.ACTIVE, None
        _show(actor, approval.proposal, memory, content, title=content.text)
        for other in self.displaced(approval):
            other.status, other.superseded_by = Memory.Status.SUPERSEDED, memory
            other.save(update_fields=["status", "superseded_by"])
            withhold(actor, other, f"Its memory was superseded by {memory.pk}.")
            audit.record(actor, "memory.superseded", other.pk, by=memory.pk)
        if approval.choices.draft_rule:
            return lifecycle.consider_rule(memory, asked_by=actor)
        may_have_a_check = bool(approval.proposal.candidate.wording)  # the writer drafts some early
        if memory.occurrences > 1 or memory.project.rule_threshold == 1 or may_have_a_check:
            lifecycle.consider_rule(memory)
        return None

    def unpublish(self, actor: Actor, proposal: Proposal, effects: Effects) -> None:
        memory = proposal.candidate.memory
        _require_rights(actor, memory)
        superseded = memory.supersedes.filter(pk__in=effects.before, status=Memory.Status.SUPERSEDED)
        restored, served_text = [memory, *superseded], memory.text
        for each in restored:
            _restore(each, effects.before[each.pk])
        content = (memory.revision or proposal).content or memory.content().model_dump()
        _show(actor, proposal, memory, MemoryContent.model_validate(content), title=proposal.content["text"])
        for each in restored:
            withdrawal.send_back_if_unfounded(actor, each)
            returns = each.is_approved and (each != memory or each.text != served_text)
            if returns and cautions.is_revoked_as(actor, each, each.text):
                withdrawal.send_back(actor, each, withdrawal.SAME_WORDS)

    def obstacle(self, proposal: Proposal) -> str:
        memory = proposal.candidate.memory
        if memory.revision or proposal.base_revision:
            return ""
        if memory.status == Memory.Status.SUPERSEDED and not grouping.leader_of(memory):
            return f"{memory.superseded_by_id} has taken its place. Undo that decision to bring it back."
        if proposal.content["text"] != memory.text and (later := self._later(memory, proposal)):
            return f"A later wording has taken its place: {later.pk}."
        return ""

    def _later(self, memory: Memory, proposal: Proposal) -> Proposal | None:
        return self.proposals_of(memory).filter(pk__gt=proposal.pk, content__text=memory.text).last()

    def check_rebase(self, actor: Actor, proposal: Proposal) -> None:
        if proposal.base_revision and not proposal.candidate.memory.revision:
            raise Conflict("The approval that this edits was undone. Approve that candidate first.")

    def propose_again(self, actor: Actor, earlier: Proposal, changes: Mapping[str, Any]) -> Proposal:
        memory = earlier.candidate.memory
        if memory.superseded_by_id and (leader := grouping.leader_of(memory)):
            return grouping.split(actor, memory, leader).proposal
        if memory.revision:
            base = memory.revision.number
            return actions.propose_revision(actor, memory.pk, dict(changes), base_revision=base).proposal
        source = actions.Source(earlier.batch, earlier.apart, why=f"Reworked from {earlier.pk}.")
        return actions.reword(actor, earlier.candidate, dict(changes), source).proposal

    def withhold(self, actor: Actor, source: Model, reason: str) -> None:
        if isinstance(source, Trajectory):
            withdrawal.withhold(actor, source, reason)


def _next_revision(approval: MemoryApproval, decision: Decision) -> MemoryRevision:
    memory, last_shown = approval.subject, approval.choices.last_evidence
    [(last, evidence_ids)] = _so_far(approval.actor).rows(memory=memory.pk, served=memory.served_evidence)
    return MemoryRevision.objects.create(
        memory=memory,
        number=(last or 0) + 1,
        content=approval.content.model_dump(),
        decision=decision,
        evidence_ids=[pk for pk in evidence_ids if last_shown is None or pk <= last_shown],
    )


@prepared
def _so_far(actor: Actor) -> QuerySet[Memory, Any]:
    """The number of a memory's last revision, and the ids of its evidence."""
    numbers = MemoryRevision.objects.filter(memory=Slot("memory")).order_by("-number").values("number")
    evidence = ArraySubquery(Evidence.objects.visible_by_slots(actor).values("pk"))
    return Memory.objects.filter(pk=Slot("memory")).values_list(Subquery(numbers[:1]), evidence)


def _show(actor: Actor, proposal: Proposal, memory: Memory, content: MemoryContent, *, title: str) -> None:
    """Makes `content` what is served, searched, compared and listed."""
    reworded = content.text != memory.text
    audience_changed = (content.visibility, content.readers) != (memory.visibility, memory.readers)
    memory.mirror(content)
    update(memory)
    index.ensure_wording(memory, memory.text, approved=memory.revision is not None)
    if reworded:
        matching.renew_neighbours(actor, memory)
    if audience_changed:
        _limit_proposals(memory)
    if proposal.title != title:
        proposal.title = title
        proposal.save(update_fields=["title"])


def _limit_proposals(memory: Memory) -> None:
    """A proposal shows its memory, so it goes to no wider an audience than the memory now has."""
    for pk, content in Proposal.objects.filter(candidate__memory=memory).values_list("pk", "content"):
        proposed = MemoryContent.model_validate(content) if content else memory
        audience = proposed if matching.reaches(memory, proposed) else memory
        same = {"visibility": audience.visibility, "readers": audience.readers}
        Proposal.objects.filter(pk=pk).exclude(**same).update(**same)


def _require_rights(actor: Actor, memory: Memory) -> None:
    """Replacing a live memory needs a role as wide as its present scope."""
    if memory.is_approved and memory.visibility != Visibility.PRIVATE:
        actor.require_reviewer_of(memory.scope)


def _state(memory: Memory) -> State:
    return State(
        status=memory.status,
        revision=memory.revision_id,
        superseded_by=memory.superseded_by_id,
        expires_at=memory.expires_at,
    )


def _restore(memory: Memory, state: State) -> None:
    # A rule built on it was withheld meanwhile, so it no longer enforces anything.
    memory.status = Memory.Status.ACTIVE if state.status == Memory.Status.ENFORCED else state.status
    memory.revision_id, memory.superseded_by_id = state.revision, state.superseded_by
    memory.expires_at = state.expires_at
    if memory.revision and not memory.revision.content:  # erased meanwhile, so there is nothing to serve
        memory.status = Memory.Status.STALE
    memory.save()
