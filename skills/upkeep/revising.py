"""The `skill_edits` assignment: episodes that were corrected or went another way in, small edits out."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field, StringConstraints

from memgate.checks.portable.plurals import counted
from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.errors import Conflict, Invalid
from memgate.intake.leads.checking import Unfounded, Vouching, quotation
from memgate.text.redact import redact
from memgate.trajectories.models import Step
from memgate.trajectories.steps import Kind
from memgate.writing import prompts
from memgate.writing.kinds import Budget, Outcome, Part
from memgate.writing.models import Assignment
from skills.actions import propose_skill
from skills.distil import drift
from skills.distil.words import terms
from skills.models import Revision
from skills.upkeep import checking, showing, surveying
from skills.upkeep.models import Episode
from skills.upkeep.planning import AboutSkills, as_evidence, episodes_of, worded_by
from skills.upkeep.showing import Shown

EDITS = 3
EPISODES = 8  # in one assignment
COUNTED = 20  # episodes
BODY_BYTES = 9_000
OTHER_BYTES = 5_000  # the instructions, the counts and the schema
EPISODE_BYTES = 3_000


class Quote(Part):
    step: int
    quote: str = Field(max_length=600)


class Edit(Part):
    old: str = Field(max_length=4_000)
    new: str = Field(max_length=4_000)
    why: Annotated[str, StringConstraints(min_length=1, max_length=400)]
    evidence: list[Quote] = Field(max_length=12)


class Answer(Part):
    edits: list[Edit] = Field(max_length=EDITS)


class Revising(AboutSkills[Answer]):
    name = "skill_edits"
    answer = Answer
    changes = ("body",)
    promise = -0.5

    def packs(
        self, actor: Actor, revisions: Sequence[Revision], budget: Budget
    ) -> list[tuple[list[str], int]]:
        return [
            ([each.pk], OTHER_BYTES + len(each.content["body"][:BODY_BYTES]) + EPISODE_BYTES * len(due))
            for each in revisions
            if (due := surveying.troubled(list(episodes_of(actor, each, budget).filter(loaded=True))))
        ]

    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        revision = next(iter(self.at_rest(actor, assignment)), None)
        loaded = list(episodes_of(actor, revision).filter(loaded=True).order_by("-at")) if revision else []
        due = [Shown(each) for each in surveying.troubled(loaded)[:EPISODES]]
        if not revision or not due:
            return ""
        body = revision.content["body"]
        givens, ways = drift.given_by(body), surveying.recurring(each.episode for each in due)
        skill = _cut(
            body, terms(" ".join(line for each in due for line in each.lines(givens, ways, 1_000).values()))
        )
        room = min((prompts.PROMPT_BYTES - OTHER_BYTES - prompts.size(skill)) // len(due) - 40, EPISODE_BYTES)
        sessions = list(dict.fromkeys(each.episode.session for each in due))
        blocks, steps = [showing.counts(givens, [Shown(each) for each in loaded[:COUNTED]])], list[int]()
        for each in sorted(due, key=lambda each: each.episode.at):
            lines = each.lines(givens, ways, room)
            session = sessions.index(each.episode.session) + 1
            blocks.append(f"## Session {session}, {each.episode.at:%Y-%m-%d}\n{''.join(lines.values())}")
            steps += lines
        assignment.material |= {"episodes": [each.episode.pk for each in due], "steps": steps}
        return prompts.fill(
            __package__,
            "skill_edits.txt",
            most=str(EDITS),
            title=revision.name,
            skill=prompts.data(skill),
            episodes=prompts.data("\n".join(blocks)),
        )

    def take(self, actor: Actor, assignment: Assignment, answer: Answer) -> Outcome:
        if not (revision := next(iter(self.at_rest(actor, assignment)), None)):
            return Outcome(dropped=["The skill has changed since, or another edit of it waits for review."])
        episodes = episodes_of(actor, revision).filter(pk__in=assignment.material["episodes"])
        proof = _Proof(revision, [Shown(each) for each in episodes], assignment.material["steps"])
        draft, outcome, evidence, whys = revision.read(), Outcome(), [], []
        for number, edit in enumerate(answer.edits, 1):
            try:
                cited = proof.cited(edit)
                draft = replace(draft, body=proof.applied(edit, draft.body))
            except Unfounded as fault:
                outcome.dropped.append(f"Edit {number}: {fault}")
                continue
            whys.append(redact(prompts.one_line(edit.why, 400)).text)
            evidence += [as_evidence(whys[-1], step, quote) for step, quote in cited]
        if runs := {item["trajectory"] for item in evidence}:
            why = f"{counted(len(whys), 'edit')} from {counted(len(runs), 'run')} that loaded it."
            try:
                propose_skill(
                    actor,
                    draft,
                    base_revision=revision.number,
                    sources=runs,
                    evidence=evidence,
                    why=f"{why} {worded_by(assignment)}",
                )
                outcome.kept = len(whys)
            except (Conflict, Invalid) as refusal:
                outcome.dropped.append(refusal.message)
        episodes.update(state=Episode.State.READ)
        return outcome


class _Proof:
    def __init__(self, revision: Revision, episodes: Sequence[Shown], shown: Sequence[int]) -> None:
        self.steps = {step.pk: (step, each) for each in episodes for step in each.steps if step.pk in shown}
        self.worked = {
            each.steps[move.position].command for each in episodes for move in each.moves if move.ok
        }
        self.vouching = Vouching({each.episode.trajectory_id for each in episodes}, revision.content["body"])
        rejected = revision.skill.drafts.filter(
            proposal__status=Proposal.Status.REJECTED, proposal__base_revision=revision.number
        )
        self.rejected = list(filter(None, rejected.values_list("proposal__content__body", flat=True)))

    def cited(self, edit: Edit) -> list[tuple[Step, str]]:
        """A person's correction or an error is enough. Another way must have been taken in two sessions."""
        cited, sessions, is_enough = [], set(), False
        for each in edit.evidence:
            if each.step not in self.steps:
                raise Unfounded(f"It cites line {each.step}, which was not shown.")
            step, shown = self.steps[each.step]
            cited.append((step, quotation(each.quote, step)))
            is_enough |= step.kind in (Kind.HUMAN, Kind.RESULT) and step.number > shown.episode.first_step
            sessions |= {shown.episode.session} if step.kind == Kind.CALL else set()
        if not is_enough and len(sessions) < surveying.RECURS_IN:
            raise Unfounded("It cites no correction, no error, and no calls of two sessions.")
        return sorted(cited, key=lambda each: each[0].kind not in (Kind.HUMAN, Kind.RESULT))

    def applied(self, edit: Edit, body: str) -> str:
        after = checking.edited(body, edit.old, edit.new, list(self.worked))
        self.vouching.for_code_in(drift.without_parameters(edit.new).replace(drift.HOLE, " "))
        checking.not_rejected(body, after, self.rejected)
        return after


def _cut(body: str, topic: frozenset[str]) -> str:
    """Of a long skill, the paragraphs that have most to do with the episodes."""
    parts, room, kept = re.split(r"(?<=\n\n)", body), BODY_BYTES, set()
    if prompts.size(body) <= room:
        return body
    for at in sorted(range(len(parts)), key=lambda at: -len(terms(parts[at]) & topic)):
        if prompts.size(parts[at]) + 5 <= room:
            kept.add(at)
            room -= prompts.size(parts[at]) + 5
    shown = "".join(part if at in kept else "…\n\n" * (at - 1 in kept) for at, part in enumerate(parts))
    return shown or body[: BODY_BYTES // 4]
