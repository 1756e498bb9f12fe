"""The ways in which two lessons on one subject can disagree."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from memgate.gate import lexicon
from memgate.gate.claims import Claim, Mention, Quantity, Stance

_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "min": 60, "h": 3600, "hou": 3600, "day": 86400}
_LONGEST_ALIGNMENT = 200
_LIMITS = frozenset(map(lexicon.term, ["limit", "max", "min"]))
_CONDITIONS = frozenset(map(lexicon.term, ["only", "before", "first", "unless", "until"]))


def disagreement(a: Claim, b: Claim, closeness: float) -> str | None:
    """A sentence that names what the two disagree on, or None."""
    return (
        _numbers(a, b, closeness)
        or _limit_lifted(a, b)
        or _limit_lifted(b, a)
        or _ban_lifted(a, b, closeness)
        or _ban_lifted(b, a, closeness)
        or _ruled_out(a, b, closeness)
        or _ruled_out(b, a, closeness)
        or _rivals(a, b, closeness)
        or _opposites(a, b, closeness)
        or _one_swap(a, b)
        or _reversal(a, b)
        or _lone_denial(a, b, closeness)
        or _lone_denial(b, a, closeness)
    )


def quoted(words: Iterable[str]) -> str:
    *rest, last = [f"“{word}”" for word in dict.fromkeys(words)][:3]
    return f"{', '.join(rest)} and {last}" if rest else last


def _numbers(a: Claim, b: Claim, closeness: float) -> str | None:
    if not (a.quantities and b.quantities):
        return None
    subjects_shared = (_subject(a) in b.weights) + (_subject(b) in a.weights)
    if not subjects_shared and closeness < 0.8:
        return None  # one pattern, two subjects: "functions under 50 lines" and "files under 400 lines"
    first, second = ({_amount(quantity) for quantity in claim.quantities} for claim in (a, b))
    for x in (quantity for quantity in a.quantities if _amount(quantity) not in second):
        for y in (quantity for quantity in b.quantities if _amount(quantity) not in first):
            kinds = {lexicon.UNITS.get(quantity.unit) for quantity in (x, y)}
            if len(kinds - {None}) > 1:
                continue
            alike = subjects_shared == 2 and len(kinds) == 1 and len(first) == len(second) == 1
            if closeness >= (0.5 if x.about & y.about else 0.6 if alike else 0.75):
                return f"The numbers differ: {x} and {y}."
    return None


def _subject(claim: Claim) -> str | None:
    """The first term that could name what a number counts."""
    candidates = (m for m in claim.mentions if m.weight > 0.35 or m.term == lexicon.term("file"))
    return next(
        (m.term for m in candidates if m.term not in lexicon.BOUNDS and not m.term[0].isdigit()), None
    )


def _limit_lifted(claim: Claim, other: Claim) -> str | None:
    """`claim` sets a number, and `other` says that its subject has no limit."""
    if (
        claim.quantities
        and not other.quantities
        and other.denied & _LIMITS
        and _subject(claim) in other.weights
    ):
        return f"One sets a limit, {claim.quantities[0]}, and the other says there is none."
    return None


def _ban_lifted(claim: Claim, other: Claim, closeness: float) -> str | None:
    """Nobody writes that a thing is allowed unless it might be banned, so less in common is enough."""
    if not other.permits or claim.permits or closeness < 0.5 or _states_the_exception(claim, other):
        return None
    banned = (claim.denied - claim.affirmed) & (other.affirmed - other.denied)
    if _weight(lifted := [m for m in claim.mentions if m.term in banned]) >= 1:
        words = [m.word for m in sorted(lifted, key=lambda m: -m.weight)]
        return f"One allows what the other rules out: {quoted(words)}."
    return None


def _amount(quantity: Quantity) -> str:
    """So that 60 s and 1 minute agree."""
    if (factor := _SECONDS.get(quantity.unit[:3])) and quantity.value.replace(".", "", 1).isdecimal():
        return f"{float(quantity.value) * factor:f} s"
    return quantity.value + (quantity.unit[:1] if lexicon.UNITS.get(quantity.unit) == "size" else "")


def _ruled_out(claim: Claim, other: Claim, closeness: float) -> str | None:
    """`other` asks for the heart of something that `claim` denies, and does not deny it too."""
    if _states_the_exception(claim, other):
        return None
    asked = other.affirmed - other.denied
    for clause in claim.denials:
        against = [m for m in clause if m.stance is Stance.AGAINST and m.term not in claim.affirmed]
        flipped = [m for m in against if m.term in asked]
        if not flipped or _weight(flipped) <= _weight(m for m in against if m.term in other.denied):
            continue
        # "Do not run the server" is not contradicted by every text that mentions the server.
        head = against[0]
        if _denies_the_same_act(against, other):
            continue
        act = head.term in asked or head.term in lexicon.LIGHT_VERBS or head.named or claim.chinese > 0
        act = act or (closeness >= 0.7 and any(m.named for m in flipped))
        # The less else they share, the more it takes: in a large store one word in common is chance.
        enough = 0.5 if closeness >= 0.64 else 1.3 if closeness >= 0.56 else 2.1
        weighty = _weight(flipped) >= enough or (closeness >= 0.75 and not other.denied)
        share = _weight(flipped) / _weight(against)
        weighty = weighty or (share >= 0.75 and _weight(flipped) >= 1 and closeness >= 0.55)
        answered = (other.denied - other.affirmed) & (claim.affirmed - claim.denied)
        needed = 0.3 if not other.denied or any(other.weights[term] >= 0.5 for term in answered) else 0.75
        if (
            weighty
            and closeness >= 0.45
            and share >= (needed if act and closeness >= 0.5 else max(needed, 0.7))
        ):
            words = [m.word for m in sorted(flipped, key=lambda m: -m.weight)]
            return f"One rules out what the other asks for or allows: {quoted(words)}."
    return None


def _lone_denial(claim: Claim, other: Claim, closeness: float) -> str | None:
    """The two are very close, and only one of them denies something that both speak of."""
    if closeness < 0.66 or _states_the_exception(claim, other):
        return None
    for clause in claim.denials:
        denied = [m for m in clause if m.term in claim.denied and m.weight > 0.3]
        shared = [m for m in denied if m.term in other.weights]
        fresh = [m for m in shared if m.term in other.affirmed - claim.affirmed]
        if any(m.term in other.denied for m in denied) or _denies_the_same_act(clause, other) or not fresh:
            continue
        if _weight(shared) >= _weight(denied) / 2:
            return f"Only one of them speaks against {quoted(m.word for m in fresh)}."
    return None


def _denies_the_same_act(clause: Iterable[Mention], other: Claim) -> bool:
    act = next(m.term for m in clause if m.stance is Stance.AGAINST)
    return act in other.denied - other.affirmed and act not in lexicon.LIGHT_VERBS


def _states_the_exception(claim: Claim, other: Claim) -> bool:
    """So that "never push unless asked" agrees with "ask before pushing"."""
    return lexicon.term("unless") in claim.words and bool(other.words & _CONDITIONS)


def _rivals(a: Claim, b: Claim, closeness: float) -> str | None:
    units = {lexicon.term(quantity.unit) for quantity in a.quantities + b.quantities}  # `_numbers` has those
    only_a, only_b = a.affirmed - b.affirmed - units, b.affirmed - a.affirmed - units
    for group in lexicon.RIVALS if closeness >= 0.45 else ():
        if (x := only_a & group) and (y := only_b & group):
            return f"They choose differently: {quoted([a.word(min(x)), b.word(min(y))])}."
    return None


def _opposites(a: Claim, b: Claim, closeness: float) -> str | None:
    if closeness < 0.55:
        return None
    only_a, only_b = a.words - b.words - a.denied, b.words - a.words - b.denied
    for one, other in lexicon.OPPOSITES:
        for left, right in ((one, other), (other, one)):
            if (x := only_a & left) and (y := only_b & right):
                return f"They say the opposite: {quoted([a.word(min(x)), b.word(min(y))])}."
    return None


def _one_swap(a: Claim, b: Claim) -> str | None:
    """The same sentence with another name, or another meaning, in one place."""
    first, second = _spine(a), _spine(b)
    matcher = SequenceMatcher(None, [m.term for m in first], [m.term for m in second], autojunk=False)
    swaps = {
        tuple(m.term for m in first[i:j] + second[k:n]): (first[i:j], second[k:n], first[:i])
        for tag, i, j, k, n in matcher.get_opcodes()
        if tag == "replace"
    }
    kept = sum(block.size for block in matcher.get_matching_blocks())
    if len(swaps) != 1 or kept < max(1, min(len(first), len(second)) / 2):
        return None
    [(old, new, before)] = swaps.values()
    defined = any(mention.term == lexicon.term("means") for mention in before)
    any_word = defined or (kept >= 3 and kept >= 0.7 * max(len(first), len(second)))
    old, new = (
        [
            m
            for m in side
            if m.stance is Stance.FOR
            and m.term not in other.affirmed
            and (m.named or (any_word and m.weight > 0.3))
        ]
        for side, other in ((old, b), (new, a))
    )
    if old and new:
        return f"They put different things in the same place: {quoted([old[0].word, new[0].word])}."
    return None


def _reversal(a: Claim, b: Claim) -> str | None:
    """The same steps in another order: "lint before the build" against "build before the lint"."""
    first, second = _sequence(a), _sequence(b)
    if first and second and (x := first[0] & second[1]) and (y := first[1] & second[0]):
        return f"They put {quoted([a.word(min(x)), a.word(min(y))])} in a different order."
    return None


def _sequence(claim: Claim) -> tuple[set[str], set[str]] | None:
    """The terms of what comes first, and of what comes later."""
    terms = [m.term for m in claim.mentions if m.weight >= 0.35 or m.term in ("before", "after")]
    pivots = [index for index, term in enumerate(terms) if term in ("before", "after")]
    if len(pivots) != 1 or claim.denied or (claim.chinese and len(terms) > 12):
        return None
    left, right = set(terms[: pivots[0]]), set(terms[pivots[0] + 1 :])
    # Chinese puts the word for "before" behind its clause.
    in_order = (terms[pivots[0]] == "before") != bool(claim.chinese)
    return (left - right, right - left) if in_order else (right - left, left - right)


def _spine(claim: Claim) -> list[Mention]:
    return [mention for mention in claim.mentions if mention.stance is not Stance.ASIDE][:_LONGEST_ALIGNMENT]


def _weight(mentions: Iterable[Mention]) -> float:
    return sum({mention.term: mention.weight for mention in mentions}.values())
