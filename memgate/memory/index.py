"""Keeping wordings searchable."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from memgate.core import jobs
from memgate.core.models import Job, Project
from memgate.core.prepared import execute
from memgate.core.transactions import is_changing
from memgate.errors import Unavailable
from memgate.gate.neighbours import fingerprint
from memgate.memory.models import Memory, Wording
from memgate.text.embed import DEFAULT_MODEL, Embedder, earlier_embedder, get_embedder
from memgate.text.embedders import Refused
from memgate.text.passages import abridged, passages
from memgate.text.tokenise import index_terms

logger = logging.getLogger(__name__)

Vector = NDArray[np.float32]
EMBED_BATCH = 64
WHOLE_CHARACTERS = 800

_APPROVE = """
    UPDATE memory_wording SET approved = true WHERE memory_id = %(memory)s AND text = %(text)s RETURNING id
"""

_threads = ThreadPoolExecutor(8, "memgate-embedding")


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


_last_embedded: ContextVar[Sequence[Embedded]] = ContextVar("last_embedded", default=())


def embed(texts: Sequence[str]) -> list[Embedded]:
    """Without a working embedder the texts come back bare, and `catch_up` gives them vectors later.

    No model runs inside `changing`. There, a text has a vector if it is stored, or was in the last call.
    """
    embedder = get_embedder()
    if is_changing():
        return [_at_hand(embedder, text) for text in texts]
    _last_embedded.set(embedded := _embed_with(embedder, texts))
    return embedded


def _at_hand(embedder: Embedder | None, text: str) -> Embedded:
    if not embedder:
        return Embedded(text)
    for embedded in _last_embedded.get():
        if (embedded.text, embedded.embedder) == (text, embedder.name):
            return embedded
    stored = Wording.objects.filter(fingerprint=fingerprint(text), text=text, embedder=embedder.name).first()
    if not stored:
        return Embedded(text)
    vector = np.asarray(stored.vector, dtype=np.float32)
    return Embedded(text, vector, embedder.name, embedder.coverage(text), embedder.floor)


class Embedding:
    """Texts that are embedded on another thread, so that the search by words need not wait."""

    def __init__(self, *texts: str, query: bool = False) -> None:
        self._texts, self._embedder = texts, get_embedder()
        self._future = _threads.submit(_embed_with, self._embedder, texts, query)

    def results(self) -> list[Embedded]:
        return self._future.result()

    def result(self) -> Embedded:
        return self.results()[0]


class Query(Embedding):
    """A task, read as a whole and then passage by passage. The work is bounded, however long it is."""

    def __init__(self, text: str) -> None:
        self.text, self.passages = text, passages(text)
        super().__init__(abridged(text, WHOLE_CHARACTERS), *self.passages, query=True)
        self.coverage = min(map(self._embedder.coverage, self._texts)) if self._embedder else 0.0

    def awaited(self) -> Self:
        """For making many, one after another."""
        self.results()
        return self

    def by_each_model(self, stored: set[str]) -> list[list[Embedded]]:
        """With the current model and, until `catch_up` has replaced its vectors, with the one before."""
        if not self._embedder:
            return []
        earlier = [earlier_embedder(name) for name in stored - {self._embedder.name}]
        queries = [self.results(), *(_embed_with(embedder, self._texts, True) for embedder in earlier)]
        return [readings for readings in queries if readings[0].vector is not None]


def embedder_name() -> str:
    return embedder.name if (embedder := get_embedder()) else ""


def _embed_with(embedder: Embedder | None, texts: Sequence[str], query: bool = False) -> list[Embedded]:
    if texts and embedder:
        try:
            vectors, floor = embedder.embed(list(texts), query=query), embedder.floor
        except Unavailable as error:
            logger.warning("Searching by words alone: %s", error)
        else:
            return [
                Embedded(text, vector, embedder.name, embedder.coverage(text), floor)
                for text, vector in zip(texts, vectors, strict=True)
            ]
    return [Embedded(text) for text in texts]


def wording_of(memory: Memory, embedded: Embedded, *, approved: bool = False) -> Wording:
    return Wording(
        approved=approved,
        memory=memory,
        text=embedded.text,
        fingerprint=fingerprint(embedded.text),
        terms=index_terms(embedded.text),
        vector=embedded.vector,
        embedder=embedded.embedder,
    )


def stored(memory: Memory) -> Embedded:
    """The memory's text with the vector that the index holds, for use under the project's lock."""
    wording = memory.wordings.filter(text=memory.text).exclude(vector=None).first()
    if not wording:
        return Embedded(memory.text)
    return Embedded(memory.text, np.asarray(wording.vector, np.float32), wording.embedder)


def ensure_wording(memory: Memory, text: str, *, approved: bool = False) -> None:
    asked = {"memory": memory.pk, "text": text}
    if not (execute(_APPROVE, asked) if approved else memory.wordings.filter(text=text).exists()):
        wording_of(memory, embed([text])[0], approved=approved).save()


def behind(project: Project, embedder: Embedder) -> QuerySet[Wording]:
    return Wording.objects.filter(memory__project=project).exclude(embedder=embedder.name)


def catch_up(job: Job) -> dict[str, int]:
    """Embeds wordings that have no vector from the current model."""
    embedder, done, last = get_embedder(), 0, 0
    if embedder:
        waiting = behind(job.project, embedder).only("text").order_by("pk")
        total = waiting.count()
        while batch := list(waiting.filter(pk__gt=last)[:EMBED_BATCH]):
            done += Wording.objects.bulk_update(_given_vectors(embedder, batch), ["vector", "embedder"])
            last = batch[-1].pk
            jobs.report_progress(job, done / max(total, done, 1))
    return {"embedded": done}


def _given_vectors(embedder: Embedder, wordings: list[Wording]) -> list[Wording]:
    """One that the model refuses is left out. It is still found by its words."""
    try:
        vectors = embedder.embed([each.text for each in wordings])
    except Refused as error:
        if len(wordings) > 1:
            return [each for wording in wordings for each in _given_vectors(embedder, [wording])]
        logger.warning("Wording %s has no vector: %s", wordings[0].pk, error)
        return []
    for wording, vector in zip(wordings, vectors, strict=True):
        wording.vector, wording.embedder = vector, embedder.name
    return wordings
