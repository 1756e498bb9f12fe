"""Keeping wordings searchable, and finding the nearest ones."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import F, Func, IntegerField, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from numpy.typing import NDArray
from pgvector.django import CosineDistance, VectorField

from memgate.core.models import Job
from memgate.errors import Unavailable
from memgate.gate.neighbours import fingerprint
from memgate.memory.models import Memory, Wording
from memgate.text.embed import DEFAULT_MODEL, get_embedder
from memgate.text.tokenise import index_terms

logger = logging.getLogger(__name__)

Vector = NDArray[np.float32]
EMBED_BATCH = 64


@dataclass(frozen=True)
class Embedded:
    text: str
    vector: Vector | None = None
    embedder: str = ""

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
    if texts and (embedder := get_embedder()):
        try:
            vectors = embedder.embed(list(texts))
        except Unavailable as error:
            logger.warning("Searching by words alone: %s", error)
        else:
            return [
                Embedded(text, vector, embedder.name) for text, vector in zip(texts, vectors, strict=True)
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
    distinct = sorted(set(terms))
    shared = RawSQL("SELECT count(*) FROM unnest(%s::text[]) term WHERE term = ANY(terms)", [distinct])
    return list(wordings.filter(terms__overlap=distinct).order_by(shared.desc(), "pk")[:count])


def catch_up(job: Job) -> dict[str, int]:
    """Embeds wordings that have no vector from the current model."""
    embedder, done = get_embedder(), 0
    while embedder:
        behind = Wording.objects.filter(memory__project=job.project).exclude(embedder=embedder.name)
        batch = list(behind.only("text")[:EMBED_BATCH])
        if not batch:
            break
        for wording, vector in zip(batch, embedder.embed([wording.text for wording in batch]), strict=True):
            wording.vector, wording.embedder = vector, embedder.name
        done += Wording.objects.bulk_update(batch, ["vector", "embedder"])
    return {"embedded": done}
