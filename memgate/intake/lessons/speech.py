"""Cut a turn into the sentences that were typed, and recognise how one turn bears on another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memgate.intake.lessons import output
from memgate.intake.lessons.cues import Cue, any_of, cues_in

_RETRACTS = any_of(
    r"\b(never ?mind|scratch that|(forget|ignore) (that|what i (just )?said))\b",
    r"\b(i was wrong|i take (that|it) back)\b|算了|当我没说|我[说搞记]错了",
)
_FOLLOWS_UP = any_of(
    r"^\W*again\b|\b(do (that|the same)|same (thing|here|for)|as i said|i told you)\b|同样|还是不对"
)
_RENAMES = any_of(r"\b(renamed?|is now|is called|moved|migrated|switched)\b|改名|迁移")
_CHANGES_MIND = any_of(
    r"^\W*actually\b|\b(change (of|in) plan|changed my mind|on second thought)|还是|改主意"
)
_FAILS = any_of(r"\b(fail(s|ing|ed)?|broken|errors?|red|not pass\w*)\b|失败|报错|没过|不通过|挂了")
_CONCEDES = re.compile(
    r"\W*((ah|oh|yes|yeah)\W+)?(you['’]?(re| are) (\w+ )?(right|correct)|good (point|catch|call)"
    r"|fair (point|enough)|(right|correct|agreed|understood|noted)(?=[,.!]| [-—])|my (mistake|bad|apologies)"
    r"|sorry|i apologi[sz]e|apologies|[你您]说[得的]对|抱歉|对不起|确实|是我|明白了?)",
    re.I,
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

    @property
    def one_off(self) -> bool:
        return Cue.ONE_OFF in self.cues


def split(text: str) -> Iterator[str]:
    """The sentences that were typed, without the logs, diffs and code that were pasted."""
    for line in re.sub(r"(?s)```.*?(```|\Z)", "\n", text).split("\n"):
        if line.strip() and not _PASTED.search(line):
            yield from filter(None, (part.strip() for part in _SENTENCE_END.split(line.strip())))


def sentences(text: str) -> list[Sentence]:
    return [Sentence(part, cues_in(part)) for part in split(text)]


def topic(text: str) -> frozenset[str]:
    """Stems and Chinese character pairs, to tell whether two turns are about one thing."""
    words = re.findall(r"[a-z]{3,}", text.lower())
    stems = {word[:6].rstrip("s") for word in words if word not in _STOP_WORDS}
    text = re.sub("不要|以后|我们|这个|使用|应该|必须|记住|[的了用都要]", " ", text)
    return frozenset(stems.union(re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)))


def is_chinese(text: str) -> bool:
    return bool(re.search(r"[\u4e00-\u9fff]", text))


def retracts(text: str) -> bool:
    return bool(_RETRACTS.search(text[:200]))


def overrules(later: str, earlier: str) -> bool:
    """For two statements about one subject: a second renaming, or a change of mind."""
    return bool(_CHANGES_MIND.search(later[:200]) or (_RENAMES.search(later) and _RENAMES.search(earlier)))


def follows_up(text: str) -> bool:
    return bool(_FOLLOWS_UP.search(text[:200]))


def reports_failure(text: str) -> bool:
    return bool(_FAILS.search(text[:300])) or output.reports_failure(text)


def concession(reply: str) -> str | None:
    """What the agent said after admitting that the person was right; None if it did not."""
    admitted = _CONCEDES.match(reply)
    return reply[admitted.end() :].lstrip(" ,.!:-—，。！\n") if admitted else None
