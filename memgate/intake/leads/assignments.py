"""The `lessons` assignment: leads in, candidates out."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from django.db.models import Q
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from memgate.core.access import Actor
from memgate.intake.leads import answers, packing, showing
from memgate.intake.leads.models import TURNS, Sighting
from memgate.intake.leads.showing import Shown
from memgate.intake.lessons.types import Sight
from memgate.memory import known
from memgate.memory.index import Embedded
from memgate.writing import prompts
from memgate.writing.kinds import Budget, Kind, Outcome
from memgate.writing.models import Assignment

SAME_SUBJECT = 0.55
LATER_WORDS_BYTES = 1_000


class Lessons(Kind[answers.Answer]):
    name = packing.KIND
    answer = answers.Answer

    def plan(self, actor: Actor, budget: Budget) -> int:
        return packing.plan(actor, budget)

    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        leads = _leads(actor, assignment)
        if not leads:
            return ""
        firsts = list(Sighting.objects.filter(lead__in=leads).exclude(vector=None))
        later = _later_words(actor, leads, firsts)
        blocks = [_block(shown, later.get(lead)) for lead, shown in leads.items()]
        every = [*(each for shown in leads.values() for each in shown), *later.values()]
        has_reviews = any(each.sighting.kind == Sight.REVIEW for each in every)
        parts = {
            "leads": prompts.data("\n".join(blocks)),
            "reviews": prompts.fill(__package__, "reviews.txt") if has_reviews else "",
        }
        bare = prompts.fill(__package__, "lessons.txt", known=prompts.data(""), **parts)
        room = prompts.PROMPT_BYTES - prompts.size(bare + prompts.closing(self.answer))
        topics = [Embedded("", np.asarray(first.vector, np.float32), first.embedder) for first in firsts]
        topics += [Embedded(shown[0].own.text) for shown in leads.values()]
        listed = known.nearest(actor, topics, room)

        assignment.material |= {
            "steps": sorted({line.step.pk for each in every for line in each.lines}),
            "known": list(listed),
        }
        lines = prompts.data("\n".join(listed.values()) or "None yet.")
        return prompts.fill(__package__, "lessons.txt", known=lines, **parts)

    def take(self, actor: Actor, assignment: Assignment, answer: answers.Answer) -> Outcome:
        outcome = answers.take(actor, assignment, answer)
        assignment.sightings.update(state=Sighting.State.READ)
        return outcome


def _leads(actor: Actor, assignment: Assignment) -> dict[str, list[Shown]]:
    """The assignment's own sightings of each lead, then a few others, which show that it recurs."""
    readable = Sighting.objects.visible_to(actor).filter(
        lead__in=assignment.material["leads"], lead__dismissed=False
    )
    own: dict[str, list[Sighting]] = defaultdict(list)
    others: dict[str, list[Sighting]] = defaultdict(list)
    for sighting in readable.select_related("step").defer("vector"):
        is_own = sighting.assignment_id == assignment.pk and sighting.state != Sighting.State.READ
        (own if is_own else others)[sighting.lead_id].append(sighting)
    leads = {}
    for lead in sorted(own, key=assignment.material["leads"].index):
        sessions = {sighting.session for sighting in own[lead]}
        earlier = showing.one_per_session(each for each in others[lead] if each.session not in sessions)
        leads[lead] = showing.show(showing.one_per_session(own[lead]) + earlier[: packing.EARLIER_SHOWN])
    return leads


def _later_words(actor: Actor, leads: dict[str, list[Shown]], firsts: Sequence[Sighting]) -> dict[str, Shown]:
    """For what people said, the last correction on that subject in a later session. It may reverse it."""
    corrections = Sighting.objects.visible_to(actor).filter(~Q(lead__in=leads), kind=Sight.CORRECTION)
    found, room = {}, LATER_WORDS_BYTES
    for first in sorted(firsts, key=lambda each: -each.promise):
        last_met = max(each.sighting.met_at for each in leads[first.lead_id])
        since = corrections.filter(embedder=first.embedder, met_at__gt=last_met).exclude(
            session=first.session
        )
        ranked = since.alias(distance=MaxInnerProduct("vector", HalfVector(first.vector)))
        alike = ranked.filter(distance__lte=-SAME_SUBJECT).select_related("step").order_by("met_at")
        if first.kind in TURNS and (later := alike.last()) and (room := room - later.brief_bytes - 25) > 0:
            [found[first.lead_id]] = showing.show([later])
    return found


def _block(shown: Sequence[Shown], later: Shown | None) -> str:
    own = shown[0].sighting.assignment_id
    in_full = [each for each in shown if each.sighting.assignment_id == own][: showing.IN_FULL]
    in_time = sorted(shown, key=lambda each: each.sighting.met_at)
    sessions = f" in {len(shown)} sessions" if len(shown) > 1 else ""
    reviewed = any(each.sighting.kind == Sight.REVIEW for each in shown)
    text = f"## {(Sight.REVIEW if reviewed else shown[0].sighting.kind).capitalize()}{sessions}\n"
    text += "".join(each.as_text(in_full=each in in_full) for each in in_time)
    return f"{text}Later, perhaps related:\n{later.as_text(in_full=False)}" if later else text
