"""Readable cues in a text. The fit decides what each is worth, and a verdict quotes them."""

import re
import unicodedata

CODE_NAME = (
    r"(?<![\w-])--?[a-z][\w-]*|[@$][A-Za-z][\w/.-]*|\b\w+\(\)|\b[A-Za-z][A-Za-z0-9-]{0,60}+(?:[_./:]++[A-Za-z*][\w*-]*+)++/?"
    r"|\b[A-Za-z][a-z0-9]++[A-Z]\w*|\b[\w-]{1,60}+/(?!\w)|(?<!\w)\.[a-z]\w+"
)
_CLAUSE = r"(?:^|[.;:,!—–] ?|- )"

# Each is matched without regard to case, against the text as `plain` returns it.
_WORDINGS = {
    "prohibition": (
        rf"{_CLAUSE}(?:never|do not|don't|avoid|no(?= \w))\b",
        r"\b(?:(?:must|may|should) (?:not|never)|mustn't|not allowed"
        r"|forbidden|banned|off limits|prohibited)\b",
        r"禁止|严禁|不要|不得|不允许|不准|不能|不可|切勿|请勿|避免",
    ),
    "obligation": (
        r"\b(?:must|always|(?:has|have) to|requires?|required|needs|mandatory|should)\b",
        r"必须|务必|一律|统一|始终|需要|应当|只能|须|需|要先",
    ),
    "instruction": (
        rf"{_CLAUSE}(?:use|prefer|run|keep|put|pass|call|set|import|name|pin|wrap|mark|treat|include)\b",
        r"使用|优先|改用|采用",
    ),
    "contrast": (
        r"\b(?:instead|rather than|but not|whereas|unlike|despite|although|even (?:if|when|with|though))\b",
        r"[,(—-] ?(?:not|never)\b|\bprefer\b.{1,60}\b(?:over|to)\b|而不是|而非|不是|虽然|实际",
    ),
    "condition": (
        r"\b(?:when(?:ever)?|before|after|unless|if|until)\b",
        r"之前|之后|[^暂同超小临及]时[,要需必应]|如果|除非|[前后][,要先需必]",
    ),
    "exclusive": (r"\b(?:only|every|each|all|any)\b|只|仅|所有|每个",),
    "cause": (
        r"\b(?:because|otherwise|or else|since|so that|which is why|root cause|caused|causes|due to)\b",
        r"因为|否则|不然|导致|造成|原因是|以免",
    ),
    "consequence": (r"\b(?:so|therefore|hence|which means)\b|所以|因此|说明|可见",),
    "trap": (
        r"\b(?:silently|breaks?|fails?|ignores?|drops?|skips?|strips?|hangs?|deadlocks?|leaks?|overwrit\w+"
        r"|rejects?|crashes|throws?|bypass\w*|corrupt\w*|loses?|blocks|stale|no effect)\b",
        r"静默|失效|不生效|会(?:丢|被|报|导致|失败|忽略)|不会|乱码|踩坑",
    ),
    "limitation": (r"\b(?:does not|doesn't|cannot|can't|won't|will not|is not|are not|isn't)\b|不支持|无法",),
    "meaning": (r"\b(?:means|stands for|counts? as|denotes|is treated as)\b|表示|意味着|代表|指的是|是指",),
    "incident": (r"\b(?:outage|incident|post-?mortem|lesson|we (?:lost|learned))\b|事故|教训|复盘|曾经",),
    "first_person": (r"\b(?:(?-i:I)(?:'\w+)?|my|me)\b(?![/.]\w)|我(?!们)",),
    "next_step": (
        r"\b(?:let me|let's|i'll|i will|i'm going to|i need to"
        r"|we (?:should|can|need to|will) now|next steps?)\b",
        r"\bi(?:'m| am) (?:now )?\w+ing\b|\b(?:you want|you asked|the user (?:asked|is asking))\b",
        r"^(?:now|next|first|then)\b|\b(?:todo|in progress|working on|remaining|still need|not started)\b",
        r"接下来|下一步|让我|我先|我来|正在|待办|进行中|还[没差剩]|准备",
    ),
    "progress": (
        r"^\W*(?:(?!need|embed|seed|feed|speed|shared|generated|nested|advanced)[a-z]{2,}ed"
        r"|built|wrote|made|ran)\b",
        r"\b(?:successfully|completed?|finished|done|implemented|i(?:'ve| have)|(?:is|are) now|now \w+s"
        r"|(?:has|have) been \w+ed|tests? pass(?:ed)?|phase \d|step \d)\b|^\W*\[[ x]\]|✅",
        r"已经?(?:完成|修复|提交|合并|实现|添加|更新|支持)"
        r"|(?:完成|修复|新增|优化|重构|添加)了|本次|本轮|进度",
        r"^(?:已|修复|修正|调整|优化|移除|重构|重写|实现|补充|接入)",
    ),
    "ongoing": (r"^[a-z]{3,}ing (?:the|for|whether|at|on|to|a)\b",),
    "location": (
        r"\b(?:lines? \d+|(?:is|are) (?:defined|located|declared|stored|found|implemented|in)|contains?"
        r"|entry point|directory|folder|lives? in)\b",
        r"第 ?\d+ ?行|位于|目录|入口|存放|包含|定义了",
    ),
    "inventory": (
        r"^[\w./@*-]{0,80}[/.][\w/*-]{0,80} ?(?:[-–—:(]|#)",
        r"\b(?:built (?:with|on)|written in|tech stack|consists of|is an? [\w -]{0,40}"
        r"(?:app|application|library|tool|project|monorepo|framework|platform|server))\b|技术栈|是一个|基于",
    ),
    "description": (
        r"\b(?:handles|provides|renders|displays|exports|defines|implements|manages|supports|includes|uses"
        r"|returns|takes|accepts|shows)\b|负责|用于|提供|包括",
    ),
    "hedge": (
        r"\b(?:might|maybe|perhaps|probably|possibl[ey]|likely|presumably|apparently|seems?|appears? to"
        r"|suspect|guess|hunch|i (?:think|believe|assume|wonder|bet|doubt)|could (?:be|also|have)"
        r"|potentially|supposedly|wonder\w*|judging|going by|may (?:be|have|need|indicate)"
        r"|(?:looks|sounds|feels) like|hypothesis|suggests?)\b",
        r"可能|也许|或许|大概|估计|好像|似乎|怀疑|猜|说不定|应该是|感觉|我觉得|推测|八成|恐怕|会不会",
    ),
    "unchecked": (
        r"\b(?:not sure|unclear|unconfirmed|untested|unverified|no idea|nobody has"
        r"|(?:not|n't) (?:yet )?(?:check|verif|confirm|test|profil|reproduc|measur)\w*)",
        r"不确定|没(?:有)?(?:验证|确认|查|测)|有待确认|未验证",
    ),
    "now": (
        r"\b(?:right now|just now|currently|at (?:the moment|present|this time)|for now|for the time being"
        r"|temporarily|as of|today|tonight|tomorrow|yesterday|ago|(?:this|next) (?:morning|afternoon|week"
        r"|month|sprint|hour)|(?:until|through) (?:\w+day|next|the end))\b",
        r"目前|现在|当前|暂时|临时(?!文件|目录)|今天|今晚|明天|昨天|本周|这周|下周|此刻|刚才|这两天|稍后",
    ),
    "broken": (
        r"\b(?:(?:is|are) (?:down|broken|unavailable|unreachable|offline|failing|degraded)"
        r"|(?:does not|doesn't|do not|don't|is not|isn't|are not"
        r"|aren't) (?:work|respond|running|available)\w*"
        r")\W*$",
        r"(?:挂了|用不了|不能用|连不上|不可用|坏了|无法使用)\W*$",
    ),
    "one_off": (
        r"\b(?:went away|(?:it|that) (?:worked|passed|succeeded)|fixed it|solved it|disappeared|vanished"
        r"|(?:passed|worked|succeeded|stopped) (?:after|when|once|on|with)|(?:after|when|once) i"
        r"|(?:one|last|this) time|once\W*$|once and|the day (?:i|we)"
        r"|(?:second|third) (?:run|try|attempt|time))\b",
        r"就(?:好|正常|通过|成功|没|绿|行|不\w)了|有一次|这次|那次|那天|碰巧|问题消失",
    ),
    "virtue": (
        r"\b(?:clean|readab\w+|maintainab\w+|meaningful|descriptive|best practices?|proper(?:ly)?|quality"
        r"|appropriate(?:ly)?|good|simple|simplicity|clear(?:ly)?"
        r"|careful(?:ly)?|consistent|gracefully|robust\w*"
        r"|unnecessary|important|thorough\w*|principles?|edge cases|concise|focused|idiomatic|efficient\w*"
        r"|modular|scalab\w+|(?:where|when|as) (?:necessary|needed|possible))\b",
        r"简洁|易读|可读|最佳实践|质量|可维护|合理|良好|清晰|充分|及时|仔细|认真|友好|原则|有意义|尽量|过度",
    ),
    "courtesy": (
        r"^\W*(?:ok(?:ay)?|yes|yeah|sure|hi|hello|hey|great|perfect|cool|nice|awesome|hmm+|got it|alright)\b",
        r"\b(?:thanks?|sorry|apologi[sz]e|you're (?:\w+ )?(?:right|welcome)"
        r"|let me know|happy to|glad|lgtm|lol"
        r"|heartbeat|would you like|can you|could you)\b",
        r"好的|谢谢|感谢|收到|抱歉|你好|辛苦|哈哈|明白了|不客气|没问题",
    ),
    "question": (r"\?\s*$|吗\W*$",),
}
_PATTERNS = {name: re.compile("|".join(parts), re.IGNORECASE | re.ASCII) for name, parts in _WORDINGS.items()}
_PATTERNS["code_name"] = re.compile(CODE_NAME, re.ASCII)
_PATTERNS["quantity"] = re.compile(r"(?<![\w.])\d[\d.,]*", re.ASCII)


def plain(text: str) -> str:
    """Without Markdown marks, which say where a text came from and nothing about its worth."""
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("`", "").replace("**", "")
    return re.sub(r"^(?:[-*+>•]|#+|\d+[.)]) ", "", " ".join(text.split()))


def find_signals(text: str) -> dict[str, str]:
    """Each signal in the text, with the words that showed it."""
    text = plain(text)
    return {
        name: match[0].strip(" .,;:!(—–-") or match[0]
        for name, pattern in _PATTERNS.items()
        if (match := pattern.search(text))
    }
