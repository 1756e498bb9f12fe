"""Episodes that should have loaded a skill: what its page shows of them, and a reviewer's two answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memgate.checks.portable.plurals import counted
from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Role
from memgate.core.transactions import changing
from memgate.errors import Invalid, NotFound
from memgate.intake.lessons.excerpts import excerpt
from memgate.intake.lessons.types import Role as Part
from memgate.trajectories.models import Step
from memgate.trajectories.steps import Kind
from skills.actions import Submission, propose_skill
from skills.delivery import served_revision
from skills.distil.privacy import Scrubber
from skills.distil.words import listed
from skills.format.draft import DESCRIPTION_CHARACTERS, Triggers
from skills.models import Revision, Skill
from skills.upkeep import surveying
from skills.upkeep.finding import asked_in
from skills.upkeep.models import Episode
from skills.upkeep.planning import as_evidence

SHOWN = 20
QUOTED = 4  # requests, in a description
QUOTE_CHARACTERS = 100

Request = tuple[Episode, Step, str]


def requests_of(episodes: Sequence[Episode]) -> list[Request]:
    steps = ((each, each.trajectory.steps.get(number=each.first_step)) for each in episodes)
    return [(episode, step, asked_in(step.text)) for episode, step in steps]


def as_missed(requests: Sequence[Request]) -> list[dict[str, Any]]:
    return [as_evidence("Asked for, and the skill was not loaded.", step, text) for _, step, text in requests]


def overview(actor: Actor, skill: Skill) -> dict[str, Any]:
    """For the skill's page. Empty if its episodes are not looked for."""
    if (
        skill.project_id != actor.project.pk
        or not surveying.kept_up(actor.project).filter(skill=skill).exists()
    ):
        return {}
    episodes = Episode.objects.visible_to(actor).filter(skill=skill)
    missed, loaded = (
        episodes.missed().order_by("-score", "-at"),
        list(episodes.filter(loaded=True).order_by("-at")),
    )
    ways = surveying.recurring(loaded)
    otherwise = []
    for each in loaded:
        first_way = sorted(number for way, number in each.ways.items() if way in ways)
        signs = {
            "corrected": each.corrections,
            "a command failed": each.failures,
            "went another way": first_way,
        }
        if found := {sign: numbers[0] for sign, numbers in signs.items() if numbers}:
            otherwise.append((each, found))
    return {
        "missed": requests_of(list(missed[:SHOWN])),
        "missed_count": missed.count(),
        "loaded_count": len(loaded),
        "otherwise": [(each, signs, _gist(each, signs)) for each, signs in otherwise[:SHOWN]],
        "otherwise_count": len(otherwise),
        "unread": surveying.unread(actor.project).count(),
    }


def _gist(episode: Episode, signs: dict[str, int]) -> str:
    steps = episode.trajectory.steps.filter(
        number=next(iter(signs.values())), kind__in=[Kind.HUMAN, Kind.CALL]
    )
    return "".join(excerpt(Part.REQUEST, step.plain()) for step in steps)


def propose_description(actor: Actor, name: str, ids: Sequence[int]) -> Submission:
    """With no writer to word it, the description quotes the requests, which also become examples."""
    revision, episodes = _chosen(actor, name, ids)
    draft, requests, scrub = revision.read(), requests_of(episodes), Scrubber([])
    asked = [text for _, _, typed in requests if (text := scrub(typed).replace('"', "'").strip())]
    quotes = [
        f'"{text}"'
        for text in dict.fromkeys(asked)
        if len(text) <= QUOTE_CHARACTERS and text not in draft.description
    ]
    description = (
        f"{draft.description.rstrip(' .')}. Use it for requests like {listed(quotes[:QUOTED], 'or')}."
    )
    examples = {
        "should": [*draft.triggers.should, *asked],
        "should_not": [task for task in draft.triggers.should_not if task not in asked],
    }
    submission = propose_skill(
        actor,
        replace(
            draft,
            description=description
            if quotes and len(description) <= DESCRIPTION_CHARACTERS
            else draft.description,
            triggers=Triggers.from_json(draft.triggers.as_json() | examples),
        ),
        base_revision=revision.number,
        sources={each.trajectory_id for each in episodes},
        evidence=as_missed(requests),
        why=f"Widens its boundary to {counted(len(episodes), 'episode')} that did not load it.",
    )
    Episode.objects.filter(pk__in=ids).update(state=Episode.State.READ)
    return submission


def dismiss(actor: Actor, name: str, ids: Sequence[int]) -> None:
    with changing(actor.project):
        revision, episodes = _chosen(actor, name, ids)
        Episode.objects.filter(pk__in=ids).update(state=Episode.State.DISMISSED)
        audit.record(actor, "skill.episodes_dismissed", revision.skill_id, episodes=len(episodes))


def _chosen(actor: Actor, name: str, ids: Sequence[int]) -> tuple[Revision, list[Episode]]:
    actor.require(Role.REVIEWER)
    revision = served_revision(actor, name, None)
    if not ids:
        raise Invalid("Tick the episodes first.")
    episodes = list(
        Episode.objects.visible_to(actor)
        .missed()
        .filter(skill=revision.skill_id, pk__in=ids)
        .order_by("-score")
    )
    if len(episodes) != len(set(ids)):
        raise NotFound("One of those episodes is no longer among this skill's.")
    return revision, episodes
