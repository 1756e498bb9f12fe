"""What a line needs in front of it to mean what it meant in its file."""

import re
from dataclasses import dataclass
from functools import lru_cache

from memgate.intake.memoryfiles.inline import CJK, size
from memgate.text.stop_words import STOP_WORDS

COLON = (":", "：")
ORDER = re.compile(
    r"\b(always|never|must|should|do not|don't|avoid|prefer)\b"
    r"|^(use|run|keep|write|read|check|add|put|ask|follow|update|make|test|include|no)\b"
    r"|必须|不要|禁止|优先|务必|一律|不得|避免",
    re.I,
)
_DEMAND = re.compile(r"\b(required|mandatory|forbidden|make sure)\b|^(ensure|only|when \w+ing)\b", re.I)
# A word with no ending that comes straight before its object: "Open every pull request as a draft".
_IMPERATIVE = re.compile(
    r"([A-Z][a-z]+)(?<![^s]s|ed)(?<!ing) (?:(?:the|an?|all|any|each|every|new|this|your) |`)"
)
_DISOWNS = re.compile(
    r"\b(fail(s|ed|ures?)?|reject(ed|ions?)|abandon|discard|revert|dropped|supersede|obsolete|outdated|retired"
    r"|deprecated|archived?\b|legacy|tried|attempt|dead.?ends?|graveyard|ruled out|no longer|anti.?pattern"
    r"|(not|n['’]t) work|mistakes|wrong|bad\b|avoid|forbidden|prohibited|banned|don['’]?ts?\b|do not|not to)"
    r"|n['’]t work|❌|失败|废弃|弃用|放弃|过时|否决|行不通|反模式|错误(做法|示例)",
    re.I,
)
_CONDITION = re.compile(
    r"^\W*(when|whenever|before|after|if|for(?! example)|while|during|unless|in(?! particular)|on)\b"
    r"|\b(never|must not|only)\b|[时前后][:：]?$|^(当|如果|若)|禁止|不要|不得|避免|严禁",
    re.I,
)
REFERS_BACK = re.compile(
    r"\W*(it|its|they|them|this|these|those|that|here|otherwise|instead|then|also)\b"
    r"|(\S+ ){1,3}(it|them|these|those|here)\b|(它|这|该|此|其|否则|上述)",
    re.I,
)
# "Project rules" says nothing about the lines beneath it, but "Development" or "Core" alone may.
_EMPTY_NOUNS = """
    commands convention conventions details do dos example examples feedback following general guidance guide
    guidelines important information insights instructions knowledge learnings lessons memories misc
    miscellaneous note notes other overview particular patterns practices preferences principles quality
    reference reminders rule rules standards start style summary tips
"""
_EMPTY_MODIFIERS = """
    a additional agent ai and are assistant basic best code coding common core critical development essential
    follow here implementation in key learned my of our please project quick repo repository reusable strict
    team the these to user
"""
_NOUNS = frozenset(_EMPTY_NOUNS.split())
_EMPTY = _NOUNS.union(_EMPTY_MODIFIERS.split())
_EMPTY_CHINESE = re.compile(
    "通用|核心|重要|项目|开发|编码|代码|规则|规范|约定|注意事项|教训|经验|其他|概述|说明|指南|原则|准则|风格|信息"
)
# These say what the lines are about, and cannot turn them round.
_TOPIC_WORDS = """
    api architecture backend build changelog ci commit commits config configuration database
    dependencies deployment docs documentation environment formatting frontend git gotchas linting logging
    naming performance pr pull release releases requests security setup structure test testing tests
    tooling tools workflow 测试 数据库 安全 文档 架构 部署 命令
"""
_TOPICS = frozenset(_TOPIC_WORDS.split())


@dataclass(frozen=True, slots=True)
class Entry:
    words: str
    line: int
    headings: tuple[str, ...] = ()
    lead: str = ""  # the sentence that introduced its list
    partial: bool = False  # a bare command, table row or list, which says nothing without its heading

    def context(self, title: str = "") -> list[str]:
        """Every heading and lead-in, but for those known not to matter. `title` only names the project."""
        headings = [heading for heading in self.headings if heading != title and _telling_words(heading)]
        kept = [heading for heading in headings if not self._repeats(heading)]
        needy = self.partial or REFERS_BACK.match(self.words)
        if self.lead and (needy or _is_fragment(self.words) or _telling_words(self.lead)):
            return [*kept, self.lead]
        named = [heading for heading in self.headings if _telling_words(heading)]
        return kept or (named[-1:] if needy else [])

    def _repeats(self, heading: str) -> bool:
        if not is_topic(heading):
            return False
        said = {word.removesuffix("s") for word in re.findall(r"\w+", f"{self.lead} {self.words}".lower())}
        return all(word.removesuffix("ing").removesuffix("s") in said for word in _telling_words(heading))


def with_context(context: list[str], words: str) -> str:
    text = words
    for part in reversed(context):
        part = part.rstrip(":： ")
        chinese = re.match(f"[{CJK}]", part[-1:])
        mark = "" if part.endswith((".", "?", "!", "。", "？", "！")) else "：" if chinese else ":"
        gap = "\n" if text is words and re.match(r"- |\d+\. |```", words) else "" if chinese else " "
        text = part + mark + gap + text
    return text


def disowns(text: str) -> bool:
    """Whether it speaks of something as failed, rejected or out of date."""
    return bool(_DISOWNS.search(text))


def gives_an_order(text: str) -> bool:
    """Whether a session could break it. A line that only describes the project cannot be broken."""
    clauses = re.split(r"[:,.;→] +|\n[-\d. ]*", re.sub(r"(?s)```.*?```", "", text))
    verbs = {found[1].lower() for found in map(_IMPERATIVE.match, clauses) if found} - STOP_WORDS - {"see"}
    return bool(verbs) or any(ORDER.search(clause) or _DEMAND.search(clause) for clause in clauses)


def is_topic(heading: str) -> bool:
    return _telling_words(heading) <= _TOPICS


@lru_cache(maxsize=64)
def governs(text: str) -> bool:
    """Whether it is known to change what the lines beneath it mean."""
    return bool(_CONDITION.search(text) or _DISOWNS.search(text))


@lru_cache(maxsize=64)
def _telling_words(heading: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+(?:['’]t)?|[❌🚫⛔✗✘👎]", _EMPTY_CHINESE.sub(" ", heading.lower()))
    if re.fullmatch(r"\d{4}-\d\d-\d\d|(AGENTS|CLAUDE|GEMINI|MEMORY)[\w.]*\.md|Memory", heading):
        return frozenset()
    return frozenset(words) if _NOUNS.isdisjoint(words) else frozenset(words) - _EMPTY


def _is_fragment(text: str) -> bool:
    if ORDER.search(text):
        return size(text) < 4 and "`" not in text
    return size(text) < 7 or (size(text) < 12 and not text.endswith((".", "。", "!", "！")))
