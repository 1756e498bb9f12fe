"""The approved memories that an agent gets for a task."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from memgate.core.access import Actor
from memgate.memory import ranking
from memgate.memory.filters import Filters
from memgate.memory.models import Memory, RecallDay, Serving, session_key
from memgate.memory.ranking import Fit
from memgate.text.tokenise import CJK

CHARACTERS_PER_TOKEN = 4
USE_PRECISION = timedelta(days=1)


@dataclass(frozen=True)
class Recalled:
    memory: Memory
    score: float
    fit: Fit | None = None  # a core memory is not ranked


@dataclass(frozen=True)
class Recall:
    memories: list[Recalled]
    left_out: list[Recalled]
    irrelevant: list[Fit]
    threshold: float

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
    **filters: Any,
) -> Recall:
    """Chooses memories and records that they were served. `filters` are the fields of `Filters`."""
    found = choose(actor, task, Filters(**filters), limit=limit, budget=budget)
    record_servings(actor, [item.memory for item in found.memories], session)
    if task.strip():
        _count(actor, found=any(item.fit for item in found.memories))
    return found


def choose(actor: Actor, task: str, filters: Filters, *, limit: int, budget: int | None) -> Recall:
    """Core memories come first and outside the limit. The budget holds for all."""
    now = timezone.now()
    eligible = filters.apply(actor, Memory.objects.recallable(actor, now))
    core = eligible.filter(tier="core").select_related("revision__decision").order_by("pk")
    fits = ranking.Search(task, eligible.exclude(tier="core")).best(limit) if task.strip() else []
    threshold = ranking.threshold(fits)
    wanted = [Recalled(memory, 1.0) for memory in core] + _ordered(fits, threshold, now)
    chosen, left_out = [], []
    room = math.inf if budget is None else budget
    for item in wanted:
        cost = tokens(item.memory.text)
        if cost <= room and (limit > 0 or not item.fit):
            chosen.append(item)
            room -= cost
            limit -= bool(item.fit)
        else:
            left_out.append(item)
    return Recall(chosen, left_out, [fit for fit in fits if fit.score < threshold], threshold)


def tokens(text: str) -> int:
    """An estimate that needs no model's tokenizer. A Chinese character is about one token."""
    wide = len(re.findall(f"[{CJK}]", text))
    return wide + math.ceil((len(text) - wide) / CHARACTERS_PER_TOKEN)


def _ordered(fits: list[Fit], threshold: float, now: datetime) -> list[Recalled]:
    relevant = sorted((fit for fit in fits if fit.score >= threshold), key=lambda fit: -fit.standing(now))
    return [Recalled(fit.memory, round(min(fit.standing(now), 1), 4), fit) for fit in relevant]


def record_servings(actor: Actor, memories: list[Memory], session: str | None) -> None:
    key, now = session_key(actor, session), timezone.now()
    servings = [
        Serving(memory=memory, revision=memory.revision.number, token=actor.token, session=key)
        for memory in sorted(memories, key=lambda memory: memory.pk)  # one order, so no two calls deadlock
        if memory.revision
    ]
    Serving.objects.bulk_create(servings, ignore_conflicts=True)
    for memory in memories:
        if now - memory.used_at > USE_PRECISION:
            Memory.objects.filter(pk=memory.pk).update(used_at=now)


def _count(actor: Actor, *, found: bool) -> None:
    today = {"project": actor.project, "day": timezone.now().date()}
    counts = {"asked": F("asked") + 1, "found": F("found") + int(found)}
    if not RecallDay.objects.filter(**today).update(**counts):
        RecallDay.objects.bulk_create([RecallDay(**today)], ignore_conflicts=True)
        RecallDay.objects.filter(**today).update(**counts)
