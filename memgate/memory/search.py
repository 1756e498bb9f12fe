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
from memgate.core.prepared import Slot, execute, prepared
from memgate.gate.wording import fingerprint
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
# As a subquery it runs once, before the scan that it guards.
_NARROWED = "(SELECT set_config('hnsw.ef_search', '{width:d}', true)) IS NOT NULL"
# The ends of an index are cheap to read, unlike its distinct values.
_SURVEY = """
    SELECT (SELECT coalesce(max(id), 0) FROM {counted}), min(embedder), max(embedder)
    FROM memory_wording WHERE embedder > ''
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
        return float(_decoded([self.vector])[0] @ query.vector)


def similarities(hits: Sequence[Hit], queries: Sequence[Embedded]) -> list[list[float]]:
    """For each hit, its cosine with each query. Where the two are not from one model, it is 0."""
    cosines = np.zeros((len(hits), len(queries)), np.float32)
    for model in {query.embedder for query in queries if query.vector is not None}:
        asked = {
            n: it.vector for n, it in enumerate(queries) if it.embedder == model and it.vector is not None
        }
        if stored := {n: hit.vector for n, hit in enumerate(hits) if hit.embedder == model and hit.vector}:
            product = _decoded(list(stored.values())) @ np.array(list(asked.values())).T
            cosines[np.ix_(list(stored), list(asked))] = product
    return cosines.tolist()


def _decoded(vectors: Sequence[bytes]) -> Vector:
    halves = np.frombuffer(b"".join(vectors), ">f2").reshape(len(vectors), -1)
    return halves[:, 2:].astype(np.float32)  # after a header of four bytes


def of_memory(actor: Actor, among: Among, memory: Memory) -> list[Hit]:
    return _hits(actor, _of_memory(actor, among).sql, memory=memory.pk)


def nearest(actor: Actor, among: Among, query: Embedded, count: int) -> list[Hit]:
    parts, values = _by_vector(actor, among, query, count)
    return _closest(_hits(actor, " UNION ALL ".join(parts), **values), query, count) if parts else []


def identical_and_nearest(
    actor: Actor, among: Among, query: Embedded, count: int, *, width: int
) -> tuple[list[Hit], list[Hit]]:
    """Those with its fingerprint, newest first, and the nearest. Call it in a transaction, for the rest of
    which the indexes are searched `width` wide."""
    parts, values = _by_vector(actor, among, query, count)
    identical = f"SELECT *, true FROM ({_identical(actor, among).sql}) AS same"
    near = (f"SELECT *, false FROM {part} AS near WHERE {_NARROWED.format(width=width)}" for part in parts)
    values |= {**actor.ids(), "now": timezone.now(), "fingerprint": fingerprint(query.text)}
    rows = execute(" UNION ALL ".join([identical, *near]), values, binary=True)
    same, others = ([Hit(*row) for *row, is_same in rows if is_same == wanted] for wanted in (True, False))
    return same, _closest(others, query, count)


def _by_vector(actor: Actor, among: Among, query: Embedded, count: int) -> tuple[list[str], dict[str, Any]]:
    """A query for each index."""
    if query.vector is None:
        return [], {}
    indexes = [True] if among.recallable else [True, False]
    parts = [f"({_nearest(actor, among, approved, len(query.vector), count).sql})" for approved in indexes]
    return parts, {"vector": _sent(query.vector), "embedder": query.embedder}


def _closest(hits: list[Hit], query: Embedded, count: int) -> list[Hit]:
    ranked = sorted(zip(similarities(hits, [query]), hits, strict=True), key=lambda pair: -pair[0][0])
    return [hit for _, hit in ranked[:count]]


def nearest_to_each(actor: Actor, among: Among, wanted: Sequence[tuple[Embedded, int]]) -> list[Hit]:
    """The approved wordings nearest to each of one model's queries, so many for each, in one statement."""
    parts, values = [], dict[str, Any]()
    for place, (query, count) in enumerate(wanted):
        if query.vector is not None:
            sql = _nearest(actor, among, True, len(query.vector), count).sql
            parts.append(f"({sql.replace('%(vector)s', f'%(vector{place})s')})")
            values |= {f"vector{place}": _sent(query.vector), "embedder": query.embedder}
    return _hits(actor, " UNION ALL ".join(parts), **values) if parts else []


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
    return _hits(actor, sql, wanted=wanted, **weighed)


def _lexeme(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"


def _hits(actor: Actor, sql: str, **values: Any) -> list[Hit]:
    return list(map(Hit._make, execute(sql, {**actor.ids(), "now": timezone.now(), **values}, binary=True)))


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


class Survey(NamedTuple):
    vocabulary: Vocabulary
    embedders: set[str]  # whose vectors are stored: two while one model replaces another


def survey(actor: Actor, among: Among) -> Survey:
    counted = MemoryRevision if among.recallable else Wording
    [(newest, *embedders)] = execute(_SURVEY.format(counted=counted._meta.db_table), {})
    return Survey(_vocabulary(actor, among, newest), set(embedders) - {None})


def _vocabulary(actor: Actor, among: Among, newest: int) -> Vocabulary:
    """Of the project's shared memories, so that no score tells anything about a private one."""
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
