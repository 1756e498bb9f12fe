"""How well memories fit a task: by meaning, by BM25 and by exact identifiers."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from memgate.core.access import Actor
from memgate.memory import index, search
from memgate.memory.models import UNUSED_AFTER, Memory
from memgate.text.tokenise import exact_terms, query_terms

CUT_OFF = 0.29
NEAR_BEST = 2 / 3  # once one memory is relevant, so are those with this share of its score
WORDS_BESIDE_MEANING = 0.15
WORDS_ALONE = 0.7
UNUSED_WEIGHT = 0.8
BM25_SATURATION = 1.2
BM25_LENGTH_EFFECT = 0.5
# Most tasks say one of these, however rare it is among memories.
REQUEST_WORDS = frozenset(
    query_terms("add change create fix get help implement make need new set update use want write")
)

# How many memories each search gives. Under a filter, the second also sets how deep the index is read.
POOL_BY_WORDS = 25
POOL_BY_MEANING = 36
EXACT_WEIGHT = 3
# How many rows the search by words may read for each term, where the model reads all of the task or none.
ROWS_BESIDE_MEANING = 25
ROWS_ALONE = 100
FEWEST_TERMS = 6

NOT_CORE = ~Q(tier="core")
_WORDS_ONLY = index.Embedded("")


class Fit(NamedTuple):
    memory_id: str
    text: str
    used_at: datetime
    meaning: float = 0
    words: float = 0
    exact: float = 0
    shared_terms: tuple[str, ...] = ()

    @property
    def score(self) -> float:
        return self.meaning + self.words + self.exact

    def standing(self, at: datetime) -> float:
        """What it is ordered by. A long-unused memory sinks, and stays relevant."""
        return self.score * (UNUSED_WEIGHT if at - self.used_at > UNUSED_AFTER else 1)


class Search:
    """One task against the memories that the actor can recall, and that meet the conditions."""

    def __init__(self, actor: Actor, task: index.Embedding, conditions: Sequence[Q]) -> None:
        self._actor, self._among = actor, search.Among(recallable=True, conditions=(*conditions, NOT_CORE))
        self._task, self._exact = task, exact_terms(task.text)
        self._vocabulary = search.vocabulary(actor, self._among)
        asked = query_terms(task.text)
        terms = [term for term in asked if term not in REQUEST_WORDS] or asked
        self._rarity = {term: self._vocabulary.rarity(term) for term in terms}

    def best(self, count: int) -> list[Fit]:
        """The memories worth scoring, best first."""
        hits = self._by_words(self._task.coverage, count)
        queries = self._task.by_each_model()
        if self._task.coverage and not queries:  # the embedder has failed, so the words must reach further
            hits = self._by_words(0, count)
        for query in queries:
            if query.coverage:
                hits += search.nearest(self._actor, self._among, query, max(count, POOL_BY_MEANING))
        fits = [self._fit(hit, queries) for hit in {hit.memory_id: hit for hit in hits}.values()]
        return sorted(fits, key=lambda fit: (-fit.score, fit.memory_id))

    def fit(self, memory: Memory) -> Fit:
        hits = search.of_memory(self._actor, self._among, memory)
        if not hits:
            return Fit(memory.pk, memory.text, memory.used_at)
        return self._fit(hits[0], self._task.by_each_model())

    def _by_words(self, known: float, count: int) -> list[search.Hit]:
        weights = {
            t: rarity * (EXACT_WEIGHT if t in self._exact else 1) for t, rarity in self._rarity.items()
        }
        return search.holding(
            self._actor, self._among, self._groups(known), weights, max(count, POOL_BY_WORDS)
        )

    def _groups(self, known: float) -> list[tuple[str, ...]]:
        """What to look up. Common words add little to a score and much to the cost, so they go in pairs."""
        rows = max(len(self._rarity), FEWEST_TERMS) * (known * ROWS_BESIDE_MEANING + (1 - known) * ROWS_ALONE)
        terms = sorted(self._vocabulary.rarest_first(list(self._rarity)), key=lambda t: t not in self._exact)
        groups = self._vocabulary.affordable(terms, round(rows))
        # Whatever it costs, look up an identifier, and something when the model cannot stand in.
        if terms and (terms[0],) not in groups and (terms[0] in self._exact or not (groups or known > 0.5)):
            groups.append((terms[0],))
        return groups

    def _fit(self, hit: search.Hit, queries: Sequence[index.Embedded]) -> Fit:
        query = next((each for each in queries if each.embedder == hit.embedder), _WORDS_ONLY)
        shared = sorted(self._rarity.keys() & hit.terms)
        length = 1 + BM25_LENGTH_EFFECT * (len(hit.terms) / self._vocabulary.mean_length - 1)
        bm25 = exact = 0.0
        for term in shared:
            count, rarity = hit.terms.count(term), self._rarity[term]
            bm25 += rarity * count * (BM25_SATURATION + 1) / (count + BM25_SATURATION * length)
            if term in self._exact:
                exact = max(exact, rarity)
        # Words take over for the part of the task that the model cannot read.
        known = query.coverage
        weight = known * WORDS_BESIDE_MEANING + (1 - known) * WORDS_ALONE
        return Fit(
            hit.memory_id,
            hit.text,
            hit.used_at,
            meaning=known * max((hit.similarity(query) or 0) - query.floor, 0) / (1 - query.floor),
            words=weight * bm25 / math.sqrt(len(self._rarity) or 1),
            exact=CUT_OFF * exact,
            shared_terms=tuple(shared),
        )


def threshold(fits: Iterable[Fit]) -> float:
    """The score that a memory needs to be relevant, among these."""
    best = max((fit.score for fit in fits), default=0)
    return min(CUT_OFF, NEAR_BEST * best) if best >= CUT_OFF else CUT_OFF
