"""Nominating episodes and whole runs. Only `review` approves a nomination, which starts `distilling`."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Max

from memgate import limits
from memgate.checks.portable.plurals import counted
from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Decision, Proposal, Role
from memgate.core.proposals import Band, propose, states
from memgate.core.transactions import changing
from memgate.errors import Conflict, Invalid, NotFound, TooLarge
from memgate.protocol.skill_paths import check_name
from memgate.trajectories.models import Trajectory
from memgate.trajectories.steps import Kind, Outcome
from skills.actions import latest_revision
from skills.distil.attempts import headline
from skills.distil.words import overlap, shortened, terms
from skills.nominations.models import Episode, Member, Nomination
from skills.nominations.runs import requests_of

MOST_STEPS = 100_000
Status = Proposal.Status


def approved_among(ids: Collection[str]) -> set[str]:
    members = Member.objects.filter(trajectory__in=ids, nomination__proposal__status=Status.APPROVED)
    return set(members.values_list("trajectory", flat=True))


def members_for(actor: Actor, chosen: Sequence[str | Episode]) -> list[Member]:
    """Not yet saved. An id stands for a whole trajectory, and stretches that overlap become one."""
    if not chosen:
        raise Invalid("Choose at least one trajectory.")
    if len(set(chosen)) > limits.NOMINATED_RUNS:
        raise TooLarge(
            f"That is {len(set(chosen)):,} trajectories or episodes; the limit is {limits.NOMINATED_RUNS}."
        )
    found = _trajectories(actor, {each if isinstance(each, str) else each.trajectory for each in chosen})
    episodes = {
        Episode(each, 1, found[each].step_count)
        if isinstance(each, str)
        else _checked(each, found[each.trajectory])
        for each in chosen
    }
    members: list[Member] = []
    for pk, first, last in sorted(episodes):
        if members and members[-1].trajectory_id == pk and first <= members[-1].last_step:
            members[-1].last_step = max(members[-1].last_step, last)
        else:
            members.append(
                Member(trajectory=found[pk], first_step=first, last_step=last, outcome=found[pk].outcome)
            )
    for member in members:
        if not member.is_whole and not member.trajectory.outcome_set_by_id:
            member.outcome = Outcome.UNKNOWN  # how a session ended says little of one task in it
    if (steps := sum(member.last_step - member.first_step + 1 for member in members)) > MOST_STEPS:
        raise TooLarge(f"These trajectories have {steps:,} steps; the limit is {MOST_STEPS:,}.")
    return members


def _trajectories(actor: Actor, wanted: set[str]) -> dict[str, Trajectory]:
    found = Trajectory.objects.visible_to(actor).in_bulk(wanted)
    if missing := wanted - found.keys():
        raise NotFound(f"There is no trajectory {min(missing)[:64]} in this project.")
    if blanked := [each.pk for each in found.values() if each.erased_at or each.trimmed_at]:
        raise Invalid(f"{blanked[0]} was erased or is past its retention, so its steps cannot be distilled.")
    if revoked := Trajectory.objects.filter(pk__in=wanted, revocation__isnull=False).first():
        raise Invalid(f"{revoked.pk} was revoked, so it cannot be distilled.")
    return found


def _checked(episode: Episode, trajectory: Trajectory) -> Episode:
    """A call keeps its result, without which it would seem to have worked."""
    if not 1 <= episode.first_step <= episode.last_step <= trajectory.step_count:
        raise Invalid(
            f"Steps {episode.first_step} to {episode.last_step} are no stretch of {trajectory.pk}, "
            f"which has steps 1 to {trajectory.step_count}."
        )
    calls = trajectory.steps.filter(number__range=episode[1:], kind=Kind.CALL).values("key")
    results = trajectory.steps.filter(kind=Kind.RESULT, answers__in=calls, number__gt=episode.last_step)
    return episode._replace(
        last_step=results.aggregate(last=Max("number", default=episode.last_step))["last"]
    )


def nominate(
    actor: Actor,
    chosen: Sequence[str | Episode],
    name: str | None = None,
    *,
    why: str = "",
    discovered: bool = False,
) -> Proposal:
    """Nominating what is already waiting gives that proposal again."""
    actor.require_contributor()
    if name is not None:
        check_name(name)
        latest_revision(Actor.system(actor.project), name)  # refuses a name that the draft could not take
    with changing(actor.project):
        members = members_for(actor, chosen)
        content = {"name": name, "trajectories": list(map(_as_content, members))}
        same = actor.project.proposals.filter(
            digest=audit.digest_of([Proposal.Kind.TRAJECTORY, content, None])
        )
        if waiting := same.filter(status=Status.PENDING).first():
            return waiting
        status, why = Status.PENDING, why or f"Nominated for distilling: {_tally(members)}."
        if actor.token and actor.is_agent and _waiting_from(actor) >= actor.token.pending_limit:
            status, why = Status.FILTERED, f"Its token has {actor.token.pending_limit} nominations waiting."
        noun = "run" if all(member.is_whole for member in members) else "episode"
        proposal = propose(
            actor,
            Proposal.Kind.TRAJECTORY,
            title=f"Distil {counted(len(members), noun)}: {name or _subject(members)}",
            content=content,
            why=why,
            status=status,
            flags=_rejected_before(same.filter(status=Status.REJECTED).order_by("pk").last()),
            band=Band.NORMAL if len(members) > 1 else Band.LOW,
        )
        nomination = Nomination.objects.create(proposal=proposal, discovered=discovered)
        for member in members:
            member.nomination = nomination
        Member.objects.bulk_create(members)
    return proposal


def amend(actor: Actor, proposal_id: str, *, add: Episode | None = None, drop: int | None = None) -> Proposal:
    """A waiting nomination with one more episode, or without the member `drop`, takes its place."""
    actor.require(Role.REVIEWER)
    with changing(actor.project):
        nomination = find_nomination(actor, proposal_id)
        if not nomination.proposal.is_open:
            raise Conflict(f"This nomination is {nomination.proposal.status}, so its episodes are fixed.")
        if drop is not None and not nomination.members.filter(pk=drop).exists():
            raise NotFound("That episode is not in this nomination.")
        episodes = [member.episode for member in nomination.members.all() if member.pk != drop]
        if not episodes:
            raise Invalid("That is its only episode. Reject the nomination instead.")
        why = f"A reviewer {'added' if add else 'dropped'} an episode."
        successor = nominate(actor, [*episodes, *filter(None, [add])], nomination.name, why=why)
        states.replace(nomination.proposal, successor)
    return successor


def find_nomination(actor: Actor, proposal_id: str) -> Nomination:
    visible = Nomination.objects.filter(proposal__in=Proposal.objects.visible_to(actor))
    if not (nomination := visible.filter(pk=proposal_id).select_related("proposal").first()):
        raise NotFound(f"There is no nomination {proposal_id[:64]} in this project.")
    return nomination


def _as_content(member: Member) -> dict[str, Any]:
    start = {"first_step": member.first_step} if member.first_step > 1 else {}
    return {"id": member.trajectory_id, **start, "last_step": member.last_step, "outcome": member.outcome}


def _waiting_from(actor: Actor) -> int:
    return Proposal.objects.filter(
        token=actor.token, kind=Proposal.Kind.TRAJECTORY, status=Status.PENDING
    ).count()


def _subject(members: Sequence[Member]) -> str:
    """The request that is most like the others."""
    requests = {request: terms(request) for request in map(headline, requests_of(members)) if request}
    typical = max(
        requests, key=lambda r: sum(overlap(requests[r], other) for other in requests.values()), default=""
    )
    return shortened(typical or members[0].trajectory.title or members[0].trajectory.format, 100)


def _tally(members: Sequence[Member]) -> str:
    outcomes = [member.outcome for member in members]
    wording = {Outcome.SUCCESS: "succeeded", Outcome.FAILURE: "failed", Outcome.UNKNOWN: "with no outcome"}
    return ", ".join(
        f"{outcomes.count(outcome)} {said}" for outcome, said in wording.items() if outcome in outcomes
    )


def _rejected_before(rejected: Proposal | None) -> list[dict[str, str]]:
    decision = rejected and rejected.decisions.filter(action=Decision.Action.REJECT).last()
    if not decision:
        return []
    message = f"The same nomination ({decision.proposal_id}) was rejected on {decision.created_at:%Y-%m-%d}."
    return [{"code": "rejected_before", "message": message}]
