"""Which memories are worth scoring for a task, so that the cost barely grows with the store."""

from collections.abc import Sequence

from django.db.models import Q

from memgate.core.access import Actor
from memgate.memory import index, search
from memgate.memory.filters import NOT_CORE
from memgate.memory.habits import Habits
from memgate.memory.models import Memory
from memgate.memory.scoring import Fit, Scorer

# How many memories each search gives. Under a filter, the second also sets how deep the index is read.
POOL_BY_WORDS = 25
POOL_BY_MEANING = 36
POOL_BY_PASSAGE = 12
EXACT_WEIGHT = 3
PASSAGE_WEIGHT = 2
# How many rows the search by words may read for each term, where the model reads all of the task or none.
ROWS_BESIDE_MEANING = 25
ROWS_ALONE = 100
FEWEST_TERMS = 6


class Search:
    """One task against the memories that the actor can recall, and that meet the conditions."""

    def __init__(
        self, actor: Actor, task: index.Query, conditions: Sequence[Q], habits: Habits | None = None
    ) -> None:
        self._actor, self._among = actor, search.Among(recallable=True, conditions=(*conditions, NOT_CORE))
        self._task, (self._vocabulary, self._embedders) = task, search.survey(actor, self._among)
        self._scorer = Scorer(task, self._vocabulary, habits)

    def best(self, count: int, also: Memory | None = None) -> list[Fit]:
        """The memories worth scoring, best first."""
        hits = self._by_words(self._task.coverage, count)
        queries = self._task.by_each_model(self._embedders)
        if self._task.coverage and not queries:  # the embedder has failed, so the words must reach further
            hits = self._by_words(0, count)
        for whole, *passages in queries:
            wanted = [(whole, max(count, POOL_BY_MEANING)), *((each, POOL_BY_PASSAGE) for each in passages)]
            hits += search.nearest_to_each(self._actor, self._among, [w for w in wanted if w[0].coverage])
        if also:
            hits += search.of_memory(self._actor, self._among, also)
        return self._scorer.fits(hits, queries)

    def _by_words(self, known: float, count: int) -> list[search.Hit]:
        exact, spoken = self._scorer.exact, set[str]().union(*self._scorer.terms[1:2])
        weights = {
            term: weight * (EXACT_WEIGHT if term in exact else 1) * (PASSAGE_WEIGHT if term in spoken else 1)
            for term, weight in self._scorer.weights.items()
        }
        # A log is full of rare terms that no memory has, and only so many are weighed.
        likeliest = sorted(
            weights, key=lambda t: (t not in spoken and not self._vocabulary.count(t), -weights[t])
        )
        weights = {term: weights[term] for term in likeliest[: search.WEIGHED_TERMS]}
        return search.holding(
            self._actor, self._among, self._groups(known), weights, max(count, POOL_BY_WORDS)
        )

    def _groups(self, known: float) -> list[tuple[str, ...]]:
        """What to look up. Common words add little to a score and much to the cost, so they go in pairs."""
        asked, exact = list(self._scorer.weights), self._scorer.exact
        rows = max(len(asked), FEWEST_TERMS) * (known * ROWS_BESIDE_MEANING + (1 - known) * ROWS_ALONE)
        terms = sorted(self._vocabulary.rarest_first(asked), key=lambda term: term not in exact)
        groups = self._vocabulary.affordable(terms, round(rows))
        # Whatever it costs, look up an identifier, and something when the model cannot stand in.
        if terms and (terms[0],) not in groups and (terms[0] in exact or not (groups or known > 0.5)):
            groups.append((terms[0],))
        return groups
