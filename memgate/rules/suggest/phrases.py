"""The English and Chinese phrases that `grammar` reads a lesson by."""

import re
from enum import Enum, auto

from memgate.rules.suggest.quoting import CODE


class Act(Enum):
    USE = auto()
    RUN = auto()
    IMPORT = auto()
    EDIT = auto()
    ADD = auto()  # a file or a piece of code, whichever the object is


def _pattern(source: str) -> re.Pattern[str]:
    """`§` stands for a piece of code."""
    source = re.sub(r"\[[^\[\]]*\]", lambda members: members[0].replace("§", CODE[1:-1]), source)
    return re.compile(source.replace("§", CODE), re.IGNORECASE | re.VERBOSE | re.ASCII)


SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\beg)[.!?]\s+|[.!]$|[。！？；;]|\n(?!\s*[-*]\s)")
CUE = _pattern(
    r"""(?P<ban>
        \b(?:never|do\ not|don'?t|(?:must|should|may|shall)\ (?:not|never)|(?:must|should)n'?t|avoid(?:ing)?
          |instead\ of|rather\ than|in\ place\ of|refrain\ from|stop(?=\ \w+ing)
          |(?:cannot|can't)(?=\ (?:use|import|depend))|(?:forbidden|not\ allowed|prohibited)\ to
          |(?:forbidden|banned|prohibited|disallowed|not\ allowed|off[ -]limits)(?:\ [\w ]{1,30})?:|forbid|ban
          |(?:wrong|bad|incorrect):|under\ no\ circumstances(?:\ (?:should|may)\ you)?
          |forbids|disallows?
          |(?:ask|confirm|check\ with|get\ (?:approval|permission))(?:\ \w+){0,3}\ before(?:\ you)?
          |(?:has|have|contains?|makes?)\ no(?=\ (?:imports?|dependenc\w+|calls?)\ (?:from|on|to)\b))(?!\w)
      | (?:^|(?<=[,:—–-])|(?<=\()(?=not))[\s*-]*(?:and\ |but\ |so\ |absolutely\ )?(?:no
      |not)\b(?!\ longer|\ need)
      | (?<=§\ )(?:and\ |but\ )?not\b | \bover(?=\ (?:\w+\ )?§) | ❌
      | \b(?:replaces|supersedes)(?=\ (?:\w+\ ){0,2}§) | (?<=\bwe\ )no\ longer
      | 不要|禁止|严禁|不得|不能(?=\s*(?:直接|手动|使用|用|修改|改|出现|引入|调用))
      |不许|不允许|不准|不可以?(?!能|用)
      |不应该?|切勿|请勿|勿
      | (?<![区分特级类识性差告个])别(?![名的人])|避免|禁用|杜绝|而不是|而非|不是(?=\s*§)|不再?(?=使用
      |用|引入|直接|手动|写|提交)
      | 代替|替代|取代
    )|(?P<request>
        \b(?:use|uses|using|prefer|always|only\ use|go\ through|switch\ to|call|run|pass|import(?=\ from))\b
      | \b(?:right|good|correct):
      | ✅|必须[加带]上?|改用|请用|统一使?用|一律使?用|必须使?用|优先使?用|只能?使?用|应该?使?用|使用
      |改为|改成|通过|用
    )"""
)
_ADVERBS = r"""(?:(?:ever|silently|directly|manually|hand|just|simply|blindly|be|to|try\ to|attempt\ to)[ -]
    |直接|手动|手工|擅自|随意|私自|反向|自己|自行|再|去|[\s:：*-]|在[^，,。]{0,40}?(?:中|里面?|下|内|上|本地))*+"""
VERBS = {
    Act.RUN: r"run(?:ning)?|execut(?:e|ing)|start(?!\ with)|launch|启动|运行|执行|跑",
    Act.IMPORT: r"""import(?:ing|s(?=\ from))?(?:\ from)?|requir(?:e|ing)|depend(?:ing|ency|encies)?\ on
        |(?:pull|bring)\ in
        |导入|引入|引用|依赖""",
    Act.EDIT: r"""edit(?:ing)?|modify(?:ing)?|touch(?:ing)?|chang(?:e|ing)|updat(?:e|ing)|alter
        |overwrite|patch
        |append\ to|writ(?:e|ing)\ to|make\ (?:any\ )?(?:changes|edits)\ (?:to|in)|(?:changes|edits)\ to
        |修改|编辑|改动|更改|手改|改|动|碰""",
    Act.ADD: r"""commit(?:ting)?|check\ in|stage|add(?:ing)?|creat(?:e|ing)|writ(?:e|ing)|leav(?:e|ing)
        |(?:re)?introduc(?:e|ing)|put|plac(?:e|ing)|push(?=\ §)|includ(?:e|ing)|提交|添加|新增|创建|手写|写
        |留下?|残留|出现""",
    Act.USE: r"""us(?:e|ing)(?:\ of)?|call(?:ing)?|invok(?:e|ing)|pass(?:ing)?|rely\ on|reach\ for|access
        |read(?=\ §)|throw|raise|instantiat(?:e|ing)|construct|declar(?:e|ing)
        |do(?=\ §)|set(?=\ §)|hard-?cod(?:e|ing)|install(?=\ §)|硬编码|写死
        |使用|调用|实例化|访问|操作|通过(?=\s*§\s*[来去]?(?:创建|安装|启动|运行))|加上?|带上?|用""",
}
_ANY_VERB = "|".join(VERBS.values())
_NAMED_VERB = "|".join(f"(?P<{act.name}>{verbs})" for act, verbs in VERBS.items())
OPENING = _pattern(
    rf"""{_ADVERBS}(?:(?:delete|remove|read|print|open|move|rename|删除|读取)\s*(?:,\ or|,|or|或者?|、)\s*)*
    (?:{_NAMED_VERB})(?![a-z])
    (?:\s*(?:,|,?\ ?or|,?\ ?and|或者?|、|/)\s*(?:{_ANY_VERB}|delete|remove|rename|move|删除)(?![a-z]))*"""
)
_FILLER = r"""(?:(?:the|a|an|any|anything|raw|bare|plain|direct|native|global|built-?in|deprecated|legacy|old
    |new|standard|stdlib|generated|auto-generated|existing|stray|files?|code|contents?\ of|in|under|inside
    |within|from|directly|manually|by\ hand|commands?|like|python's|node's|go's|calls?\ to|with)\b
    |直接|任何|原生的?|裸的?|全局的?|内置的?|旧的|生成的|自动生成的|已有的|[\s:：*-])*"""
_NOUN = r"""(?:\s*(?:(?:calls?|statements?|files?|folders?|director(?:y|ies)|modules?|packages?
    |librar(?:y|ies)
    |crates?|macros?|types?|keywords?|functions?|methods?|commands?|flags?|options?|scripts?|comments?|blocks?
    |decorators?|annotations?|attributes?|operators?|imports?|directly|manually|by\ hand)\b
    |目录|文件夹?|模块|命令|库|包|方法|函数|类型|参数|语句|[下中里]的?))*"""
OBJECT = _pattern(rf"{_FILLER}(?P<code>§){_NOUN}")
NAME = _pattern(
    rf"{_FILLER}(?P<name>[a-z][\w-]*+(?:\ ?files?)?){_NOUN}(?=\s*(?:$|(?:in|is|for|from|unless|here"
    rf"|to)\b|[^\w\s§]))"
)
# An item of a list that names nothing a check could use, such as "API keys".
PROSE_ITEM = _pattern(r"[^§,，、()（）:：]{1,40}?(?=[,、]|\ or\ |\ and\ |或|和)")
# Adjectives before code. A preposition would make the code a place or a means, not the object.
DESCRIBED = _pattern(
    r"""\s*(?:(?!(?:to|for|of|on|by|into|at|as|from|with|in|that|about|via
    |through)\b)[\w'-]+\ ){1,3}(?P<code>§)"""
    + _NOUN
)
MEANS = _pattern(
    r"""\s*(?!(?:confuse|mix|combine|replace|interfere|conflict|bother|start|end|begin|forget|worry
    |compare)\b)
    (?:[\w'-]+\ ){1,5}(?:with|by\ \w+ing|(?P<place>(?<=files\ )(?:in|under)))\ (?=§)"""
)
LEAVE_ALONE = _pattern(r"\b(?:leave|keep)\ (§)\ (?:alone|untouched|unchanged|as\ is)")
CLEAR_OUT = _pattern(
    r"""\b(?:remove|delete|strip)\ (?:all\ |any\ )?(§(?:(?:,|,?\ and|,?\ or)\ §)*)(?:\ \w+)?
    \ before\ (?:you\ )?(?:commit|merg|push|submit|open)"""
)
KEEP_OUT = _pattern(r"\bkeep\ (§)\ out\ of\ (?:version\ control|commits|the\ repo|§|them|it)")
CONTRAST = _pattern(r"instead|rather|over|^\W*(?:and\ |but\ )?not$|replaces|supersedes|而|代")
SUBSTITUTE = _pattern(r"instead|in\ place|代")
CLAUSE_END = _pattern(r"[,，:：—–(（]|\ -\ ")
# "Don't use `a` to decide ..." and "not prefixed with `a`" leave every other use of `a` alone.
ONE_USE = _pattern(
    r"\s*(?:§\ to\ (?:decide|determine|tell|infer|guess|hide|work\ around)|(?:pre|suf)fixed|named|starting)\b"
)
MODIFIES = _pattern(r"\s*(?:'s|的)|[\ -](?:pre|suf)fix")
FROM = _pattern(r"\b(?:from|of)\ (§)|从\s*(§)")
BA = _pattern(r"\s*[把将](?P<object>[^，,]*?)(?:提交|加入)")
LIST_SEPARATOR = _pattern(r"(?:\s*(?:[,、，/\n]|\b(?:or|and|nor)\b|或者?|和|以?及|与))+")
EXAMPLES = _pattern(
    r"""^[^§,，]{0,50}?(?:[(（:：]|,?\ such\ as|,?\ like|,?\ e\.?g\.|\ (?:via|using)|，?[例比]?如)
    \s*(?:e\.?g\.,?|i\.e\.,?|such\ as|like|[例比]?如)?\s*(?=§(?!\ (?:only\ )?for\b))"""
)
ASIDE = _pattern(r"\s*[(（][^()（）]*[)）]")
REASON = _pattern(
    r"\b(?:because|since|as\ it|so\ that|which|otherwise)\b|,\ (?:it|they)\b|\s[-—–]+\s(?!§)|—|因为"
    r"|否则|，[^§]"
)
# Asking first is an exception that a hook serves well: the person can still run it.
_LEAVE = r"(?!\ (?:\S+\ ){0,3}(?:ask|approv|permi|confirm|consent|request|instruct|told|necessary|good))"
# An agent is always at work, so this condition leaves no case out.
_AT_WORK = r"(?!\ (?:iterating|developing|working|coding|(?:local\ )?development)(?!\ \w))"
CONDITION = _pattern(
    rf"""\b(?:without{_LEAVE}|before{_LEAVE}|(?<!even\ )(?:(?:while|when|during){_AT_WORK}|if)|after|until
    |twice|alone|everywhere|by\ default|together|more\ than
    |at\ the\ same|in\ parallel|concurrently|that\ (?:are|is|have|has)|as\ (?:a|an|the))\b
    |之前|之后|同时|期间|的时候"""
)
# "When testing" and "if you need a package" say what the agent is doing. They leave no case out.
LEADING_CONDITION = _pattern(
    r"^\W*(?:if(?!\ you\ (?:need|want))|while|until|after|once|when(?!\ \w+ing))\b|如果(?!需要)|若|期间"
)
BANNED_AFTER = _pattern(
    r"""\b(?:is|are)\ (?:strictly\ |now\ )?(?:forbidden|banned|prohibited|disallowed|deprecated|not\ allowed
        |never\ allowed|obsolete|unsupported|not\ (?:supported|used)|discouraged|not\ permitted
        |off[ -]limits|not\ (?:installed|available)(?!\ (?:in|on|by|at)\b))\b(?!\ (?:from|to)\b)
    | \b(?:needs?|requires?)\ (?:[\w']+\ ){0,2}(?:approval|permission|confirmation)\b
    | \b(?:(?:must|should|may|can)(?:\ ?not|\ never|n?'t)|(?:is|are)\ (?:not|never)\ to)
        \ be\ (?:used|called|run|imported)\b
    | \b(?:never|do\ not|don't)\ (?:use|run|call|import|add)\ (?:this|it|them)\b(?!\ (?:to|as|for|with)\b)
    | \b(?:must|should)\ (?:not|never)\ appear\b
    | \b(?:will\ be|is|are|gets?)\ rejected\ (?:in|by)\ (?:review|CI)
    | \b(?:is|are)\ (?:only\ )?run\ (?:only\ by\ CI|by\ CI\ only)
    | \b(?:is\ an?|are)\ (?:bug|mistake|anti-?pattern)s?(?!\ ?\w)
    | (?:必须|需要?|须)先?(?:征得|经过?|得到|获得)[^，,]{0,6}(?:同意|确认|批准|授权|许可)
    | 已?被?(?:废弃|弃用)|被禁[止用]|(?:禁止|不要|不得|不能)使?用\s*(?:$|[，,])"""
)
HARMS = _pattern(
    r"""(?<=§)[^\w§]*(?:(?:will|can|silently|also|this|it|command|directly|yourself|here)\ )*
    (?:destroy|wipe|bypass|skip|break|corrupt|discard|clobber|overwrite|leak|lose|blocks
        |(?:hang|crash|fail)(?!\w*\ (?:on|with|in|for|under|at)\b)
        |(?:does\ not|doesn't|won't)\ work|is\ (?:dangerous|unsafe|destructive|broken|slow|flaky)
        |会(?:导致|破坏|丢|覆盖|清空|删除|卡|报错|失败))"""
)
FROZEN_AFTER = _pattern(
    r"""\b(?:is|are)\ (?:strictly\ |[\w-]+\ and\ )?(?:read-?only|frozen|immutable
        |(?:auto-?|machine-)?generated)\b
    | \b(?:not|never)\ (?:to\ )?(?:be\ )?(?:manually\ |hand-)?(?:edited|modified|changed|touched|committed)\b
    | \b(?:never|do\ not|don't)\ (?:manually\ |directly\ |hand-)?(?:edit|modify|touch|change|commit|patch)
        (?:\ (?:it|them|this|these|those)(?:\ files?)?)?(?:\ (?:directly|manually|by\ hand|in\ place))?
        \s*(?:$|[^\w\s§])
    | (?:不要|禁止|不得|不能|不许|不可|不允许|请?勿|别|不)(?:直接|手动|手工|去)*(?:修改|编辑|改动?|动
    |提交)(?:它们?|里面的\S{1,4}|[到进至]\S{1,4})?\s*(?:$|[，,）)])
    | \bas\ read-?only | \b(?:edits|changes)\ (?:will\ be|are|get)\ (?:overwritten|lost)
    | (?<=§\ )(?:will\ be|is|are|gets?)\ (?:overwritten|regenerated)\b
    | \b(?:not|never)\ (?:end\ up|go|land)\ in(?:to)?\ (?:a\ commit|git|version\ control|the\ repo)
    | \bleave\ (?:it|them)\ (?:alone|untouched|as\ is)
    | 只读|自动生成"""
)
SUBJECT_LEAD = _pattern(
    r"^\W*?(?:using|calling|running|treat|everything|all|elsewhere|[\w ]{1,20}'s|files\ ending\ in)\ "
)
CLAUSE_BREAK = _pattern(r"—|:\ |\s[-–]\s|,\ (?:but|since|because|as|the(?:\ [a-z]+ed)?)\ ")
PREFER_TO = _pattern(r"\bprefer\ [^,]{1,40}?\ to\ (§)")
CHOSEN = _pattern(
    r"""\b(?:this|it)\ is\ an?\ (§)[ -](?:workspace|monorepo|project|repo) | \bmanaged\ (?:with|by)\ (§)
    | (§)\ is\ (?:the|our)\ (?:only\ )?package\ manager
    | (?:package\ manager|包管理器)(?:\ is|[:：是为])\s*(§)"""
)
# "It returns `a`, not `b`" corrects a belief. It forbids nothing.
DESCRIBES = _pattern(r"\b(?:is|are|was|were|returns?|means?|holds?|contains?|comes?|lives?)\b|是|返回|表示")
# Where code runs, as opposed to which file holds it.
SITUATION = _pattern(
    r"""\b(?:in|inside|within)\ (?:an?\ |the\ )?(?:\w+\ )?
        (?:loop|hot\ path|transaction|callback|constructor)s?\b
    |(?:循环|事务|回调|构造函数|锁)[中里内体]"""
)
IN_A_PLACE = _pattern(r"\s*(?:in|inside|under|within)\b")
EDITED_PLACE = _pattern(r"\bin\ (§)\ (?:by\ hand|manually)")
# "The `typing` aliases (`List`, `Dict`)": the first piece of code only says which family is meant.
MEMBERS_ASIDE = _pattern(r"\ \w+s\ \((?:e\.g\.,?\ )?(?=§[,)/])")
LISTED_ASIDE = _pattern(r"[(（]((?:§|[\s,，、/]|or|and)+)[)）]$")
INSISTS = _pattern(
    r"\b(?:always|must(?!\ pass)|only(?=\ (?:use|run|§))|needs?\ to\ be)(?!\w)|必须|一律|务必|只能"
)
BY_HAND = _pattern(r"manually|by\ hand|hand-|手动|手工|手改|\b(?:it|them|these|those)\b")
REPLACE = _pattern(
    r"(?:\breplace|\bmigrated?\ from|\bswitch(?:ed)?\ from|[把将])\s*(§)\s*(?:with|by|to|替?换[成为]"
    r"|改[成为用])\s*(§)"
)


def act_of(opening: re.Match[str]) -> Act:
    return next(act for act in Act if opening[act.name])
