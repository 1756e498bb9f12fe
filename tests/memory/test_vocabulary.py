import hashlib

from memgate.memory import vocabulary
from memgate.memory.vocabulary import Vocabulary

STORED = 30_000


def large_store():
    """A word `m<N>` is in every Nth memory."""
    rows = [
        (hashlib.sha256(str(n).encode()).hexdigest(), [f"m{m}" for m in (2, 3, 29, 31, 997) if n % m == 0])
        for n in range(STORED)
    ]
    return Vocabulary(sorted(rows)[: vocabulary.SAMPLE], newest=STORED)


def test_rare_terms_are_looked_up_alone_commoner_ones_in_pairs_and_the_commonest_not_at_all():
    known = large_store()
    terms = known.rarest_first(["m2", "m29", "m3", "m997", "unseen", "m31"])

    groups = [set(group) for group in known.affordable(terms, rows=150)]

    assert groups == [{"unseen"}, {"m997"}, {"m29", "m31"}]
    assert known.rarity("unseen") == 1 > known.rarity("m29") > known.rarity("m2") > 0


def test_it_is_read_again_once_the_store_has_grown():
    known = large_store()

    assert known.is_current(STORED + 100)
    assert not known.is_current(STORED + 3000)
    assert not Vocabulary([], newest=0).is_current(1)
