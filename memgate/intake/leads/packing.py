"""Packs waiting leads into assignments: the most promising first, and similar ones together."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from memgate.core.access import Actor
from memgate.core.models import Project
from memgate.intake.leads import showing
from memgate.intake.leads.models import TURNS, Lead, Sighting
from memgate.writing import prompts
from memgate.writing.kinds import Budget
from memgate.writing.models import Assignment

KIND = "lessons"
LEAD_BYTES = 17_000  # of a prompt. The rest is instructions, later words and known lessons.
SESSIONS_SHOWN = 30  # of one lead in one assignment
EARLIER_SHOWN = 4  # of a lead's sightings that another assignment has
HEADING_BYTES = 50
FOR_EACH_SESSION = 0.43  # assignments, which leaves a few of 50 in 100 for judging pairs
FOR_EACH_PULL_REQUEST = 0.1  # about two threads
TIER = 15  # assignments, among which likeness decides the place and promise does not


@dataclass(frozen=True)
class _Parcel:
    """The part of one lead that goes into one assignment."""

    lead: str
    promise: float
    sightings: list[Sighting]
    size: int

    @property
    def story(self) -> str:
        """What one session found out is read together, since a later finding may undo an earlier one."""
        alone = len({each.session for each in self.sightings}) == 1
        first = self.sightings[0]
        return first.session if alone and first.kind not in TURNS else self.lead


def plan(actor: Actor, budget: Budget) -> int:
    unread = Sighting.objects.visible_to(actor).unread()
    owners = unread.values_list("step__trajectory__owner", flat=True).distinct()
    return sum(_plan_for(actor.project, owner, budget) for owner in list(owners))


def _plan_for(project: Project, owner: str | None, budget: Budget) -> int:
    """Each person's history is packed apart, since their agent may read no other."""
    own = Sighting.objects.visible_to(Actor.system(project)).filter(step__trajectory__owner=owner)
    made = project.assignments.filter(kind=KIND, owner=owner)
    if own.filter(state=Sighting.State.NEW).update(state=Sighting.State.WAITING):
        made.provisional().delete()
    loose = own.filter(state=Sighting.State.WAITING, assignment=None)
    parcels = _parcels(project, list(loose.defer("vector", "context")))
    needed = math.ceil(sum(parcel.size for parcel in parcels) / LEAD_BYTES)

    runs = project.trajectories.filter(owner=owner)
    sessions = runs.of_agents().values("session").distinct().count() + runs.filter(session="").count()
    pulls = runs.count() - runs.of_agents().count()
    allowed = int(1 + FOR_EACH_SESSION * sessions + FOR_EACH_PULL_REQUEST * pulls) - made.count()
    latest = made.order_by("created_at").last()
    if budget is Budget.ASKED and latest and loose.filter(created_at__gt=latest.created_at).exists():
        allowed = max(allowed, 1)
    packs = list(_packs(parcels, 2 * needed if budget is Budget.NONE else allowed))
    for pack in packs:
        _assign(project, owner, pack)
    left = sum(parcel.size for parcel in parcels) - sum(parcel.size for pack in packs for parcel in pack)
    return math.ceil(left / LEAD_BYTES)


def _parcels(project: Project, sightings: Sequence[Sighting]) -> list[_Parcel]:
    by_lead = defaultdict(list)
    for sighting in sightings:
        by_lead[sighting.lead_id].append(sighting)
    leads = Lead.objects.visible_to(Actor.system(project)).filter(pk__in=by_lead, dismissed=False)
    parcels = []
    for lead in leads:
        best, promise = showing.one_per_session(by_lead[lead.pk]), vars(lead)["promise"]
        earlier = min(vars(lead)["sessions"] - len(best), EARLIER_SHOWN)
        for start in range(0, len(best), SESSIONS_SHOWN):
            shown = best[start : start + SESSIONS_SHOWN]
            size = HEADING_BYTES + earlier * shown[0].brief_bytes
            size += sum(each.full_bytes for each in shown[: showing.IN_FULL])
            size += sum(each.brief_bytes for each in shown[showing.IN_FULL :])
            sessions = {each.session for each in shown}
            held = [each for each in by_lead[lead.pk] if each.session in sessions]
            parcels.append(_Parcel(lead.pk, promise, held, min(size, LEAD_BYTES)))
    return sorted(parcels, key=lambda parcel: (-parcel.promise, parcel.lead))


def _packs(parcels: list[_Parcel], count: int) -> Iterator[list[_Parcel]]:
    waiting = parcels
    while waiting and count > 0:
        packs: list[list[_Parcel]] = [[] for _ in range(min(count, TIER))]
        room = [LEAD_BYTES] * len(packs)
        within = np.cumsum([parcel.size for parcel in waiting]) <= sum(room)
        tier, rest = waiting[: within.sum()], waiting[within.sum() :]
        waiting, current = [], 0
        for parcel in _by_likeness(tier):
            # On to the next pack when this one is full, and into any gap when all are.
            order = [*range(current, len(packs)), *range(current)]
            place = next((place for place in order if parcel.size <= room[place]), None)
            if place is None:
                waiting.append(parcel)
                continue
            packs[place].append(parcel)
            room[place] -= parcel.size
            current += room[current] < LEAD_BYTES / 20 and current + 1 < len(packs)
        waiting = sorted([*waiting, *rest], key=lambda parcel: -parcel.promise)
        filled = [pack for pack in packs if pack]
        count -= len(filled)
        yield from filled


def _by_likeness(parcels: list[_Parcel]) -> list[_Parcel]:
    """Stories that have no vector, which are failures, come last."""
    from scipy.cluster.hierarchy import leaves_list, linkage  # slow, and most processes never plan

    firsts = Sighting.objects.filter(lead__in=[parcel.lead for parcel in parcels]).exclude(vector=None)
    newest = firsts.order_by("pk").last()
    rows = firsts.filter(embedder=newest.embedder).values_list("lead", "vector") if newest else ()
    vectors = dict(rows)
    stories, topics = defaultdict(list), defaultdict(list)
    for parcel in sorted(parcels, key=lambda parcel: parcel.sightings[0].step_id):
        stories[parcel.story].append(parcel)
        if parcel.lead in vectors:
            topics[parcel.story].append(vectors[parcel.lead])
    placed = list(topics)
    if len(placed) > 2:
        tree = linkage(np.array([np.mean(topics[story], axis=0) for story in placed]), "ward")
        placed = [placed[leaf] for leaf in leaves_list(tree)]
    return [parcel for story in dict.fromkeys([*placed, *stories]) for parcel in stories[story]]


def _assign(project: Project, owner: str | None, pack: list[_Parcel]) -> None:
    size = sum(parcel.size for parcel in pack)
    assignment = Assignment.objects.create(
        project=project,
        kind=KIND,
        owner_id=owner,
        promise=sum(parcel.promise * parcel.size for parcel in pack) / size,
        tokens=prompts.tokens(size + prompts.PROMPT_BYTES - LEAD_BYTES),
        material={"leads": list(dict.fromkeys(parcel.lead for parcel in pack))},
    )
    held = [sighting.pk for parcel in pack for sighting in parcel.sightings]
    Sighting.objects.filter(pk__in=held).update(assignment=assignment)
