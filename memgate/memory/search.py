"""Finding wordings by fingerprint, by vector and by terms, at a cost that barely grows with the store."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import BooleanField, Case, F, FloatField, Func, IntegerField, Q, QuerySet, Value, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from django.utils import timezone
from pgvector import HalfVector
from pgvector.django import CosineDistance, HalfVectorField

from memgate.core.access import Actor
from memgate.core.prepared import Encoded, Slot, execute, prepared
from memgate.memory.index import Embedded
from memgate.memory.models import Lexemes, Memory, MemoryRevision, Wording
from memgate.memory.vocabulary import SAMPLE, Vocabulary

VOCABULARIES_KEPT = 64
WEIGHED_TERMS = 64


@dataclass(frozen=True)
class Among:
    """Which of the wordings that an actor may know of are searched."""

    recallable: bool  # only the present text of memories that are being served
    conditions: tuple[Q, ...] = ()

    def rows(self, actor: Actor) -> QuerySet[Any]:
        """One for each wording, with its columns under names that share one join."""
        columns = ("id", "text", "fingerprint", "terms", "vector", "embedder")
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
    similarity: float | None  # the cosine, if the wording has a vector from the query's model


def identical(actor: Actor, among: Among, fingerprint: str, query: Embedded) -> list[Hit]:
    """Newest first."""
    return _hits(_identical(actor, among), query, fingerprint=fingerprint)


def of_memory(actor: Actor, among: Among, memory: Memory, query: Embedded) -> list[Hit]:
    return _hits(_of_memory(actor, among), query, memory=memory.pk)


def nearest(actor: Actor, among: Among, query: Embedded, count: int) -> list[Hit]:
    return [] if query.vector is None else _hits(_nearest(actor, among, len(query.vector), count), query)


def holding(
    actor: Actor,
    among: Among,
    groups: Sequence[Sequence[str]],
    weights: Mapping[str, float],
    query: Embedded,
    count: int,
) -> list[Hit]:
    """Of the wordings that hold every term of some group, those whose terms weigh most."""
    if not groups:
        return []
    wanted = " | ".join(" & ".join(map(_lexeme, group)) for group in groups)
    heaviest = sorted(weights, key=lambda term: -weights[term])[:WEIGHED_TERMS]
    weighed = {"terms": heaviest, "weights": [float(weights[term]) for term in heaviest]}
    return _hits(_holding(actor, among, count), query, wanted=wanted, **weighed)


def _lexeme(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"


def _hits(statement: Any, query: Embedded, **values: Any) -> list[Hit]:
    vector = None if query.vector is None else Encoded(HalfVector(query.vector).to_binary())
    rows = statement.rows(now=timezone.now(), vector=vector, embedder=query.embedder, **values)
    return list(map(Hit._make, rows))


def _as_hits(rows: QuerySet[Memory]) -> QuerySet[Memory, Any]:
    cosine = Value(1) - CosineDistance("wording_vector", Slot("vector"))
    similarity = Case(When(wording_embedder=Slot("embedder"), then=cosine), output_field=FloatField())
    return rows.values_list("pk", "used_at", F("wording_text"), F("wording_terms"), similarity)


@prepared
def _identical(actor: Actor, among: Among) -> QuerySet[Memory, Any]:
    return _as_hits(among.rows(actor).filter(wording_fingerprint=Slot("fingerprint")).order_by("-wording_id"))


@prepared
def _of_memory(actor: Actor, among: Among) -> QuerySet[Memory, Any]:
    return _as_hits(among.rows(actor).filter(pk=Slot("memory")))


@prepared
def _nearest(actor: Actor, among: Among, dimensions: int, count: int) -> QuerySet[Memory, Any]:
    # Written as in the index's definition, so that PostgreSQL uses it.
    sized = among.rows(actor).alias(
        size=Func("wording_vector", function="vector_dims", output_field=IntegerField())
    )
    distance = CosineDistance(Cast("wording_vector", HalfVectorField(dimensions=dimensions)), Slot("vector"))
    return _as_hits(sized.filter(size=dimensions, wording_embedder=Slot("embedder")).order_by(distance))[
        :count
    ]


@prepared
def _holding(actor: Actor, among: Among, count: int) -> QuerySet[Memory, Any]:
    holds = Func(
        Lexemes("wording_terms"),
        Slot("wanted"),
        template="%(expressions)s::tsquery",
        arg_joiner=" @@ ",
        output_field=BooleanField(),
    )
    weight = RawSQL(
        "SELECT sum(weight) FROM unnest(%s::text[], %s::float[]) AS asked(term, weight)"
        " WHERE term = ANY(terms)",
        [Slot("terms"), Slot("weights")],
    )
    return _as_hits(among.rows(actor).filter(holds).order_by(weight.desc(nulls_last=True), "wording_id"))[
        :count
    ]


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
