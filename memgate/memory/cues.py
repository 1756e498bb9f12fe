"""The memories that are handed over at a command, an edit or an error."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from memgate.checks.portable.cues import cues_met
from memgate.checks.portable.matcher import Action
from memgate.core.access import Actor
from memgate.core.prepared import Slot, prepared
from memgate.memory.models import Memory
from memgate.memory.schemas import ActionIn, Cues


class Cued(NamedTuple):
    memory_id: str
    text: str
    used_at: datetime
    cues: Cues


def effective(cues: Cues, scope: str, paths: Sequence[str]) -> Cues:
    """A memory that holds only for some files, and that nothing else announces, is cued by those."""
    if scope == "path" and not (cues.get("commands") or cues.get("paths")):
        return cues | {"paths": list(paths)}
    return cues


def in_force(actor: Actor, conditions: tuple[Q, ...]) -> list[Cued]:
    """Those that most sessions have met come first."""
    rows = _with_cues(actor, conditions).rows(now=timezone.now())
    return [Cued(pk, text, used_at, effective(*cueing)) for pk, text, used_at, *cueing in rows]


def met_by(actor: Actor, conditions: tuple[Q, ...], given: ActionIn) -> list[Cued]:
    """An error's memories come first: the agent is stuck."""
    action = Action(given.command)
    action.changed += given.paths
    met = [(cues_met(each.cues, action, given.error), each) for each in in_force(actor, conditions)]
    return [each for kinds, each in sorted(met, key=lambda pair: "errors" not in pair[0]) if kinds]


@prepared
def _with_cues(actor: Actor, conditions: tuple[Q, ...]) -> QuerySet[Memory, Any]:
    has_cues = Q(cues__has_any_keys=list(Cues.__annotations__)) | Q(scope="path")
    memories = Memory.objects.recallable(actor, Slot("now")).filter(has_cues, *conditions)
    columns = ("pk", "text", "used_at", "cues", "scope", "paths")
    return memories.order_by("-occurrences", "pk").values_list(*columns)
