"""Turn what was said into a sentence that stands alone, by trimming and templates. Nothing is invented."""

import re

from memgate.intake.lessons import speech
from memgate.intake.lessons.commands import Invocation

_FILLER = re.compile(
    r"^(?:([-*•]|\d+[.)])\s+|(?:(no|nope|wrong|wait|stop|again|remember|note|look|well|yes|yeah|great|thanks|right|good)\s*[,.!:—-]+"
    r"|(ok(ay)?|alright|oh|ah|hm+|ugh|hey|dude|omf?g|actually|also|and|but|so|please|pls|just|btw|fyi|by the way|one more( thing)?"
    r"|from now on|going forward|in (the )?future|next time|for future reference|as a rule|remember (to|that)|note that"
    r"|keep in mind( that)?|heads up|(as|like) i said|i (already |just )?(told|asked) you( before)?( to| that)?)\b[,.!:]*)\s*"
    r"|(不对|不是|错了|不|好的?|对了|等等|另外|还有|注意|记住)[，,：:！!。]\s*|请|以后|今后|下次|记住|记得|我说过了?[，,]?)+",
    re.I,
)
_DISPUTE = re.compile(r"^.*\b(not (correct|right|true)|incorrect|wrong)\s*[,:;—-]+\s*", re.I)
_TAIL = re.compile(
    r"[, ]+(please|pls|thanks|thank you|ok(ay)?|from now on|going forward|next time|again)\W*$|[吧啊呀哦哈]+\W*$",
    re.I,
)
_SWEARING = re.compile(r"\b(fuck(ing|in)|freaking|damn|goddamn|bloody) ", re.I)
_OPENING = r"(^|(?<=, ))"
_REWRITES = tuple(
    (re.compile(_OPENING + pattern, re.I), replacement)
    for pattern, replacement in (
        (r"(we|you) (should|must)( not|n['’]?t) ", "do not "),
        (r"(we|you) (should|must|need to|have to) (?!have\b|be\b)", ""),
        (r"(i|we) (do not|don['’]?t) want (you |us )?to ", "do not "),
        (r"(i|we) (do not|don['’]?t) (want|like) ", "avoid "),
        (r"(i|we)(['’]d| would) (like|prefer) to (see|have) ", "use "),
        (r"(i|we)(['’]d like| would like| want|['’]d prefer| prefer) (you |us )?to ", ""),
        (r"(i|we)(['’]d| would)? (generally |usually )?prefer (?!if|that|it)", "prefer "),
        (r"(let['’]?s|(can|could|would) (you|we)( please)?) ", ""),
        (r"(not to|don['’]?t(?! forget)) ", "do not "),
        (r"don['’]?t forget to ", ""),
    )
)
_POINTER = r"(it|them|they|this|that|these|those)"
# A pointer word with nothing before it to point at, or talk about this very conversation.
_DANGLES = re.compile(
    rf"^(\S+ ){{0,3}}{_POINTER}\b(?! (repo|repository|project|codebase|team|machine)\b)"
    r"|\b(this|these|those)\b(?! (repo|repository|project|codebase|team|machine)\b)|\b(like|do|of|for|with) that\b"
    r"|\b(here|above|below|earlier|the (first|second|last|other|same|old|new) (one|part|way|option)|as is)\b"
    r"|\bi\b|\b(you|we) (just|did|were|made|wrote|added|forgot|missed|broke|keep|should have|didn)|\[REDACTED|\b(shit|wtf|fuck)"
    r"|^(它|这|那)(?!个?(项目|仓库))|这样|那样|这里|那里|那个|这个(?!项目|仓库)|上面|刚才|你(又|忘|漏)",
    re.I,
)
_GENERAL = re.compile(
    r"\b(should|must|only|unless|requires?|needs?|never|always|(does|do|is|are|can)(n['’]t| not)|cannot|expects?"
    r"|deprecated|no longer)\b|必须|需要|只能|不支持|应该",
    re.I,
)
_NARRATES = re.compile(
    r"\b(let me|let['’]s|i|we|my|now|still|probably|might|maybe|seems?|likely)\b|让我|我|可能|现在", re.I
)
_CAUSE = re.compile(
    r"^.{0,30}?\b(issue|problem|cause|reason|error) (here )?(is|was)( that|:)? |^(问题|原因)(是|在于)[：:]?",
    re.I,
)
_PURPOSES = (
    (r"\b(install|add|sync|ci|i|get)$|^yarn$", "to install dependencies", "安装依赖"),
    (r"test|spec|jest", "to run the tests", "运行测试"),
    (r"\b(fmt|format|prettier|black)\b", "to format the code", "格式化代码"),
    (r"lint|ruff|clippy", "to lint the code", "检查代码"),
    (r"\bbuild\b", "to build the project", "构建项目"),
    (r"\b(dev|serve|start)$", "to start the app", "启动应用"),
)


def own_words(said: str) -> str | None:
    """A person's sentence without its conversational wrapping, if what is left stands alone."""
    text = _SWEARING.sub("", _TAIL.sub("", _FILLER.sub("", _DISPUTE.sub("", said))))
    polite = re.match(r"(?i)(can|could|would) (you|we)\b", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = _FILLER.sub("", text.rstrip("?") if polite else text)
    bare = re.sub(r"`[^`]*`", "x", text)
    words = len(re.findall(r"[A-Za-z][\w./'-]*", bare)) + len(re.findall(r"[\u4e00-\u9fff]", bare)) / 2
    if not 3 <= words <= 45 or _DANGLES.search(bare) or re.search(r"[?？]|[:：]$", bare):
        return None
    return _sentence(text)


def general_statement(message: str, command: str = "") -> tuple[str, str] | None:
    """An early sentence of the agent's that states how things are: as said, and as a lesson."""
    for said in list(speech.split(message))[:2]:
        text = _CAUSE.sub("", said).replace("**", "")
        if command:
            text = re.sub(r"^(That|This) command\b", lambda _: f"`{command}`", text)
        bare = re.sub(r"`[^`]*`", "x", text)
        anchored = "`" in text and 25 <= len(text) <= 320 and not text.endswith((":", "：", "?"))
        if anchored and _GENERAL.search(bare) and not _NARRATES.search(bare) and not _DANGLES.search(bare):
            return said, _sentence(text)
    return None


def replacement(old: Invocation, new: Invocation, *, chinese: bool) -> str:
    before, after = (old.head, new.head) if old.head != new.head else (str(old), str(new))
    english, mandarin = next(((en, zh) for cue, en, zh in _PURPOSES if re.search(cue, new.head)), ("", ""))
    if chinese:
        return f"{mandarin}用 `{after}`，不要用 `{before}`。"
    return f"Use `{after}`, not `{before}`" + (f", {english}." if english else ".")


def unrun_check(check: Invocation, *, chinese: bool) -> str:
    if chinese:
        return f"改完代码后先运行 `{check.head}`，通过了再报告完成。"
    return f"Run `{check.head}` and see it pass before reporting that a change is done."


def _sentence(text: str) -> str:
    text = " ".join(text.split()).rstrip(" .!,;。！，；")
    if speech.is_chinese(text):
        return text + "。"
    # Names keep their case: `pnpm`, go-git, setup.py.
    return (text[0].upper() + text[1:] if re.match(r"[a-z'’]+[ ,]", text) else text) + "."
