"""How well memories fit a task: by meaning, by BM25 and by exact identifiers."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, QuerySet

from memgate.memory import index
from memgate.memory.models import Memory, Wording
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

POOL = 50
SAMPLE = 1000
COMMON = 20  # in a full sample, a term in more memories than this is too common to search by
# A small store says little about words, so it is read as part of one this large, of typical memories.
PRIOR_SIZE = 100
PRIOR_LENGTH = 20


@dataclass(frozen=True)
class Fit:
    memory: Memory
    meaning: float = 0
    words: float = 0
    exact: float = 0
    shared_terms: tuple[str, ...] = ()

    @property
    def score(self) -> float:
        return self.meaning + self.words + self.exact

    def standing(self, at: datetime) -> float:
        """What it is ordered by. A long-unused memory sinks, and stays relevant."""
        return self.score * (UNUSED_WEIGHT if self.memory.is_unused(at) else 1)


class Search:
    """One task against a set of memories. Term statistics come from a sample, which bounds their cost."""

    def __init__(self, task: str, memories: QuerySet[Memory]) -> None:
        self._wordings = _current_wordings(memories)
        self._queries = {query.embedder: query for query in index.embed_query(task)}
        self._exact = exact_terms(task)
        sample = list(self._wordings.order_by("fingerprint").values_list("terms", flat=True)[:SAMPLE])
        self._frequency = Counter(term for held in sample for term in set(held))
        self._is_sampled = len(sample) == SAMPLE
        size = max(len(sample), PRIOR_SIZE)
        self._mean_length = (sum(map(len, sample)) + PRIOR_LENGTH * (size - len(sample))) / size or 1
        terms = [term for term in query_terms(task) if term not in REQUEST_WORDS] or query_terms(task)
        self._rarity = {term: _idf(max(self._frequency[term], 1), size) / _idf(1, size) for term in terms}

    def best(self, count: int) -> list[Fit]:
        """The memories worth scoring, best first."""
        count = max(count, POOL)
        wordings = self._wordings.select_related("memory__revision__decision")
        pool = index.weighing_most(wordings, self._search_terms(), count)
        for query in self._queries.values():
            pool += index.nearest(wordings, query, count)
        fits = {wording.memory_id: self._fit(wording) for wording in pool}
        return sorted(fits.values(), key=lambda fit: (-fit.score, fit.memory.pk))

    def fit(self, memory: Memory) -> Fit:
        wording = memory.wordings.filter(text=memory.text).first()
        return self._fit(wording) if wording else Fit(memory)

    def _search_terms(self) -> dict[str, float]:
        rare = [term for term in self._rarity if not self._is_sampled or self._frequency[term] <= COMMON]
        terms = rare or sorted(self._rarity, key=self._frequency.__getitem__)[:1]
        return {term: self._rarity[term] * (3 if term in self._exact else 1) for term in terms}

    def _fit(self, wording: Wording) -> Fit:
        counts = Counter(term for term in wording.terms if term in self._rarity)
        length = 1 + BM25_LENGTH_EFFECT * (len(wording.terms) / self._mean_length - 1)
        bm25 = sum(
            self._rarity[term] * count * (BM25_SATURATION + 1) / (count + BM25_SATURATION * length)
            for term, count in counts.items()
        )
        # Words take over for the part of the task that the model cannot read.
        query = self._queries.get(wording.embedder)
        known, cosine = (query.coverage, _above_floor(query, wording)) if query else (0, 0)
        weight = known * WORDS_BESIDE_MEANING + (1 - known) * WORDS_ALONE
        return Fit(
            wording.memory,
            meaning=known * cosine,
            words=weight * bm25 / math.sqrt(len(self._rarity) or 1),
            exact=CUT_OFF * max((self._rarity[term] for term in self._exact & counts.keys()), default=0),
            shared_terms=tuple(counts),
        )


def threshold(fits: Iterable[Fit]) -> float:
    """The score that a memory needs to be relevant, among these."""
    best = max((fit.score for fit in fits), default=0)
    return min(CUT_OFF, NEAR_BEST * best) if best >= CUT_OFF else CUT_OFF


def _above_floor(query: index.Embedded, wording: Wording) -> float:
    return max((query.similarity(wording) or 0) - query.floor, 0) / (1 - query.floor)


def _current_wordings(memories: QuerySet[Memory]) -> QuerySet[Wording]:
    return Wording.objects.filter(memory__in=memories, text=F("memory__text"))


def _idf(frequency: int, size: int) -> float:
    return math.log(1 + (size - frequency + 0.5) / (frequency + 0.5))
