"""The ways in which two lessons on one subject can disagree."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from memgate.gate import lexicon
from memgate.gate.claims import Claim, Mention, Quantity

_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "min": 60, "h": 3600, "hou": 3600, "day": 86400}


def disagreement(a: Claim, b: Claim, closeness: float) -> str | None:
    """A sentence that names what the two disagree on, or None."""
    return (
        _numbers(a, b, closeness)
        or _stances(a, b, closeness)
        or _choices(a, b, closeness)
        or _one_swap(a, b)
        or _reversal(a, b)
    )


def _numbers(a: Claim, b: Claim, closeness: float) -> str | None:
    first, second = ({_amount(quantity) for quantity in claim.quantities} for claim in (a, b))
    for x in (quantity for quantity in a.quantities if _amount(quantity) not in second):
        for y in (quantity for quantity in b.quantities if _amount(quantity) not in first):
            if (x.about & y.about and closeness >= 0.5) or closeness >= 0.75:
                return f"The numbers differ: {f'{x.value} {x.unit}'.strip()} and {f'{y.value} {y.unit}'.strip()}."
    return None


def _amount(quantity: Quantity) -> str:
    """So that 60 s and 1 minute agree."""
    if (factor := _SECONDS.get(quantity.unit[:3])) and quantity.value.replace(".", "", 1).isdecimal():
        return f"{float(quantity.value) * factor:g} s"
    return quantity.value + (quantity.unit[:1] if lexicon.UNITS.get(quantity.unit) == "size" else "")


def _stances(a: Claim, b: Claim, closeness: float) -> str | None:
    """One asks for what the other rules out."""
    flipped = _ruled_out(a, b) | _ruled_out(b, a)
    if not flipped:
        return None
    agreed = _weight(a, (a.denied & b.denied) - flipped)
    share = max(
        _weight(claim, _ruled_out(claim, other)) / (_weight(claim, claim.denied - claim.affirmed) or 1)
        for claim, other in ((a, b), (b, a))
    )
    both_ways = bool(_ruled_out(a, b) and _ruled_out(b, a))
    weight = _weight(a, flipped)
    if weight <= agreed or (weight < 1 and closeness < 0.8):
        return None
    if closeness >= 0.45 and (
        share >= 0.5 or (both_ways and share >= 0.3) or (closeness >= 0.7 and weight >= 2)
    ):
        words = [a.word(term) for term in sorted(flipped, key=lambda term: (-a.weights[term], term))]
        return f"One rules out what the other asks for or allows: {_quoted(list(dict.fromkeys(words))[:3])}."
    return None


def _ruled_out(claim: Claim, other: Claim) -> frozenset[str]:
    """What `claim` denies and `other` affirms, leaving aside the subject that both speak of both ways."""
    return ((claim.denied - claim.affirmed) & other.affirmed) - other.denied


def _choices(a: Claim, b: Claim, closeness: float) -> str | None:
    """Each picks another of a set of rivals, or the opposite word."""
    only_a, only_b = a.affirmed - b.affirmed, b.affirmed - a.affirmed
    for group in lexicon.RIVALS if closeness >= 0.45 else ():
        if (x := only_a & group) and (y := only_b & group):
            return f"They choose differently: {_quoted([a.word(min(x)), b.word(min(y))])}."
    if closeness < 0.65 or bool(a.denied) != bool(b.denied):
        return None
    only_a, only_b = a.words - b.words, b.words - a.words
    for one, other in lexicon.OPPOSITES:
        for left, right in ((one, other), (other, one)):
            if (x := only_a & left) and (y := only_b & right):
                return f"They say the opposite: {_quoted([a.word(min(x)), b.word(min(y))])}."
    return None


def _one_swap(a: Claim, b: Claim) -> str | None:
    """The same sentence with another name in one place."""
    first, second = _spine(a), _spine(b)
    matcher = SequenceMatcher(None, [m.term for m in first], [m.term for m in second], autojunk=False)
    swaps = [(first[i:j], second[k:n]) for tag, i, j, k, n in matcher.get_opcodes() if tag == "replace"]
    kept = sum(block.size for block in matcher.get_matching_blocks())
    if len(swaps) != 1 or kept < max(1, min(len(first), len(second)) / 2):
        return None
    old, new = ([m for m in side if m.named and not m.denied] for side in swaps[0])
    if old and new and old[0].term not in b.weights and new[0].term not in a.weights:
        return f"They name different things in the same place: {_quoted([old[0].word, new[0].word])}."
    return None


def _reversal(a: Claim, b: Claim) -> str | None:
    """The same words, with two of them changing places: "lint before build", "build before lint"."""
    for pivot in ("before", "after"):
        sides = [_around(claim, lexicon.term(pivot)) for claim in (a, b)]
        (a_left, a_right), (b_left, b_right) = sides
        if (x := (a_left - a_right) & (b_right - b_left)) and (y := (a_right - a_left) & (b_left - b_right)):
            return f"They put {_quoted([a.word(min(x)), a.word(min(y))])} in a different order."
    return None


def _around(claim: Claim, pivot: str) -> tuple[set[str], set[str]]:
    terms = [m.term for m in claim.mentions if m.weight >= 1 or m.term == pivot]
    if pivot not in terms or claim.chinese or claim.denied:
        return set(), set()
    return set(terms[: terms.index(pivot)]), set(terms[terms.index(pivot) + 1 :])


def _spine(claim: Claim) -> list[Mention]:
    return [mention for mention in claim.mentions if not mention.aside][:200]


def _weight(claim: Claim, terms: Iterable[str]) -> float:
    return sum(claim.weights[term] for term in terms)


def _quoted(words: list[str]) -> str:
    *rest, last = (f"“{word}”" for word in words)
    return f"{', '.join(rest)} and {last}" if rest else last
