"""The approved memories that fit a task, by meaning and by words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import F, QuerySet
from django.utils import timezone
from pathspec import GitIgnoreSpec

from memgate.core.access import Actor
from memgate.memory import index
from memgate.memory.models import Memory, Serving, Wording, session_key
from memgate.text.embed import get_embedder
from memgate.text.tokenise import query_terms

POOL = 50
WORD_WEIGHT = 0.4
CUT_OFF = 0.3
CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Recalled:
    memory: Memory
    score: float


@dataclass(frozen=True)
class Recall:
    memories: list[Recalled]
    omitted: int


def recall(
    actor: Actor,
    task: str,
    *,
    limit: int = 5,
    budget: int | None = None,
    paths: Sequence[str] = (),
    tags: Sequence[str] = (),
    session: str | None = None,
) -> Recall:
    relevant = [item for item in _ranked(actor, task) if _applies(item.memory, paths, tags)]
    chosen: list[Recalled] = []
    room = math.inf if budget is None else budget * CHARACTERS_PER_TOKEN
    for item in relevant:
        if len(chosen) < limit and len(item.memory.text) <= room:
            chosen.append(item)
            room -= len(item.memory.text)
    key = session_key(actor, session)
    servings = [
        Serving(memory=item.memory, revision=item.memory.revision.number, token=actor.token, session=key)
        for item in chosen
        if item.memory.revision
    ]
    Serving.objects.bulk_create(servings, ignore_conflicts=True)
    return Recall(chosen, omitted=len(relevant) - len(chosen))


def _ranked(actor: Actor, task: str) -> list[Recalled]:
    memories = Memory.objects.recallable(actor, timezone.now())
    wordings = Wording.objects.filter(memory__in=memories, text=F("memory__text"))
    embedded, terms, embedder = index.embed([task])[0], query_terms(task), get_embedder()
    loaded = wordings.select_related("memory__revision")
    pool = set(index.nearest(loaded, embedded, POOL)) | set(index.sharing_terms(loaded, terms, POOL))
    weights = _term_weights(wordings, terms)
    known = embedder.coverage(task) if embedder and embedded.vector is not None else 0
    scored = []
    for wording in pool:
        words = sum(weights[term] for term in weights.keys() & wording.terms) / (sum(weights.values()) or 1)
        meaning = (embedded.similarity(wording) or 0) * known
        scored.append(Recalled(wording.memory, meaning + words * (1 - known + known * WORD_WEIGHT)))
    return sorted((item for item in scored if item.score >= CUT_OFF), key=lambda item: -item.score)


def _term_weights(wordings: QuerySet[Wording], terms: Sequence[str]) -> dict[str, float]:
    total = wordings.count()
    holding = wordings.filter(terms__overlap=terms).values_list("terms", flat=True)
    frequency = Counter(term for held in holding for term in set(held))
    return {term: math.log(1 + (total + 1) / max(frequency[term], 1)) for term in terms}


def _applies(memory: Memory, paths: Sequence[str], tags: Sequence[str]) -> bool:
    if tags and memory.tags and not set(tags) & set(memory.tags):
        return False
    return (
        not paths or memory.scope != "path" or any(GitIgnoreSpec.from_lines(memory.paths).match_files(paths))
    )
