"""Finding wordings by fingerprint, by vector and by terms, at a cost that barely grows with the store."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from django.db.models import (
    BinaryField,
    F,
    Func,
    IntegerField,
    Q,
    QuerySet,
)
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from django.utils import timezone
from pgvector import HalfVector
from pgvector.django import HalfVectorField, MaxInnerProduct

from memgate.core.access import Actor
from memgate.core.prepared import Prepared, Slot, execute, prepared
from memgate.memory.index import Embedded, Vector
from memgate.memory.models import Memory, MemoryRevision, Wording
from memgate.memory.vocabulary import SAMPLE, Vocabulary
from memgate.runtime.sessions import Encoded

VOCABULARIES_KEPT = 64
WEIGHED_TERMS = 64

# Wordings are ordered before they are joined, so that only as many memories are read as it takes.
_HEAVIEST_FIRST = """
    SELECT hit.* FROM (
        SELECT id, (
            SELECT sum(weight) FROM unnest(%(terms)s::text[], %(weights)s::float[]) AS asked(term, weight)
            WHERE term = ANY(terms)
        ) AS weight
        FROM memory_wording WHERE array_to_tsvector(terms) @@ %(wanted)s::tsquery
        ORDER BY weight DESC NULLS LAST, id OFFSET 0
    ) AS ranked, LATERAL ({hit} OFFSET 0) AS hit
    ORDER BY ranked.weight DESC NULLS LAST, ranked.id LIMIT {count:d}
"""


@dataclass(frozen=True)
class Among:
    """Which of the wordings that an actor may know of are searched."""

    recallable: bool  # only the present text of memories that are being served
    conditions: tuple[Q, ...] = ()

    def rows(self, actor: Actor) -> QuerySet[Any]:
        """One for each wording, with its columns under names that share one join."""
        columns = ("id", "text", "fingerprint", "terms", "vector", "embedder", "approved")
        memories = Memory.objects.all()
        memories = memories.recallable(actor, Slot("now")) if self.recallable else memories.visible_to(actor)
        rows: QuerySet[Any] = memories.filter(*self.conditions).alias(
            **{f"wording_{c}": F(f"wordings__{c}") for c in columns}
        )
        return (
            rows.filter(wording_text=F("text")) if self.recallable else rows.filter(wording_id__isnull=False)
        )


class Hit(NamedTuple):
    memory_id: str
    used_at: datetime
    text: str
    terms: list[str]
    embedder: str
    vector: bytes | None  # in pgvector's binary form

    def similarity(self, query: Embedded) -> float | None:
        """The cosine, if the wording has a vector from the query's model."""
        if self.vector is None or query.vector is None or self.embedder != query.embedder:
            return None
        return float(np.frombuffer(self.vector, ">f2", offset=4).astype(np.float32) @ query.vector)


def identical(actor: Actor, among: Among, fingerprint: str) -> list[Hit]:
    """Newest first."""
    return _hits(_identical(actor, among), fingerprint=fingerprint)


def of_memory(actor: Actor, among: Among, memory: Memory) -> list[Hit]:
    return _hits(_of_memory(actor, among), memory=memory.pk)


def nearest(actor: Actor, among: Among, query: Embedded, count: int) -> list[Hit]:
    if query.vector is None:
        return []
    asked = {"vector": _sent(query.vector), "embedder": query.embedder}
    hits = _hits(_nearest(actor, among, True, len(query.vector), count), **asked)
    if among.recallable:
        return hits
    hits += _hits(_nearest(actor, among, False, len(query.vector), count), **asked)
    return sorted(hits, key=lambda hit: -(hit.similarity(query) or 0))[:count]


def nearest_to_each(actor: Actor, among: Among, wanted: Sequence[tuple[Embedded, int]]) -> list[Hit]:
    """The approved wordings nearest to each of one model's queries, so many for each, in one statement."""
    parts, values = [], dict[str, Any](actor.ids(), now=timezone.now())
    for place, (query, count) in enumerate(wanted):
        if query.vector is not None:
            sql = _nearest(actor, among, True, len(query.vector), count).sql
            parts.append(f"({sql.replace('%(vector)s', f'%(vector{place})s')})")
            values |= {f"vector{place}": _sent(query.vector), "embedder": query.embedder}
    return list(map(Hit._make, execute(" UNION ALL ".join(parts), values))) if parts else []


def _sent(vector: Vector) -> Encoded:
    return Encoded(HalfVector(vector).to_binary())


def holding(
    actor: Actor, among: Among, groups: Sequence[Sequence[str]], weights: Mapping[str, float], count: int
) -> list[Hit]:
    """Of the wordings that hold every term of some group, those whose terms weigh most."""
    if not groups:
        return []
    wanted = " | ".join(" & ".join(map(_lexeme, group)) for group in groups)
    heaviest = sorted(weights, key=lambda term: -weights[term])[:WEIGHED_TERMS]
    weighed = {"terms": heaviest, "weights": [float(weights[term]) for term in heaviest]}
    sql = _HEAVIEST_FIRST.format(hit=_ranked(actor, among).sql, count=count)
    return list(
        map(Hit._make, execute(sql, {**actor.ids(), "now": timezone.now(), "wanted": wanted, **weighed}))
    )


def _lexeme(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"


def _hits(statement: Prepared[Memory], **values: Any) -> list[Hit]:
    return list(map(Hit._make, statement.rows(now=timezone.now(), **values)))


def _as_hits(rows: QuerySet[Memory]) -> QuerySet[Memory, Any]:
    vector = Func("wording_vector", function="halfvec_send", output_field=BinaryField())
    columns = (F(f"wording_{name}") for name in ("text", "terms", "embedder"))
    return rows.values_list("pk", "used_at", *columns, vector)


@prepared
def _identical(actor: Actor, among: Among) -> QuerySet[Memory, Any]:
    return _as_hits(among.rows(actor).filter(wording_fingerprint=Slot("fingerprint")).order_by("-wording_id"))


@prepared
def _of_memory(actor: Actor, among: Among) -> QuerySet[Memory, Any]:
    return _as_hits(among.rows(actor).filter(pk=Slot("memory")))


@prepared
def _nearest(
    actor: Actor, among: Among, approved: bool, dimensions: int, count: int
) -> QuerySet[Memory, Any]:
    # Written as in the indexes' definition, so that PostgreSQL uses one.
    size = Func("wording_vector", function="vector_dims", output_field=IntegerField())
    indexed = among.rows(actor).alias(size=size).filter(size=dimensions, wording_approved=approved)
    distance = MaxInnerProduct(Cast("wording_vector", HalfVectorField(dimensions=dimensions)), Slot("vector"))
    return _as_hits(indexed.filter(wording_embedder=Slot("embedder")).order_by(distance))[:count]


@prepared
def _ranked(actor: Actor, among: Among) -> QuerySet[Memory, Any]:
    return _as_hits(among.rows(actor).filter(wording_id=RawSQL("ranked.id", [])))


_vocabularies: dict[tuple[str, bool], Vocabulary] = {}
_vocabularies_lock = threading.Lock()


def vocabulary(actor: Actor, among: Among) -> Vocabulary:
    """Of the project's shared memories, so that no score tells anything about a private one."""
    counted = MemoryRevision if among.recallable else Wording
    [(newest,)] = execute(f"SELECT coalesce(max(id), 0) FROM {counted._meta.db_table}", {})
    key = (actor.project.pk, among.recallable)
    known = _vocabularies.get(key)
    if not known or not known.is_current(newest):
        sample = _sample(Actor.system(actor.project), Among(among.recallable))
        known = Vocabulary(sample.rows(now=timezone.now()), newest)
        with _vocabularies_lock:
            _vocabularies.pop(key, None)
            _vocabularies[key] = known
            if len(_vocabularies) > VOCABULARIES_KEPT:
                del _vocabularies[next(iter(_vocabularies))]
    return known


@prepared
def _sample(actor: Actor, among: Among) -> QuerySet[Memory, Any]:
    ordered = among.rows(actor).order_by("wording_fingerprint")
    return ordered.values_list(F("wording_fingerprint"), F("wording_terms"))[:SAMPLE]
