"""The job that finds recurring procedures in the stored runs, and keeps a nomination waiting for each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F, Max, Min

from memgate.checks.portable.plurals import counted
from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Project, Proposal
from memgate.core.proposals import states
from memgate.core.rest import ProposalRef
from memgate.core.transactions import changing
from memgate.trajectories.models import Step, Trajectory
from memgate.trajectories.steps import Effect, Outcome, Run
from skills.distil import Draft, distil, grouping
from skills.distil.discovery import SESSIONS, discover
from skills.distil.grouping import Profile, mark, marks
from skills.distil.turns import Act, Turn, turns_in
from skills.distil.vetting import kinds_in
from skills.distil.words import terms
from skills.models import Revision
from skills.nominations.actions import MOST_STEPS, nominate
from skills.nominations.models import Episode, Member, Nomination, Scouted
from skills.nominations.runs import load

RECENT = 2_000  # trajectories considered
GROUP_SIZE = 30  # the newest episodes of a larger group stand for it
MOST_GROUPS = 25
Status = Proposal.Status
Trajectories = Mapping[str, Trajectory]


class _Skill(NamedTuple):
    acts: frozenset[str]
    words: frozenset[str]


@transaction.atomic
def start(actor: Actor) -> Job:
    actor.require_contributor()
    queued = jobs.of_task(actor.project, find).filter(
        state=Job.State.QUEUED, user=actor.user, token=actor.token
    )
    return queued.first() or jobs.enqueue(actor, find, long=True)


def after_import(project: Project) -> None:
    start(Actor.system(project))


def find(job: Job) -> dict[str, Any]:
    """Looks at everybody's runs, and tells whoever asked only of those that they may read."""
    asker, actor, was_asked = jobs.actor_of(job), Actor.system(job.project), bool(job.user)
    standing = Trajectory.objects.visible_to(actor).of_agents().whole().filter(revocation__isnull=True)
    trajectories = {each.pk: each for each in standing.order_by("-pk")[:RECENT]}
    _read_changed(job, trajectories)
    rows = list(Scouted.objects.filter(trajectory__in=trajectories).order_by("trajectory"))
    new = [row.pk for row in rows if row.is_new]
    if not new and not was_asked:
        return {"groups": []}
    skills = _published(actor)
    found = [*_procedures(rows, trajectories, skills), *_kinds_of_run(rows, trajectories, skills)][
        :MOST_GROUPS
    ]
    with changing(job.project):
        ids = set(standing.values_list("pk", flat=True))
        offered = _offer(
            actor, [[e for e in group if e.trajectory in ids] for group in found], trajectories, was_asked
        )
        Scouted.objects.filter(trajectory__in=new).update(is_new=False)
    groups = [_described(asker, proposal) for proposal in offered]
    return {"groups": [group for group in groups if group["episodes"]]}


def _read_changed(job: Job, trajectories: Trajectories) -> None:
    current = Scouted.objects.filter(
        trajectory__in=trajectories, step_count=F("trajectory__step_count"), outcome=F("trajectory__outcome")
    )
    current = current.exclude(marks__has_key="tried")  # stored by 0.1.0, which did not read turns
    changed = sorted(trajectories.keys() - set(current.values_list("pk", flat=True)))
    for done, pk in enumerate(changed):
        trajectory = trajectories[pk]
        read = {"step_count": trajectory.step_count, "outcome": trajectory.outcome, "is_new": True}
        Scouted.objects.update_or_create(
            trajectory=trajectory, defaults={**read, "marks": _marks(load(trajectory))}
        )
        jobs.report_progress(job, 0.9 * done / len(changed))


def _marks(run: Run) -> dict[str, Any]:
    """A benchmark's run, or a conversation that only calls tools, is one task from end to end."""
    if run.info.task or not any(
        step.effect in (Effect.SHELL, Effect.EDIT, Effect.READ) for step in run.steps
    ):
        found = grouping.profile(run)
        return {"asked": sorted(found.asked), "work": sorted(found.work), "first_change": found.first_change}
    turns = [
        turn._replace(
            identity=turn.identity and mark(turn.identity),
            asked=sorted(marks(turn.asked)),
            acts=[act._replace(name=mark(act.name)) for act in turn.acts],
        )
        for turn in turns_in(run)
    ]
    return {"turns": turns}


def _published(actor: Actor) -> list[_Skill]:
    return [
        _Skill(marks(_named_commands(each.content["body"])), marks(terms(f"{each.name} {each.description}")))
        for each in Revision.objects.visible_to(actor).published().select_related("skill")
    ]


def _procedures(
    rows: Sequence[Scouted], trajectories: Trajectories, skills: Sequence[_Skill]
) -> Iterator[list[Episode]]:
    """But for those that a published skill describes: it has their command, and is for the same words."""
    turns = {
        row.pk: [Turn._make([*turn[:-1], [Act(*act) for act in turn[-1]]]) for turn in row.marks["turns"]]
        for row in rows
        if "turns" in row.marks
    }
    for group in discover(turns, {pk: trajectories[pk].session or pk for pk in turns}):
        if not any(group.act in acts and group.words & words for acts, words in skills):
            yield [Episode(each.run, each.first + 1, each.last + 1) for each in group.stretches]


def _named_commands(body: str) -> set[str]:
    pieces = re.split(r"[`\n]", body[:100_000])
    return {
        kind for piece in pieces if len(piece) < 500 for kind in kinds_in(piece.strip().removeprefix("$ "))
    }


def _kinds_of_run(
    rows: Sequence[Scouted], trajectories: Trajectories, skills: Sequence[_Skill]
) -> Iterator[list[Episode]]:
    profiles = [
        Profile(
            key=row.pk,
            task=trajectories[row.pk].task,
            failed=row.outcome == Outcome.FAILURE,
            asked=frozenset(row.marks["asked"]),
            work=frozenset(row.marks["work"]),
            first_change=row.marks["first_change"],
        )
        for row in reversed(rows)
        if "work" in row.marks
    ]
    changes = {profile.key: mark(profile.first_change) for profile in profiles}
    for group in grouping.groups(profiles):
        is_known = any(sum(changes[pk] in skill.acts for pk in group) * 2 > len(group) for skill in skills)
        if not is_known and isinstance(distil([load(trajectories[pk]) for pk in group[:GROUP_SIZE]]), Draft):
            yield [Episode(pk, 1, trajectories[pk].step_count) for pk in sorted(group)]


def _offer(
    actor: Actor, groups: Sequence[list[Episode]], trajectories: Trajectories, was_asked: bool
) -> list[Proposal]:
    """Gives the nominations that wait for these groups, and outdates discovery's own for any other."""
    own = Nomination.objects.filter(proposal__project=actor.project)
    members = Member.objects.filter(nomination__in=own).exclude(nomination__proposal__status=Status.OUTDATED)
    earlier: dict[Nomination, set[Episode]] = defaultdict(set)
    for member in members.select_related("nomination__proposal"):
        earlier[member.nomination].add(member.episode)
    offered = []
    for group in groups:
        sessions = len({trajectories[each.trajectory].session or each.trajectory for each in group})
        same = {n: found for n, found in earlier.items() if _are_one_procedure(group, found)}
        if sessions < SESSIONS or any(_settles(n, found, group, trajectories) for n, found in same.items()):
            continue
        waiting = max(
            (n for n in same if n.proposal.status == Status.PENDING), key=lambda n: n.pk, default=None
        )
        chosen = _newest(group)
        if waiting and (
            waiting.proposal in offered or not _is_overtaken(waiting, same[waiting], chosen, was_asked)
        ):
            offered.append(waiting.proposal)
            continue
        why = f"{counted(len(group), 'episode')} in {sessions} sessions did the same kind of task."
        offered.append(nominate(actor, chosen, why=why, discovered=True))
        if waiting:
            states.replace(waiting.proposal, offered[-1])
    for left in own.filter(discovered=True, proposal__status=Status.PENDING).exclude(proposal__in=offered):
        states.move(
            left.proposal, states.Move.OUTDATE, why="Its episodes no longer stand out as one procedure."
        )
    return list(dict.fromkeys(offered))


def _starts(episodes: Sequence[Episode] | set[Episode]) -> set[tuple[str, int]]:
    """An episode of a running session goes on growing, so it is known by where it starts."""
    return {(each.trajectory, each.first_step) for each in episodes}


def _are_one_procedure(group: Sequence[Episode], nominated: set[Episode]) -> bool:
    """A whole session that only opens with one of the group's episodes is something else."""
    reach = {each[:2]: each.last_step + (each.last_step - each.first_step) // 2 for each in group}
    shared = sum(each.last_step <= reach.get(each[:2], 0) for each in nominated)
    return shared > 1 and shared * 2 > len(nominated)


def _settles(
    earlier: Nomination, nominated: set[Episode], group: Sequence[Episode], runs: Trajectories
) -> bool:
    """A reviewer is asked again only after a refusal, and when as many episodes again have come since."""
    proposal = earlier.proposal
    since = sum(runs[each.trajectory].created_at > proposal.created_at for each in group)
    refused = proposal.status in (Status.REJECTED, Status.LAPSED)
    return proposal.status == Status.APPROVED or (refused and since < len(nominated))


def _is_overtaken(
    waiting: Nomination, nominated: set[Episode], chosen: Sequence[Episode], was_asked: bool
) -> bool:
    differs = _starts(nominated) != _starts(chosen) or (was_asked and nominated != set(chosen))
    return differs and waiting.discovered and not waiting.proposal.snoozed_until


def _newest(group: Sequence[Episode]) -> list[Episode]:
    longest = MOST_STEPS // GROUP_SIZE // 2
    return [
        each._replace(last_step=min(each.last_step, each.first_step + longest))
        for each in group[-GROUP_SIZE:]
    ]


def _described(asker: Actor, proposal: Proposal) -> dict[str, Any]:
    members = proposal.nomination.members.filter(trajectory__in=Trajectory.objects.visible_to(asker))
    episodes = [
        member.episode._asdict()
        | Step.objects.filter(trajectory=member.trajectory_id, number__range=member.episode[1:]).aggregate(
            first_line=Min("line"), last_line=Max("line")
        )
        for member in members
    ]
    return {"proposal": ProposalRef.from_orm(proposal).model_dump(mode="json"), "episodes": episodes}
