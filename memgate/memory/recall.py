"""The approved memories that an agent gets for a task."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.prepared import Slot, prepared
from memgate.memory import calibration, cues, index, ranking, scoring, usage
from memgate.memory.filters import NOT_CORE, Filters
from memgate.memory.habits import Habits
from memgate.memory.models import Memory, Serving, session_key
from memgate.memory.schemas import ActionIn
from memgate.memory.scoring import Fit
from memgate.protocol.lesson_files import mark
from memgate.text.tokenise import CJK

CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Recalled:
    memory: Memory
    score: float
    fit: Fit | None = None  # a core or cued memory is not ranked

    def as_served(self) -> dict[str, Any]:
        memory = vars(self.memory)
        served = {name: memory[name] for name in ("id", "text", "verified", "kind", "tier")}
        by_policy = memory["approver"] is None
        return served | {"revision": memory["revision_number"], "by_policy": by_policy, "score": self.score}


@dataclass(frozen=True)
class Recall:
    memories: list[Recalled]
    left_out: list[Fit]  # relevant or core, but past the limit or the budget
    irrelevant: list[Fit]
    threshold: float
    habits: Habits | None = None  # when nobody asked

    @property
    def omitted(self) -> int:
        return len(self.left_out)


def recall(
    actor: Actor,
    task: str,
    *,
    limit: int = 5,
    budget: int | None = None,
    session: str | None = None,
    action: ActionIn | None = None,
    automatic: bool = False,
    loaded: Sequence[str] = (),
    **filters: Any,
) -> Recall:
    """Chooses memories and records that they were served. `filters` are the fields of `Filters`.

    `loaded` marks what the agent's client reads from the repository. Where such a lesson is standing or cued,
    it counts as served, so that repeating it is an echo and breaking it a relapse.
    """
    marks = frozenset(loaded)
    found = choose(
        actor,
        task,
        Filters(**filters, loaded=marks),
        limit=limit,
        budget=budget,
        action=action,
        automatic=automatic,
        session=session,
        serving=True,
    )
    return replace(
        found,
        memories=[item for item in found.memories if not _is_loaded(item.memory.pk, item.memory.text, marks)],
    )


def choose(
    actor: Actor,
    task: str,
    filters: Filters,
    *,
    limit: int,
    budget: int | None,
    action: ActionIn | None = None,
    automatic: bool = False,
    session: str | None = None,
    serving: bool = False,
) -> Recall:
    """Core memories come first and outside the limit, then cued ones. The budget holds for all."""
    query = index.Query(task) if task.strip() else None
    if action and not filters.core:  # a standing lesson that did not fit in the start still has its cues
        with_core = replace(filters, core=True).conditions(actor)
        conditions = (NOT_CORE, *with_core)
    else:
        with_core = conditions = filters.conditions(actor)
    now = timezone.now()
    core = [Fit(*row) for row in _core(actor, conditions).rows(now=now)] if filters.core else []
    met = cues.met_by(actor, with_core, action) if action else []
    cued = [Fit(each.memory_id, each.text, each.used_at) for each in met]
    habits = calibration.habits_of(actor.project) if automatic and query else None
    fits = ranking.Search(actor, query, conditions, habits).best(limit) if query else []
    threshold = scoring.threshold(fits, habits)
    relevant = sorted((fit for fit in fits if fit.score >= threshold), key=lambda fit: -fit.standing(now))
    relevant = [fit for fit in relevant if not _is_loaded(fit.memory_id, fit.text, filters.loaded)]
    passed = _served_in(actor, session, core + cued + relevant) if automatic and session else set()
    chosen, left_out = [], []
    room = math.inf if budget is None else budget
    for place, fit in enumerate(core + cued + relevant):
        if fit.memory_id in passed:
            continue
        passed.add(fit.memory_id)
        is_limited, is_ranked = place >= len(core), place >= len(core) + len(cued)
        if (limit > 0 or not is_limited) and (cost := tokens(fit.text)) <= room:
            chosen.append((fit, is_ranked))
            room -= cost
            limit -= is_limited
        else:
            left_out.append(fit)
    ids = [fit.memory_id for fit, _ in chosen]
    found = any(is_ranked for _, is_ranked in chosen) if query else None
    rows = usage.serve(actor, ids, session, found=found) if serving else usage.still_recallable(actor, ids)
    memories = {memory.pk: memory for memory in rows}
    recalled = [
        Recalled(memory, round(min(fit.standing(now), 1), 4), fit) if is_ranked else Recalled(memory, 1.0)
        for fit, is_ranked in chosen
        if (memory := memories.get(fit.memory_id))
    ]
    return Recall(recalled, left_out, [fit for fit in fits if fit.score < threshold], threshold, habits)


def _is_loaded(memory_id: str, text: str, marks: Collection[str]) -> bool:
    return bool(marks) and mark(memory_id, text) in marks


def _served_in(actor: Actor, session: str, fits: list[Fit]) -> set[str]:
    """An edit that was approved since is news."""
    ids = [fit.memory_id for fit in fits]
    served = Serving.objects.filter(memory__in=ids, token=actor.token_id, session=session_key(actor, session))
    return set(served.filter(revision=F("memory__revision__number")).values_list("memory", flat=True))


@prepared
def _core(actor: Actor, conditions: tuple[Q, ...]) -> QuerySet[Memory, Any]:
    core = Memory.objects.recallable(actor, Slot("now")).filter(*conditions, tier="core")
    return core.order_by("pk").values_list("pk", "text", "used_at")


def tokens(text: str) -> int:
    """An estimate that needs no model's tokenizer. A Chinese character is about one token."""
    wide = len(re.findall(f"[{CJK}]", text))
    return wide + math.ceil((len(text) - wide) / CHARACTERS_PER_TOKEN)
