"""How well a memory fits a task: by meaning, by BM25 and by exact identifiers. It needs no database."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from memgate.memory import index
from memgate.memory.habits import Habits
from memgate.memory.models import UNUSED_AFTER
from memgate.memory.search import Hit, similarities
from memgate.memory.vocabulary import Vocabulary
from memgate.text.tokenise import exact_terms, query_terms

CUT_OFF = 0.29
# Once one memory is relevant, so are those with this share of its score, if they reach the least.
NEAR_BEST = 0.4
LEAST = 0.19
WORDS_BESIDE_MEANING = 0.15
WORDS_ALONE = 0.7
UNREAD_MEANING = 0.3  # what a vector is worth for text that the model reads badly, where words bear it out
ASIDE_WEIGHT = 0.85  # of a passage that is not the likeliest
UNUSED_WEIGHT = 0.8
BM25_SATURATION = 1.2
BM25_LENGTH_EFFECT = 0.5
# Most tasks say one of these, however rare it is among memories.
REQUEST_WORDS = frozenset(
    query_terms("add change create fix get help implement make need new set update use want write")
)

# When nobody asked. Real prompts are too terse for their vectors to say much.
WORDS_UNASKED = 0.3
HUB_WEIGHT = 0.5
CROWD_WEIGHT = 0.5
CROWD_PLACE = 10
SMALL_STORE_STEP = 0.01  # for each memory fewer than that, as each is one chance fewer of a stray match
MOST_UNASKED = 3

_WORDS_ONLY = index.Embedded("")


class Fit(NamedTuple):
    memory_id: str
    text: str
    used_at: datetime
    meaning: float = 0
    words: float = 0
    exact: float = 0
    hub: float = 0  # for being near the project's prompts in general
    crowd: float = 0  # for a prompt that many memories fit; negative in a small store
    shared_terms: tuple[str, ...] = ()
    passage: str = ""  # the part of a long task that it fits

    @property
    def score(self) -> float:
        return self.meaning + self.words + self.exact - self.hub - self.crowd

    def standing(self, at: datetime) -> float:
        """What it is ordered by. A long-unused memory sinks, and stays relevant."""
        return self.score * (UNUSED_WEIGHT if at - self.used_at > UNUSED_AFTER else 1)


class _Reading(NamedTuple):
    """The whole task, or one passage of it, as one model reads it."""

    passage: str
    terms: set[str]
    weight: float
    by_words: float
    known: float
    floor: float


class Scorer:
    """For one task. With `habits`, nobody asked."""

    def __init__(self, task: index.Query, vocabulary: Vocabulary, habits: Habits | None) -> None:
        self._passages, self._vocabulary, self._habits = ["", *task.passages], vocabulary, habits
        self.exact = exact_terms(task.text)
        self.terms = [_asked(text) for text in (task.text, *task.passages)]  # of the whole, and each passage
        self.weights = {
            term: vocabulary.rarity(term) * (habits.weight(term) if habits else 1)
            for term in sorted(set[str]().union(*self.terms))
        }

    def fits(self, hits: Iterable[Hit], queries: Sequence[Sequence[index.Embedded]]) -> list[Fit]:
        """Best first. `queries` has, for each model, the whole task and its passages."""
        by_model = {readings[0].embedder: readings for readings in queries}
        unread = [_WORDS_ONLY] * len(self.terms)
        centre = self._habits.centre if self._habits else _WORDS_ONLY
        distinct = {hit.memory_id: hit for hit in hits}.values()
        table = []
        for model in {hit.embedder for hit in distinct}:
            own, asked = [hit for hit in distinct if hit.embedder == model], by_model.get(model, unread)
            readings = self._readings(asked)
            for hit, (central, *cosines) in zip(own, similarities(own, [centre, *asked]), strict=True):
                table.append(self._by_reading(hit, readings, cosines, central))
        if self._habits:
            crowds = [self._crowd(column) for column in zip(*table, strict=True)]
            table = [[fit._replace(crowd=c) for fit, c in zip(row, crowds, strict=True)] for row in table]
        fits = (max(row, key=lambda fit: fit.score) if len(row) > 1 else row[0] for row in table)
        return sorted(fits, key=lambda fit: (-fit.score, fit.memory_id))

    def _crowd(self, fits: Sequence[Fit]) -> float:
        if len(fits) < CROWD_PLACE:
            return -SMALL_STORE_STEP * max(CROWD_PLACE - max(len(fits), self._vocabulary.sampled), 0)
        return CROWD_WEIGHT * max(sorted(fit.score for fit in fits)[-CROWD_PLACE], 0)

    def _readings(self, queries: Sequence[index.Embedded]) -> list[_Reading]:
        beside = WORDS_UNASKED if self._habits else WORDS_BESIDE_MEANING
        readings = []
        for place, (terms, query) in enumerate(zip(self.terms, queries, strict=True)):
            known, weight = query.coverage, ASIDE_WEIGHT if place > 1 else 1
            # Words take over for the part of the task that the model cannot read.
            by_words = weight * (known * beside + (1 - known) * WORDS_ALONE) / math.sqrt(len(terms) or 1)
            readings.append(_Reading(self._passages[place], terms, weight, by_words, known, query.floor))
        return readings

    def _by_reading(
        self, hit: Hit, readings: Sequence[_Reading], cosines: Sequence[float], central: float
    ) -> list[Fit]:
        damping = BM25_SATURATION * (
            1 + BM25_LENGTH_EFFECT * (len(hit.terms) / self._vocabulary.mean_length - 1)
        )
        bm25, exact = {}, 0.0
        for term in sorted(self.weights.keys() & hit.terms):
            count = hit.terms.count(term)
            bm25[term] = self.weights[term] * count * (BM25_SATURATION + 1) / (count + damping)
            if term in self.exact:
                exact = max(exact, CUT_OFF * self.weights[term])
        hub = HUB_WEIGHT * _above(central, readings[0].floor) if central else 0
        fits = []
        for (passage, terms, weight, by_words, known, floor), cosine in zip(readings, cosines, strict=True):
            shared = tuple(filter(terms.__contains__, bm25))
            trust = known + (1 - known) * UNREAD_MEANING * bool(shared)
            meaning, words = (
                weight * trust * _above(cosine, floor),
                by_words * sum(map(bm25.__getitem__, shared)),
            )
            fits.append(
                Fit(
                    hit.memory_id,
                    hit.text,
                    hit.used_at,
                    meaning,
                    words,
                    exact,
                    trust * hub,
                    0,
                    shared,
                    passage,
                )
            )
        return fits


def threshold(fits: Sequence[Fit], habits: Habits | None) -> float:
    """The score that a memory needs to be relevant, among these. The best comes first."""
    if habits:
        return max(habits.bar, fits[MOST_UNASKED - 1].score) if len(fits) >= MOST_UNASKED else habits.bar
    best = fits[0].score if fits else 0
    return min(CUT_OFF, max(NEAR_BEST * best, LEAST)) if best >= CUT_OFF else CUT_OFF


def _asked(text: str) -> set[str]:
    terms = set(query_terms(text))
    return terms - REQUEST_WORDS or terms


def _above(cosine: float, floor: float) -> float:
    return max(cosine - floor, 0) / (1 - floor)
