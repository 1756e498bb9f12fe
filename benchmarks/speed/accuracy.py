"""What the indexes and the bounded pool of candidates lose, against reading every memory."""

from collections.abc import Sequence
from statistics import mean

import numpy as np
from django.utils import timezone
from pgvector import HalfVector

from memgate.core.access import Actor
from memgate.core.prepared import execute
from memgate.memory import index, ranking, recall, scoring, search
from memgate.memory.filters import Filters
from memgate.memory.models import Memory

NEAREST = 10
SERVED = 5
SCORED_IN_FULL = 20  # tasks; scoring every memory in Python is slow


def measure(actor: Actor, tasks: Sequence[str], tags: Sequence[str | None]) -> dict[str, float]:
    live = Memory.objects.recallable(actor, timezone.now())
    stored = list(live.order_by("pk").values_list("pk", "used_at", "text", "wordings__terms", "tags"))
    sent = dict(execute("SELECT memory_id, halfvec_send(vector) FROM memory_wording", {}))
    vectors = np.array([HalfVector.from_binary(sent[row[0]]).to_numpy() for row in stored], dtype=np.float32)
    stored_tags = np.array([row[-1][0] for row in stored])
    nearest, served = [], []
    for task, tag in zip(tasks, tags, strict=True):
        embedding, filters = index.Query(task), Filters(tags=[tag] if tag else [])
        query = embedding.result()
        eligible = np.flatnonzero(stored_tags == tag) if tag else np.arange(len(stored))
        cosines = vectors @ query.vector
        ranked = ranking.Search(actor, embedding, filters.conditions(actor))
        if query.coverage > 0.5:  # the model does not read Chinese, and recall goes by words there
            exact = {stored[place][0] for place in eligible[np.argsort(-cosines[eligible])[:NEAREST]]}
            found = search.nearest(actor, ranked._among, query, ranking.POOL_BY_MEANING)
            best = sorted(found, key=lambda hit: -hit.similarity(query))[:NEAREST]
            nearest.append(len(exact & {hit.memory_id for hit in best}) / len(exact))
        if len(served) < SCORED_IN_FULL:
            hits = (
                search.Hit(*stored[place][:-1], query.embedder, sent[stored[place][0]]) for place in eligible
            )
            fits = ranked._scorer.fits(hits, [embedding.results()])[:SERVED]
            if wanted := {fit.memory_id for fit in fits if fit.score >= scoring.threshold(fits, None)}:
                chosen = recall.choose(actor, task, filters, limit=SERVED, budget=None).memories
                served.append(len(wanted & {item.memory.pk for item in chosen}) / len(wanted))
    return {"nearest": mean(nearest), "served": mean(served)}
