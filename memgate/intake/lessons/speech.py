"""Cut a turn into the sentences that were typed, and recognise how one turn bears on another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memgate.intake.lessons import output
from memgate.intake.lessons.cues import Cue, any_of, cues_in
from memgate.text.stop_words import STOP_WORDS

_RETRACTS = any_of(
    r"\b(never ?mind|scratch that|(forget|ignore) (that|what i (just )?said))\b",
    r"\b(i was wrong|i take (that|it) back)\b|算了|当我没说|我[说搞记]错了",
)
_CHANGES_MIND = any_of(
    r"^\W*actually\b|\b(change (of|in) plan|changed (my|our) mind|on second thought|after all)|还是|改主意",
    r"\b(no longer|any ?more|switch(ed|ing)|go back to)\b|不再|改用",
)
_FAILS = any_of(r"\b(fail(s|ing|ed)?|broken|errors?|red|not pass\w*)\b|失败|报错|没过|不通过|挂了")
_CONCEDES = re.compile(
    r"\W*((ah|oh|yes|yeah)\W+)?(you['’]?(re| are) (\w+ )?(right|correct)|good (point|catch|call)"
    r"|fair (point|enough)|(right|correct|agreed|understood|noted)(?=[,.!]| [-—])|my (mistake|bad|apologies)"
    r"|sorry|i apologi[sz]e|apologies|[你您]说[得的]对|抱歉|对不起|确实|是我|明白了?)",
    re.I,
)
_ADMITS = any_of(
    r"\byou(['’]re| are) (\w+ )?(right|correct)\b|\bi should(n['’]t| not| never| have)\b",
    r"\bi (had )?(missed|overlooked|forgot|assumed|misread|was wrong)|\b(from now on|going forward)\b",
    r"我(不该|不应该|本应|忽略|疏忽|漏)|以后",
)
_ASSENT = re.compile(
    r"(?:\W|\d|\b(?:[a-d]|y|yes|yep|yeah|ok|okay|sure|please|pls|thanks|thank you|great|good|nice|cool"
    r"|perfect|continue|proceed|go|on|ahead|keep|going|do|it|that|this|both|let['’]?s|sounds|looks|and)\b"
    r"|好的?|可以|继续|谢谢|是的|行)*+",
    re.I,
)
# These introduce the speaker's own rule. After any other lead-in, what follows a colon may be a quotation.
_OWN_LEAD_IN = re.compile(
    r"(?:\W|\b(?:a|few|some|one|two|three|more|also|and|please|ok|my|our|general|ground|house|important|note"
    r"|remember|reminder|rules?|things?|conventions?|btw|fyi|from now on|going forward|for future reference"
    r"|next time)\b|记住|注意|另外|规则|以后)*+",
    re.I,
)
_COLON = re.compile(r":(?=\s)|：")
_DISOWNS = any_of(
    r"\b(no longer|used to|outdated|obsolete|(old|previous|former) (rules?|wiki|guide|docs?|policy))\b",
    r"\b(says?|said|wrote|claims?|according to)\b(?<!\bi said)|不再|过时|旧的",
)
_PASTED = re.compile(
    r"^\s*([❯➜$>#+|│✗✓⎿]|\[[\w:. -]+\]|={3}|_{3}|-{3}|\d+ ?[+→-]|at \S+ \(|File \"|Traceback|//|E  "
    r"|\w*(Error|Exception)\b.*:|[^\s:]+:\d+[:)]|(FAIL|PASS|WARN|INFO|ERROR|DEBUG)\b"
    r"|(npm|error|warning|fatal|hint)( ERR!|:))|^(\t| {4})|[{}]\s*$|\);\s*$"
)
_SENTENCE_END = re.compile(
    r"(?<!e\.g\.)(?<!i\.e\.)(?<!\betc\.)(?<!\bvs\.)(?<!^\d\.)(?<=[.!?])\s+|(?<=[。！？])"
    r"|(?<=[^\s,]{3}[`\"]),? (?=can you )|(?<=\w{4}), (?=(?:so )?can you )"  # a request run on to a statement
)
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the and but for not you can should must use using don with this that these those have has was were "
        "are just also now why what how all any always never please instead rather than like want make let "
        "its our from into there then them they will would could need more still again about when only one "
        "some here before after run",
    )
)


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str  # a literal piece of the turn
    cues: frozenset[Cue]

    @property
    def asks(self) -> bool:
        return bool(re.search(r"[?？]\W*$", self.text))


def split(text: str) -> Iterator[str]:
    """The sentences that were typed, without the logs, diffs and code that were pasted."""
    for line in re.sub(r"(?s)```.*?(```|\Z)", "\n", text).split("\n"):
        if line.strip() and not _PASTED.search(line):
            yield from filter(None, (part.strip() for part in _SENTENCE_END.split(line.strip())))


def sentences(text: str) -> list[Sentence]:
    return [Sentence(part, cues_in(part)) for part in split(text)]


def own_sentences(text: str) -> list[Sentence]:
    """Those that surely give the person's own view, and not a rule that they quote or report."""
    found = sentences(text)
    if any(_DISOWNS.search(sentence.text) for sentence in found):
        return []
    for place, sentence in enumerate(found):
        lead_in, *rest = _COLON.split(re.sub(r"`[^`]*`", "x", sentence.text) + " ", maxsplit=1)
        if rest and not _OWN_LEAD_IN.fullmatch(lead_in):
            is_the_rule = Cue.STANDING in cues_in(lead_in) and rest[0].strip()
            return found[: place + bool(is_the_rule)]
    return found


def topic(text: str) -> frozenset[str]:
    """Stems and Chinese character pairs, to tell whether two turns are about one thing."""
    words = re.findall(r"[a-z]{3,}", text.lower())
    stems = {word[:6].rstrip("s") for word in words if word not in _STOP_WORDS}
    text = re.sub("不要|以后|我们|这个|使用|应该|必须|记住|[的了用都要]", " ", text)
    return frozenset(stems.union(re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)))


def same_topic(first: frozenset[str], second: frozenset[str]) -> bool:
    shared, shorter = len(first & second), min(len(first), len(second))
    return shared > 0 and shared >= 0.3 * shorter


def is_foreign(text: str) -> bool:
    """In a language whose turns of phrase are not known here."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    if re.search(r"[\u3040-\u30ff\uac00-\ud7af]", text):
        return True
    return (
        len(words) >= 5
        and not is_chinese(text)
        and sum(word in STOP_WORDS for word in words) < len(words) / 8
    )


def is_assent(text: str) -> bool:
    return bool(_ASSENT.fullmatch(text))


def asks(text: str) -> bool:
    return any(sentence.endswith(("?", "？")) for sentence in split(text[:2_000]))


def changes_mind(text: str) -> bool:
    return bool(_CHANGES_MIND.search(text[:300]))


def is_chinese(text: str) -> bool:
    return bool(re.search(r"[\u4e00-\u9fff]", text))


def retracts(text: str) -> bool:
    return bool(_RETRACTS.search(text[:200]))


def reports_failure(text: str) -> bool:
    return bool(_FAILS.search(text[:300])) or output.reports_failure(text)


def concedes(reply: str) -> bool:
    return bool(_CONCEDES.match(reply) or _ADMITS.search(reply[:240]))
