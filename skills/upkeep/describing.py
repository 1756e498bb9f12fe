"""The `triggers` assignment: example requests for a skill, and a better description where it was missed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from memgate.checks.portable.plurals import counted
from memgate.core.access import Actor
from memgate.errors import Conflict, Invalid
from memgate.intake.leads.checking import Unfounded, Vouching
from memgate.writing import prompts
from memgate.writing.kinds import Budget, Outcome, Part
from memgate.writing.models import Assignment
from skills import matching
from skills.actions import propose_skill
from skills.distil import drift
from skills.distil.words import terms
from skills.format.draft import DESCRIPTION_CHARACTERS, SkillDraft, Triggers
from skills.models import Revision
from skills.triggers.routing import Boundary
from skills.triggers.testing import MANY_EXAMPLES, with_examples
from skills.upkeep import checking, missing, surveying
from skills.upkeep.models import Episode
from skills.upkeep.planning import AboutSkills, episodes_of, worded_by
from skills.upkeep.showing import Shown

SHOULD, SHOULD_NOT = 30, 24  # examples to ask for
SKILLS = 5  # in one assignment
MISSES = 10  # for one skill
WORTH_ASKING = 2  # missed episodes
COPIED = 0.75  # of an example's words
EPISODE_BYTES = 700
BODY_CHARACTERS = 900
SKILLS_BYTES = 18_000
OTHERS_BYTES = 5_000
INSTRUCTIONS_BYTES = 3_000

Requests = Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=60)]


class Written(Part):
    name: str = Field(max_length=64)
    should: Requests
    should_not: Requests
    missed: list[int] = Field(max_length=40)
    description: str = Field(max_length=DESCRIPTION_CHARACTERS)


class Answer(Part):
    skills: list[Written] = Field(max_length=40)


class Describing(AboutSkills[Answer]):
    name = "triggers"
    answer = Answer
    changes = ("description", "triggers")
    promise = -20  # last: it only adds to what works

    def packs(
        self, actor: Actor, revisions: Sequence[Revision], budget: Budget
    ) -> list[tuple[list[str], int]]:
        answered = self.made(actor).filter(status=Assignment.Status.ANSWERED)
        asked = {
            pk
            for material in answered.values_list("material", flat=True)
            for pk in material.get("skills", ())
        }
        automatic = set(surveying.kept_up(actor.project).automatic().values_list("pk", flat=True))
        packs: list[tuple[list[str], int]] = []
        for each in (each for each in revisions if each.pk in automatic):
            misses = len(_unjudged(actor, each, budget))
            lacks_examples = each.skill_id not in asked and len(each.triggers["should"]) < MANY_EXAMPLES
            if not lacks_examples and misses < (1 if budget is Budget.NONE else WORTH_ASKING):
                continue
            size = prompts.size(_about(each)) + misses * EPISODE_BYTES
            if (
                not packs
                or len(packs[-1][0]) == SKILLS
                or packs[-1][1] + size > SKILLS_BYTES + INSTRUCTIONS_BYTES
            ):
                packs.append(([], INSTRUCTIONS_BYTES))
            packs[-1] = [*packs[-1][0], each.pk], packs[-1][1] + size
        return packs

    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        revisions, room = self.at_rest(actor, assignment), SKILLS_BYTES
        blocks, episodes = [_about(each) for each in revisions], list[int]()
        room -= prompts.size("".join(blocks))
        for at, revision in enumerate(revisions):
            givens = drift.given_by(revision.content["body"])
            for episode in _unjudged(actor, revision)[: max(room, 0) // EPISODE_BYTES]:
                lines = Shown(episode).lines(givens, set(), EPISODE_BYTES - 30, 160).values()
                unnumbered = re.sub(r"(?m)^\[\d+\]", " ", "".join(lines))
                blocks[at] += f"Episode [{episode.pk}]\n{unnumbered}"
                episodes.append(episode.pk)
                room -= EPISODE_BYTES
        if not revisions:
            return ""
        assignment.material |= {"skills": [each.skill_id for each in revisions], "episodes": episodes}
        others = [
            each.boundary for each in surveying.kept_up(actor.project).automatic() if each not in revisions
        ]
        return prompts.fill(
            __package__,
            "triggers.txt",
            should=str(SHOULD),
            should_not=str(SHOULD_NOT),
            others=prompts.data(_listed(others)),
            skills=prompts.data("\n".join(blocks)),
        )

    def take(self, actor: Actor, assignment: Assignment, answer: Answer) -> Outcome:
        waiting, outcome = {each.name: each for each in self.at_rest(actor, assignment)}, Outcome()
        for written in answer.skills:
            notes: list[str] = []
            try:
                if not (revision := waiting.pop(written.name, None)):
                    raise Invalid("It was not asked about, or has changed since.")
                outcome.kept += _propose(actor, assignment, revision, written, notes)
            except (Conflict, Invalid) as refusal:
                outcome.dropped.append(f"{written.name}: {refusal.message}")
            outcome.dropped += [f"Part of {written.name}: {note}" for note in notes]
        # One that the writer passes over is not paid for again.
        shown = Episode.objects.filter(pk__in=assignment.material["episodes"], state=Episode.State.NEW)
        shown.update(state=Episode.State.PASSED)
        return outcome


def _propose(
    actor: Actor, assignment: Assignment, revision: Revision, written: Written, notes: list[str]
) -> bool:
    shown = episodes_of(actor, revision).missed().filter(pk__in=assignment.material["episodes"])
    missed, draft = list(shown.filter(pk__in=written.missed)), revision.read()
    requests = missing.requests_of(missed)
    description = draft.description
    if written.description and written.description != description:
        try:
            checking.describes(description, written.description, [text for _, _, text in requests])
            Vouching({each.trajectory_id for each in missed}, f"{description} {draft.body}").for_code_in(
                written.description
            )
            description = written.description
        except Unfounded as fault:
            notes.append(f"The description is dropped. {fault}")
    more = Triggers(should=_fit(written.should, notes), should_not=_fit(written.should_not, notes))
    boundary = replace(revision.boundary, description=description)
    published = matching.boundaries(Actor.system(actor.project))
    triggers, failed = matching.with_any_embedder(partial(with_examples, boundary, more, published))
    notes += [f"“{test.task}”: {test.message}" for test in failed]
    changed = replace(draft, description=description, triggers=triggers)
    if changed != draft:
        propose_skill(
            actor,
            changed,
            base_revision=revision.number,
            sources={each.trajectory_id for each in missed} | _drawn_on(actor, assignment, triggers),
            evidence=missing.as_missed(requests),
            why=f"{_what(draft, changed, len(missed))} {worded_by(assignment)}",
            batch="" if missed else assignment.pk,
        )
    shown.filter(state=Episode.State.NEW).exclude(pk__in=written.missed).update(state=Episode.State.DISMISSED)
    shown.filter(pk__in=written.missed).update(state=Episode.State.READ)
    return changed != draft


def _drawn_on(actor: Actor, assignment: Assignment, triggers: Triggers) -> set[str]:
    """The runs whose requests became examples, on either side, so that erasing one reaches its words."""
    shown = Episode.objects.visible_to(actor).filter(pk__in=assignment.material["episodes"])
    examples = [terms(task) for task in (*triggers.should, *triggers.should_not)]
    return {
        episode.trajectory_id
        for episode, _, request in missing.requests_of(list(shown))
        if any(len(each & terms(request)) > max(len(each) * COPIED, 1) for each in examples)
    }


def _what(before: SkillDraft, after: SkillDraft, missed: int) -> str:
    had, has = (len(each.triggers.should) + len(each.triggers.should_not) for each in (before, after))
    parts = ["A better description"] * (before.description != after.description)
    parts += [f"{counted(has - had, 'more example')} for routing"] * (has > had)
    return " and ".join(parts) + (
        f", from {counted(missed, 'episode')} that did not load it." if missed else "."
    )


def _fit(requests: Sequence[str], notes: list[str]) -> tuple[str, ...]:
    kept = []
    for request in filter(None, (" ".join(each.split()) for each in requests)):
        try:
            checking.fit_to_serve(request)
            kept.append(request)
        except Unfounded as fault:
            notes.append(f"“{request}”: {fault}")
    return tuple(kept)


def _unjudged(actor: Actor, revision: Revision, budget: Budget = Budget.ASKED) -> list[Episode]:
    episodes = episodes_of(actor, revision, budget).missed().filter(state=Episode.State.NEW)
    return list(episodes.order_by("-score", "pk")[:MISSES])


def _about(revision: Revision) -> str:
    triggers = revision.boundary.triggers
    parts = {
        "Description": (revision.description, DESCRIPTION_CHARACTERS),
        "Use when": (triggers.use_when, 300),
        "Not when": (triggers.not_when, 300),
        "It says": (re.sub(r"(?s)```.*?```", "", revision.content["body"]), BODY_CHARACTERS),
        "Has, as should": (" | ".join(triggers.should), 700),
        "Has, as should_not": (" | ".join(triggers.should_not), 300),
    }
    lines = [f"{label}: {prompts.one_line(*part)}\n" for label, part in parts.items() if part[0]]
    enough = "It has enough examples: add only those that its episodes suggest.\n" * (
        len(triggers.should) >= MANY_EXAMPLES
    )
    return "".join([f"# {revision.name}\n", *lines, enough])


def _listed(others: Sequence[Boundary]) -> str:
    share = min(OTHERS_BYTES // max(len(others), 1), 200)
    lines = [
        prompts.one_line(f"{each.name}: {each.description}", max(share, len(each.name))) for each in others
    ]
    return "\n".join(lines).encode()[:OTHERS_BYTES].decode(errors="ignore") or "None."
