"""Keeping wordings searchable, and finding the nearest ones."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import F, Func, IntegerField, Max, Min, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from numpy.typing import NDArray
from pgvector.django import CosineDistance, VectorField

from memgate.core import jobs
from memgate.core.models import Job, Project
from memgate.errors import Unavailable
from memgate.gate.neighbours import fingerprint
from memgate.memory.models import Memory, Wording
from memgate.text.embed import DEFAULT_MODEL, Embedder, earlier_embedder, get_embedder
from memgate.text.tokenise import index_terms

logger = logging.getLogger(__name__)

Vector = NDArray[np.float32]
EMBED_BATCH = 64


@dataclass(frozen=True)
class Embedded:
    text: str
    vector: Vector | None = None
    embedder: str = ""
    coverage: float = 0  # the share of the text that the model knows
    floor: float = 0  # see `Embedder.floor`

    @property
    def gate_vector(self) -> Vector | None:
        """The gate was fitted on the default model's vectors, and can read no other."""
        return self.vector if self.embedder == DEFAULT_MODEL else None

    def similarity(self, wording: Wording) -> float | None:
        if self.vector is None or wording.embedder != self.embedder:
            return None
        return float(self.vector @ np.asarray(wording.vector, dtype=np.float32))


def embed(texts: Sequence[str]) -> list[Embedded]:
    """Without a working embedder the texts come back bare, and `catch_up` gives them vectors later."""
    return _embed_with(get_embedder(), texts)


def embed_query(text: str) -> list[Embedded]:
    """With the current model and, until `catch_up` has replaced its vectors, with the one before."""
    current = get_embedder()
    if not current:
        return []
    # The ends of an index are cheap to read, unlike its distinct values.
    ends = Wording.objects.filter(embedder__gt="").aggregate(Min("embedder"), Max("embedder"))
    earlier = [earlier_embedder(name) for name in set(ends.values()) - {None, current.name}]
    queries = [_embed_with(embedder, [text])[0] for embedder in (current, *earlier)]
    return [query for query in queries if query.vector is not None]


def _embed_with(embedder: Embedder | None, texts: Sequence[str]) -> list[Embedded]:
    if texts and embedder:
        try:
            vectors, floor = embedder.embed(list(texts)), embedder.floor
        except Unavailable as error:
            logger.warning("Searching by words alone: %s", error)
        else:
            return [
                Embedded(text, vector, embedder.name, embedder.coverage(text), floor)
                for text, vector in zip(texts, vectors, strict=True)
            ]
    return [Embedded(text) for text in texts]


def add_wording(memory: Memory, embedded: Embedded) -> None:
    Wording.objects.create(
        memory=memory,
        text=embedded.text,
        fingerprint=fingerprint(embedded.text),
        terms=index_terms(embedded.text),
        vector=embedded.vector,
        embedder=embedded.embedder,
    )


def ensure_wording(memory: Memory, text: str) -> None:
    if not memory.wordings.filter(text=text).exists():
        add_wording(memory, embed([text])[0])


def nearest(wordings: QuerySet[Wording], embedded: Embedded, count: int) -> list[Wording]:
    if embedded.vector is None:
        return []
    dimensions = len(embedded.vector)
    # Written as in the index's definition, so that PostgreSQL uses it.
    comparable = wordings.alias(
        dimensions=Func(F("vector"), function="vector_dims", output_field=IntegerField())
    ).filter(dimensions=dimensions, embedder=embedded.embedder)
    distance = CosineDistance(Cast("vector", VectorField(dimensions=dimensions)), embedded.vector)
    return list(comparable.order_by(distance)[:count])


def sharing_terms(wordings: QuerySet[Wording], terms: Sequence[str], count: int) -> list[Wording]:
    return weighing_most(wordings, dict.fromkeys(terms, 1), count)


def weighing_most(wordings: QuerySet[Wording], weights: Mapping[str, float], count: int) -> list[Wording]:
    """The wordings whose distinct terms have the greatest total weight."""
    total = RawSQL(
        "SELECT sum((%s::jsonb -> term)::float) FROM (SELECT DISTINCT unnest(terms) AS term) AS held",
        [json.dumps(weights)],
    )
    return list(wordings.filter(terms__overlap=list(weights)).order_by(total.desc(), "pk")[:count])


def behind(project: Project, embedder: Embedder) -> QuerySet[Wording]:
    return Wording.objects.filter(memory__project=project).exclude(embedder=embedder.name)


def catch_up(job: Job) -> dict[str, int]:
    """Embeds wordings that have no vector from the current model."""
    embedder, done, last = get_embedder(), 0, 0
    if embedder:
        waiting = behind(job.project, embedder).only("text").order_by("pk")
        total = waiting.count()
        while batch := list(waiting.filter(pk__gt=last)[:EMBED_BATCH]):
            for wording, vector in zip(batch, embedder.embed([each.text for each in batch]), strict=True):
                wording.vector, wording.embedder = vector, embedder.name
            done += Wording.objects.bulk_update(batch, ["vector", "embedder"])
            last = batch[-1].pk
            jobs.report_progress(job, done / max(total, done, 1))
    return {"embedded": done}
