"""What a person's sentence does: lay down a rule, dispute, state a fact, or only give today's order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from memgate.intake.lessons import output


class Cue(StrEnum):
    STANDING = "standing"  # said to hold beyond this task
    CONTRAST = "contrast"  # this rather than that
    FORBIDS = "forbids"
    DISPUTES = "disputes"
    FACT = "fact"
    NORM = "norm"  # should, must, has to
    USE = "use"
    CHALLENGES = "challenges"  # a question that expects a change


_START = r"(?:^|[,;:–—-] |\b(?:and|but|so|please|pls|also|just|ok|okay|no) )"
_CUES = {
    Cue.STANDING: _START + r"(always|never(?! mind))\s(?!\w+ed\b|seen|heard|been|had|got)"
    r"|\b(we|you|should|must|to|i) (always|never) (?!\w+ed\b|said|saw|seen|had|got|get\b)"
    r"|\b(from now on|going forward|in (the )?future,|next time|as a rule|by convention|for future reference)"
    r"|" + _START + r"(remember|keep in mind|note for)\b(?! (when|what|how|the))"
    r"|\b(every ?time|whenever) you\b|\bin (this|our) (repo|repository|project|codebase|team),? (we|you|all|use)\b"
    r"|\bour (convention|policy|standard|rule|style)\b|\b(i|we)(['’]d| would)? (generally |usually )?prefer\b"
    r"|" + _START + r"we (only |usually |generally )?use\b|\b(this|the|our) (repo|project|codebase) uses\b"
    r"|\b(before|after) (you )?(every|each|any|committing|pushing|commit|push)\b.*\b(run|must|should)\b"
    r"|\b(run|must|should)\b.*\b(before|after) (you )?(every|each|any|committing|pushing)\b"
    r"|(以后|今后|往后|下次|每次).{0,20}(要|用|先|别|得|请|都)|记住|永远|一律|始终|统一(用|使用)|务必|我们(项目|团队)?(里|中)?(都|只|一直|是)?(用|使用)"
    r"|(这个|本)(项目|仓库).{0,4}(用|不)|约定|我(更)?(喜欢|习惯|偏好)",
    Cue.CONTRAST: r"\b(instead of|rather than)\b|\b(use|run|prefer|with|via|goes? in|belongs? in)\b.{1,60}?,? (and )?not\b(?! (sure|work))"
    r"|\b(use|run)\b.{1,60} instead\b|, not (in |on |with |the |a )?[\w`./-]+\W*$|而不是|而非|改用|换成|代替|不是.{1,20}(而是|，是)",
    Cue.FORBIDS: _START
    + r"(do not|don['’]?t|stop(?= \w+ing)|avoid|no more)\s(?!worry|bother|know|think|understand|see|care|mind|remember)"
    r"|\b(should|must)( not|n['’]?t)\b|\bwe (do not|don['’]?t)\s(?!know|have|need|think|see|get)|\b(i|we) (do not|don['’]?t) (want|like)\b"
    r"|\bnot allowed\b|^no (?!need|problem|worries|idea|that|it|this|i\b|we\b|the\b|you|thanks|wait)\w+( \w+){0,2}(!|,| please)"
    r"|不要|(?<![特分区级类识告个性])别(?![的人名处])|禁止|不准|不许|不允许|不应该|不得|不能(直接|用|改|在)",
    Cue.DISPUTES: r"\b(not (correct|right|true|what i|how we)|incorrect|(is|that['’]?s|it['’]?s|are) wrong|wrong (file|branch|place|way|one|dir\w*))\b"
    r"|^(no|nope|wrong)[,.!]|\bi (already |just )?(told|asked) you\b|\b(as|like) i said\b"
    r"|\byou (forgot|missed|broke|keep|shouldn|should have|were supposed|didn['’]?t|did not)|不对|错了|说过|你(又|忘|漏)|不是这样",
    Cue.FACT: r"\bthe (real |actual )?(issue|problem|cause|reason|bug) (was|is)\b|\broot cause\b|\bturns out\b"
    r"|\bwe(['’]ve| have)? (also )?(renamed?|moved|migrated|switched|decided|agreed|deprecated)\b"
    r"|\b(repo|repository|package|module|branch|binary|service|name|url|endpoint) (is now|stays|is called)\b"
    r"|"
    + _START
    + r"(fyi|note that|heads up)\b|\b(is|are) (auto-?)?(generated|deprecated|vendored|read-only)\b"
    r"|\bonly (works|runs)\b|原因是|问题(是|在于|出在)|已经?(改名|迁移|废弃)|是(自动)?生成的|我们决定",
    Cue.NORM: r"\b(should|must|has to|have to|needs? to|make sure|supposed to|belongs?)\b|必须|应该|需要先|要先|记得",
    Cue.USE: _START + r"(use|prefer|stick (to|with))\s|(^|[，,]\s*|请)(使用|用)",
    Cue.CHALLENGES: r"\bwhy (not|(are|did|do|would|aren|didn|don)\S* (you|we))\b|\b(shouldn|can|couldn|don)['’]?t (we|you|it|this)\b"
    r"|\b(are|do) we not\b|\b(we )?already (have|has|exists?)\b|\bduplicat|为什么(不|要)|怎么(不|又)|不是已经",
}
_PATTERNS = {cue: re.compile(pattern, re.I) for cue, pattern in _CUES.items()}
_ONE_OFF = re.compile(
    r"\b(for now|right now|this time|just this once|yet|for the moment|today|at the moment|in the meantime"
    r"|(for|in) this (task|pr|one|session|run|step))\b|\b(do not|don['’]?t) (make|do|change|edit|write|implement) (any ?)?(changes|thing|edits|code)\b"
    r"|\blines? \d+|#[0-9a-f]{6}\b|\d+px\b|暂时|先不|先别|这次|今天|目前",
    re.I,
)
_RETRACTS = re.compile(
    r"\b(never ?mind|scratch that|(forget|ignore) (that|what i (just )?said)|i was wrong|i take (that|it) back)\b"
    r"|算了|当我没说|我(说|搞|记)错了",
    re.I,
)
_FOLLOWS_UP = re.compile(
    r"^\W*again\b|\b(do (that|the same)|same (thing|here|for)|as i said|i told you)\b|同样|还是不对", re.I
)
_FAILS = re.compile(r"\b(fail(s|ing|ed)?|broken|errors?|red|not pass\w*)\b|失败|报错|没过|不通过|挂了", re.I)
_CONCEDES = re.compile(
    r"^\W*((ah|oh|yes|yeah)\W+)?(you['’]?(re| are) (\w+ )?(right|correct)|good (point|catch|call)|fair (point|enough)"
    r"|(right|correct|agreed|understood|noted)(?=[,.!]| [-—])|my (mistake|bad|apologies)|sorry|i apologi[sz]e|apologies"
    r"|[你您]说得?的?对|抱歉|对不起|确实|是我|明白了?)",
    re.I,
)
_PASTED = re.compile(
    r"^\s*([❯➜$>#+|│✗✓⎿]|\[[\w:. -]+\]|={3}|-{3}|\d+ ?[+→-]|at \S+ \(|File \"|Traceback|\w*(Error|Exception)\b.*:"
    r"|\S+:\d+[:)]|(FAIL|PASS|WARN|INFO|ERROR|DEBUG)\b|(npm|error|warning|fatal|hint)( ERR!|:)|//|E  )|^(\t| {4})|[{};]\s*$"
)
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<!\betc\.)(?<!\bvs\.)(?<=[.!?])\s+|(?<=[。！？])")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the and but for not you can should must use using don with this that these those have has was were are "
        "just also now why what how all any always never please instead rather than like want make let its our "
        "from into there then them they will would could need more still again about when only one some here",
    )
)


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str  # a literal piece of the turn
    cues: frozenset[Cue]
    one_off: bool

    @property
    def asks(self) -> bool:
        return bool(re.search(r"[?？]\W*$", self.text))


def prose(text: str) -> list[str]:
    """The lines that were typed, without the logs, diffs and code that were pasted."""
    text = re.sub(r"(?s)```.*?(```|\Z)", "\n", text)
    return [line.strip() for line in text.split("\n") if line.strip() and not _PASTED.search(line)]


def split(text: str) -> Iterator[str]:
    for line in prose(text):
        yield from filter(None, (part.strip() for part in _SENTENCE_END.split(line)))


def sentences(text: str) -> list[Sentence]:
    found = []
    for part in split(text):
        # Words inside quotes and code are mentioned, not meant.
        meant = re.sub(r'`[^`]*`|"[^"]*"|“[^”]*”', "`x`", re.sub(r"^([-*•]|\d+[.)])\s+", "", part[:600]))
        cues = frozenset(cue for cue, pattern in _PATTERNS.items() if pattern.search(meant))
        found.append(Sentence(part, cues, bool(_ONE_OFF.search(meant))))
    return found


def topic(text: str) -> frozenset[str]:
    """Stems and Chinese character pairs, to tell whether two turns are about one thing."""
    words = {
        word[:6].rstrip("s") for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in _STOP_WORDS
    }
    text = re.sub("不要|以后|我们|这个|使用|应该|必须|记住|[的了用都要]", " ", text)
    return frozenset(words.union(re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)))


def is_chinese(text: str) -> bool:
    return bool(re.search(r"[\u4e00-\u9fff]", text))


def retracts(text: str) -> bool:
    return bool(_RETRACTS.search(text[:200]))


def follows_up(text: str) -> bool:
    return bool(_FOLLOWS_UP.search(text[:200]))


def reports_failure(text: str) -> bool:
    return bool(_FAILS.search(text[:300])) or output.reports_failure(text)


def concession(reply: str) -> str | None:
    """What the agent said after admitting that the person was right; None if it did not."""
    admitted = _CONCEDES.match(reply)
    return reply[admitted.end() :].lstrip(" ,.!:-—，。！\n") if admitted else None
