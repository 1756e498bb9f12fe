"""Many ways to say one thing, brought to the one that `claims` reads."""

import re

_DONT = r"\b(?:do not|don't|never)"

# Each is tried only on a text that holds one of its signs, which is quicker to find out.
_REPHRASINGS = [
    (signs.split("|"), re.compile(pattern, re.IGNORECASE), replacement)
    for signs, pattern, replacement in (
        ("skip|bypass", rf"{_DONT} (?:skip|bypass) ([^.;]{{1,60}}?) (?:with|using|via)\b", r"\1, not"),
        (" forget| fail| skip| omit", rf"{_DONT} (?:forget|fail|skip|omit)(?: to)?\b", "always"),
        ("skip|omit", r"(^|[.;] |\band )(?:skip|omit)\b", r"\1not"),
        (
            " than|exceed|at most|up to",
            r"\b(?:no|not) (?:more|longer|larger) than\b|\b(?:not|never) exceed\b|\bat most\b|\bup to\b",
            "max",
        ),
        (
            "instead|rather|place of|opposed|❌",
            r"\b(?:instead of|rather than|in place of|as opposed to)\b|❌",
            ", not",
        ),
        ("prefer|favo", r"\b((?:prefer|favou?r)\w*\b[^;]{1,80}?) (?:over|to)\b", r"\1, not"),
        ("so that|in order", r"\bso that\b|\bin order to\b", "because"),
        ("not only|not just|e.g.|i.e.", r"\bnot (?:only|just)\b|\b(?:e\.g|i\.e)\.", ""),
        ("leave|keep", r"\b(?:leave|keep)\b([^.;]{0,60}?) (?:out\b|off\b|alone\b|untouched\b)", r"not \1"),
        (
            " from|clear of|free of|no need",
            r"\b(?:stay away from|steer clear of|refrain from|free of|no need (?:to|for))\b",
            "not",
        ),
        ("limits|resort|ruled", r"\boff.limits\b|\b(?:a|the) last resort\b|\bruled out\b", "banned"),
        ("only ", r"(^|[.;] )only ([^.;]{1,60}?) (?:when|if|after|once)\b", r"\1not \2 unless"),
        (" only ", r"(^|[.;] |\bbut )([^.;,]{1,60}?) only (?:when|if|after|once)\b", r"\1not \2 unless"),
        ("without", r"((?:\bnot|\bnever|n't)\b[^.;,]{1,80}?) without\b", r"\1 unless"),
        ("pull request|prs", r"\bpull requests?\b|\bPRs\b", "PR"),
        (
            "longer|worry|bother|care",
            rf"\bno longer\b|{_DONT} (?:worry|bother|care) (?:about|with|to)\b",
            "not",
        ),
        (
            "need not|need to|have to",
            r"\bneed not\b|\b(?:do|does)(?: not|n't) (?:need|have) to\b",
            "must not",
        ),
        ("-free", r"\b(?!lock|thread)([a-z]{1,20})-free\b", r", no \1,"),
        (
            "dangerous|harmful|unsafe|obsolete|idea|pattern",
            r"\b(?:is|are) (?:dangerous|harmful|unsafe|obsolete|an? (?:bad idea|anti.?pattern))\b",
            "is banned",
        ),
        (
            "removed|dropped|retired|abandoned",
            r"\b(?:was|were|has been|have been) (?:removed|dropped|retired|abandoned)\b",
            "is banned",
        ),
        (
            "rejects|refuses|forbids|disallows|prohibits",
            r"\b(?:rejects|refuses|forbids|disallows|prohibits)\b",
            "does not accept",
        ),
        ("first", r"\bfirst,? (?:and then|then|and)\b", "before"),
        ("single", r"\ba single\b", "one"),
        (" into", r"\bcheck(?:ed)?\b([^,;]{0,40}?) into\b", r"commit \1 to"),
        ("case", r"\b(camel|pascal)[ -]case\b", r"\1Case"),
        ("snake", r"\bsnake[ -]case\b", "snake_case"),
    )
]


def rephrase(text: str) -> str:
    lowered = text.lower()
    for signs, pattern, replacement in _REPHRASINGS:
        if any(map(lowered.__contains__, signs)):
            text = pattern.sub(replacement, text)
            lowered = text.lower()
    return text
