"""Class two lessons as duplicate, conflict or related.

Similarity only says that two texts share a subject: a rule and its negation are as close as a rule and its
paraphrase. So a conflict is read from the words, and a merge needs the same words in the same order.
"""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from memgate.gate.claims import Claim, claim_of
from memgate.gate.conflicts import disagreement, quoted
from memgate.gate.gist import gist_of
from memgate.gate.types import Comparison, Relation
from memgate.gate.wording import fingerprint, words

__all__ = ["CLOSE", "compare", "fingerprint", "read_ahead"]

_RELATED = 0.36
CLOSE = 0.45  # from this closeness up, two lessons may be the same or conflict, whatever their words show
_SAME_SUBJECT = 0.5
_DUPLICATE = 0.68
_SAME_GIST = 0.95
_FILLER = re.compile(r"^(?:(?:please|note|remember|important|always|请|注 意)(?: that| to)? )+|\b(?:the|an) ")
_PROHIBITION = re.compile(r"^(?:do not|dont|never|不 要|禁 止|不 得|严 禁) ")


def compare(a: str, b: str, *, similarity: float | None) -> Comparison | None:
    """`similarity` is the embedder's cosine, or None without one. The result is None for unrelated texts."""
    first, second = claim_of(a), claim_of(b)
    closeness = _closeness(first, second, _without_shared_heading(a, b, similarity))
    may_be_same = similarity is None or max(similarity, closeness) >= _DUPLICATE
    if may_be_same and (fingerprint(a) == fingerprint(b) or _same_but_for_filler(a, b)):
        return Comparison(Relation.DUPLICATE, True, "The same words, apart from punctuation and filler.")
    may_share_gist = may_be_same or _closeness(first, second, None) >= _SAME_SUBJECT
    if may_share_gist and _same_but_for_filler(gist_of(a).text, gist_of(b).text):
        why = "They differ only in a heading, an example or a count."
        return Comparison(Relation.DUPLICATE, False, why, _SAME_GIST)
    closeness = min(closeness, _SAME_GIST)
    if closeness < _RELATED:
        return None
    if closeness >= _SAME_SUBJECT and (conflict := disagreement(first, second)):
        return Comparison(Relation.CONFLICT, False, conflict, closeness)
    if closeness >= _DUPLICATE:
        apart = _weightiest(first, first.weights.keys() - second.weights.keys())[:2]
        apart += _weightiest(second, second.weights.keys() - first.weights.keys())[:2]
        difference = f"They differ in {quoted(apart)}." if apart else "They share their main words."
        return Comparison(Relation.DUPLICATE, False, f"They may be one lesson. {difference}", closeness)
    shared = _weightiest(first, first.weights.keys() & second.weights.keys())
    why = f"Both mention {quoted(shared)}." if shared else "They may share a subject."
    return Comparison(Relation.RELATED, False, why, closeness)


def read_ahead(texts: Iterable[str]) -> None:
    """Does most of the work of comparing these, for a caller that is waiting for their similarity."""
    for text in texts:
        claim_of(text)


def _weightiest(claim: Claim, terms: set[str]) -> list[str]:
    mentions = [mention for mention in claim.mentions if mention.term in terms and mention.telling]
    return list(dict.fromkeys(mention.word for mention in sorted(mentions, key=lambda m: -m.weight)))


def _same_but_for_filler(a: str, b: str) -> bool:
    first, second = _without_filler(a), _without_filler(b)
    if any(text in (text.lower(), text.upper()) for text in (a, b)) and not re.search(r"-\w\w?\b", first):
        first, second = first.lower(), second.lower()  # one was typed without regard to case
    return bool(first) and first == second


@lru_cache(maxsize=1024)
def _without_filler(text: str) -> str:
    return _PROHIBITION.sub("never ", _FILLER.sub("", " ".join(words(text))))


def _without_shared_heading(a: str, b: str, similarity: float | None) -> float | None:
    """The embedder read the headings too, and so finds the lines of one section alike."""
    letters = zip(gist_of(a).heading, gist_of(b).heading, strict=False)
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], letters))
    if similarity is None or not shared:
        return similarity
    share = 2 * shared / (len(a) + len(b))
    return (similarity - share) / (1 - share)


def _closeness(a: Claim, b: Claim, similarity: float | None) -> float:
    """From 0 to 1: how surely the two are about the same thing."""
    shared = sum(min(weight, b.weights.get(term, 0.0)) for term, weight in a.weights.items())
    smaller, larger = sorted(sum(claim.weights.values()) for claim in (a, b))
    overlap = shared / (smaller**0.7 * larger**0.3) if smaller else 0.0
    by_words = math.pow(overlap, 0.7)
    if similarity is None:
        return by_words
    # An English model finds all Chinese alike, so there a cosine needs some words in common to count.
    chinese = max(a.chinese, b.chinese)
    if chinese > 0.3:
        return max(by_words, (by_words + min(similarity, 2 * by_words)) / 2)
    return max(0.6 * similarity + 0.4 * by_words, 0.85 * similarity, 0.85 * by_words)
