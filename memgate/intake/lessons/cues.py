"""The turns of phrase, in English and Chinese, that show what a person's sentence is for."""

import re
from enum import StrEnum
from functools import lru_cache


class Cue(StrEnum):
    STANDING = "standing"  # said to hold beyond this task
    CONTRAST = "contrast"  # this rather than that
    FORBIDS = "forbids"
    FACT = "fact"
    DISPUTES = "disputes"
    DEMURS = "demurs"  # a bare "no," or "actually,"
    NORM = "norm"  # should, must, has to
    USE = "use"
    CHALLENGES = "challenges"  # expects a change without ordering one
    CRAFT = "craft"  # about how work is done here in general, not about one feature
    HEDGES = "hedges"
    ONE_OFF = "one-off"


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


_CLAUSE = r"(?:^|[,;:(–—-] ?|\b(?:and|but|so|please|pls|also|just|ok|okay|no|dude) )"
_HERE = r"(this|our) (repo|repository|project|codebase|team|monorepo)"
_PAST = r"\w+[^e]ed\b|seen|heard|been|had|got|said|saw|knew|thought"
_EACH_TIME = r"(before|after) (you )?(every|each|any|committing|pushing|merging)\b"

_CUES = {
    Cue.STANDING: any_of(
        rf"{_CLAUSE}(always|never)\s(?!{_PAST}|mind)",
        rf"\b(we|you|should|must|to) (always|never) (?!{_PAST}|get\b)",
        r"\b(from now on|going forward|as a rule|by convention|in (the )?future(,|$| (please|use|do|make)))",
        rf"{_CLAUSE}(next time|for future reference|keep in mind|remember\b(?! (when|what|how|the)))",
        r"\b(every ?time|whenever|any ?time) (you|we)\b|\b(make sure|update|run)\b.*\bwhenever\b",
        rf"{_CLAUSE}only \w+( \w+){{0,3}} (when|if|after) i\b|\b(unless i|without asking)\b",
        rf"\bin {_HERE},? (we|you|all|use|every)\b|\b{_HERE} (uses|requires|follows)\b",
        r"\b(our|team|house|project) (convention|policy|standard|rule|style)( is|:)",
        r"\b(i|we) (generally |usually |strongly )?prefer\b",
        rf"{_CLAUSE}we (only |usually |generally )?use\b",
        rf"{_EACH_TIME}.*\b(run|must|should)\b|\b(run|must|should)\b.*\b{_EACH_TIME}",
        r"(以后|今后|往后|下次|每次).{0,20}(要|用|先|别|得|请|都)|记住|永远|一律|始终|务必|统一(用|使用|放|走)",
        r"我们(的?项目|团队)?[里中]?(都|只|一直|是)?使?用|(这个|本)(项目|仓库).{0,4}[用不]",
        r"(约定|规范)是|我更?(喜欢|习惯|偏好)",
    ),
    Cue.CONTRAST: any_of(
        r"\b(instead of|rather than)\b|\b(use|run)\b.{1,60} instead\b",
        r"\b(use|run|prefer|via|goes? in|belongs? in)\b.{1,60} not\b(?! (sure|work))",
        r", not (?!sure|yet|now|really|just)(\S+ ){0,3}\S+$",
        r"而不是|而非|不是.{1,20}(而是|，是)|，不是",
    ),
    Cue.FORBIDS: any_of(
        rf"{_CLAUSE}(do not|don['’]?t|stop(?= \w+ing)|avoid|no more)\s"
        r"(?!worry|bother|know|think|understand|see|care|mind|remember|get|forget)",
        r"\b(should|must)( not|n['’]?t) (?!(we|you|it|that|this|matter)\b)",
        r"\bnot (allowed|ok(ay)?|acceptable)\b|\bno need (to|for)\b",
        r"\b(we|you) (can['’]?t|cannot) (just )?(use|call|rely|assume|import|change|depend)\b",
        r"\b(let['’]?s|can we) not\b",
        r"\bwe (do not|don['’]?t)\s(?!know|have|think|see|get)",
        r"\b(i|we) (do not|don['’]?t) (want|like(?! (th|it)))\b",
        r"^(please )?no (?!need|problem|worries|idea|that|it|this|i\b|we\b|the\b|you|thanks|wait|no\b)"
        r"[\w-]+( \w+){0,3}(!|,| please| pls| in )",
        r"(?<!要)不要(?!紧)|(?<![特分区级类识告个性差])别(?![的人名处])|禁止|不准(?!确)|不许|不允许|不应该",
        r"不得(?!不)|不需要|(?<!能)不能(直接|用|改|在|连|写|提交|依赖|调用)",
    ),
    Cue.FACT: any_of(
        r"\bthe (real |actual )?(issue|problem|cause|reason|bug) (was|is)\b|\broot cause\b|\bturns out\b",
        r"\bwe(['’]ve| have)? (also )?(renamed?|moved|migrated|switched|decided|agreed|deprecated|dropped)\b",
        rf"{_CLAUSE}we(['’]re| are) (using|on)\b|{_CLAUSE}(fyi|note that|heads up)\b",
        r"\b(repo|repository|package|module|branch|binary|service|name|url|endpoint)"
        r" (is now|stays|is called)\b",
        r"\b(is|are) (auto-?)?(generated|deprecated|vendored|read-only)\b|\bonly (works|runs)\b",
        r"\bwe (also |still |need to |have to )?support\b|\b(needs?|requires?) .{1,30} (tag|flag|env var)",
        r"原因是|问题(在于|出在)|已经?(改名|迁移|废弃)|是(自动)?生成的|我们决定",
    ),
    Cue.DISPUTES: any_of(
        r"\b(not|isn['’]?t) (correct|right|true|what i|how (we|it))\b|\bincorrect\b",
        r"\b(is|that['’]?s|it['’]?s|are) wrong\b|\bwrong (file|branch|place|way|dir\w*)\b",
        r"\bi (already |just )?(told|asked) you\b|\b(as|like) i said\b",
        r"\byou (forgot|missed|broke|keep|shouldn|should have|were supposed|didn['’]?t|did not)",
        r"(?<!对)不对|错了|说过|你[又忘漏]|不是这样",
    ),
    Cue.DEMURS: any_of(r"^(no+|nope|wrong|wait|actually|but)\b", r"^(不是?[，,]|其实|等等)"),
    Cue.NORM: any_of(
        r"\b(should(?! have)|must|has to|have to|needs?|requires?|make sure|supposed to|belongs?)\b",
        rf"{_CLAUSE}(keep(?! going| on| it up)|don['’]?t forget)\b",
        r"\b(i|we)(['’]d| would) (prefer|rather)\b|必须|应该|要先|记得",
    ),
    Cue.USE: any_of(
        rf"{_CLAUSE}(always )?(use|prefer|stick (to|with))\s|^(\S+ ){{1,3}}only\b(?=\W*(please|pls)?\W*$)",
        r"(^|[，,]\s*|[请要])[使改]?用|换成|用.{1,10}写",
    ),
    Cue.CHALLENGES: any_of(
        r"\bwhy (not|(are|did|do|would|aren|didn|don)\S* (you|we))\b|\b(are|do) we not\b",
        r"\b(shouldn|can|couldn|don|isn|doesn|won|wouldn)['’]?t (we|you|it|this|that|there)\b",
        r"\balready (have|has|exists?)\b|\bduplicat|\bdo we (really|even) need\b",
        r"\bdid you (just|really|seriously)\b|\bwho (told|asked) you\b|\bagain\?",
        r"为什么[不要又]|怎么[不又]|不是已经|明明|谁让你",
    ),
    Cue.CRAFT: any_of(
        r"(?<!\bthese )(?<!\bthose )\b(tests|comments|docstrings|logs|logging|errors|imports|exports"
        r"|mocks|fixtures|migrations|dependencies|commits|prs|branches|secrets"
        r"|queries|endpoints|handlers|type hints|naming)\b",
        r"\b(commit messages?|pr (descriptions?|titles?)|conventions?|error handling)\b",
        r"\bbackwards? compat|\beverywhere\b|\bconsisten",
        r"^(all|every|any|each|new) (?!right|good|done|of)|\bfor (all|every|any)\b",
        r"注释|提交信息|日志|命名|依赖|单元测试|单测|迁移|所有|规范",
    ),
    Cue.HEDGES: any_of(r"\b(i (think|guess|suppose|wonder)|maybe|perhaps|not sure)\b|可能|也许|好像"),
    Cue.ONE_OFF: any_of(
        r"\b(for now|right now|this time|just this once|for the moment|today|at the moment)\b",
        r"\b(for|in) this (task|pr|one|session|run|step)\b|\blines? \d+|#[0-9a-f]{6}\b|\d+px\b",
        r"\b(do not|don['’]?t) (make|do|change|edit|write|implement) (any ?)?(changes|thing|edits|code)\b",
        r"\b(do not|don['’]?t)\b[^,]*\byet\b|\b(should|sure|need)\b.{0,25}\b(pass(es)?|work now|be fixed)\b",
        r"^((ok|no|now|please),? )*(make (the|it)|move (the|it)|show|display|rename"
        r"|change (the|it)|add an?)\b",
        r"\b(we|i) (also |still )?need (to (add|fix|write|implement|create|update|remove)|an?|some|more)\b",
        r"^(set|bump|increase|decrease) the \w+( \w+)? to \d|\bshould be \d+\W*$|\byou missed (one|a|some)\b",
        r"暂时|先不|先别|这次|今天|目前",
    ),
}


def cues_in(sentence: str) -> frozenset[Cue]:
    return _cues_in(sentence[:600])


@lru_cache(maxsize=1024)  # several readers ask about one turn
def _cues_in(sentence: str) -> frozenset[Cue]:
    # Words inside quotes and code are mentioned, not meant.
    meant = re.sub(r'`[^`]*`|"[^"]*"|“[^”]*”', "`x`", re.sub(r"^([-*•]|\d+[.)])\s+", "", sentence))
    return frozenset(cue for cue, pattern in _CUES.items() if pattern.search(meant.replace("**", "")))
