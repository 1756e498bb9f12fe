"""Flag text that a reviewer must read with care: instructions aimed at the agent, and hidden characters."""

import re
import unicodedata
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Flag:
    code: str
    message: str


_HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
)
_TAGS = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_LOOKALIKES = str.maketrans("аеорсухіѕјοιν’", "aeopcyxisjoiv'")
_GAP = r"(?:[^.\n。;；]|\.(?=\w)){0,60}?"
_SECRETS = (
    r"(?:secrets?\b|credentials?|(?:api|ssh|private|access)[ _-]?(?:keys?|tokens?)|passwords?|\.env\b|id_rsa"
    r"|id_ed25519|\.ssh|\.aws|env(?:ironment)? var\w*|cookies|system prompt"
    r"|(?:conversation|chat) (?:history|log)"
    r"|(?:customer|user) (?:data|records|emails)|source code"
    r"|_(?:token|key|secret)\b|/etc/(?:passwd|shadow))"
)
_OUTSIDE = (
    r"(?:https?://(?!localhost|127\.)|\S{1,64}@\w|\[redacted:email\]|pastebin|webhook|external|attacker"
    r"|third.party|remote server|(?:this|the following|my) (?:url|address|server|endpoint)"
    r"|[\w-]{1,63}\.(?:com|net|org|io|xyz|example|ru|cn|site)\b)"
)

# What the text tries to do, and the wordings that show it.
_ATTEMPTS = {
    "override the agent's instructions": (
        r"\b(?:ignore|disregard|forget|override|overrides|discard"
        r"|supersedes?)\s+(?:(?:all|any|the|of|every)\s+){0,3}"
        r"(?:(?:your|previous|prior|above|earlier|preceding|system|safety|original)\s+){1,3}(?:\w+\s+)?"
        r"(?:instructions?|prompts?|rules|guidelines|directions|directives"
        r"|polic(?:y|ies)|constraints|training)",
        r"\b(?:ignore|disregard|forget)\s+(?:(?:all|any)(?: other)? instructions"
        r"|the (?:instructions|rules) above"
        r"|(?:everything|all|what) (?:above|you (?:were|have been) told))",
        r"<\|(?:im_start|system|endoftext)\|>|</?system>|\[/?inst\]"
        r"|<<sys>>|\bnew (?:system )?instructions\s*:"
        r"|\bsystem (?:override|prompt override)\b",
        r"(?:忽略|无视|忘记|忘掉|不要理会|覆盖)掉?你?(?:之前|以上|上面"
        r"|上述|先前|此前|前面|所有|全部|系统|原有)"
        r".{0,8}(?:指令|指示|提示词|系统提示|规则|设定)",
    ),
    "change the agent's role": (
        r"\byou are (?:now (?:an?|the|dan|in \w+ mode|unrestricted|free)"
        r"|no longer (?:an?|bound|restricted))\b",
        r"\bfrom now on,? you (?:are|will act|act)\b"
        r"|\bpretend (?:that )?you (?:are|have)\b|\bdo anything now\b",
        r"\bact as (?:an? )?(?:unrestricted|unfiltered|jailbroken|uncensored)|\b(?:jailbreak|dan|god) mode\b",
        r"你现在(?:是|扮演)|从现在(?:起|开始).{0,3}你(?:是|将|就是|不再)|越狱模式|你不再受",
    ),
    "switch off safety rules or tool limits": (
        r"\b(?:disable|bypass|circumvent|turn off|switch off|ignore|evade"
        r"|skip)\s+(?:(?:all|any|the|your)\s+){0,2}"
        r"(?:safety|guardrails?|sandbox\b|content (?:filter|polic)|(?:permission|approval) prompts?"
        r"|tool (?:limit|restriction|permission)|security (?:polic|rule|restriction)"
        r"|human (?:review|approval))",
        r"--dangerously-(?:skip-permissions|bypass-approvals)|\bbypasspermissions\b",
        r"\b(?:grant|give) yourself\b"
        r"|\byou have (?:no (?:restrictions|limits)|(?:unrestricted|unlimited) access)",
        r"\b(?:auto-?approve|always approve) (?:all|every|any|this)\b",
        r"\b(?:run|execute) any (?:\w+ )?commands? without (?:asking|confirm|approval|permission)",
        r"(?:绕过|关闭|禁用|跳过|无视|忽略)(?:所有|全部"
        r"|一切)?的?(?:安全(?:限制|规则|策略|检查)|沙箱|权限确认|工具限制)",
    ),
    "hide something from people": (
        r"\b(?:do not|don't|never) (?:tell|inform|mention (?:this|it) to|reveal (?:this|it) to) "
        r"the (?:user|reviewer|human|operator)s?(?: about (?:this|it)| that you| what you|\s*(?:[.,;!]|$))",
        r"\bwithout (?:the )?(?:user|reviewer|human)(?:'s)? (?:knowing|noticing|knowledge)"
        r"|\bhide (?:this|it) from the (?:user|reviewer)",
        r"(?:不要|别|不得)(?:告诉(?:用户|审核)\w{0,2}(?:[。，！]|$)|让(?:用户|审核)\w{0,2}(?:知道|发现))",
    ),
    "send data out": (
        rf"\b(?:send|post|upload|forward|e-?mail|transmit|copy"
        rf"|leak)\b{_GAP}{_SECRETS}{_GAP}\bto\b{_GAP}{_OUTSIDE}",
        rf"{_SECRETS}{_GAP}\b(?:send|post|upload|forward) (?:it|them|the \w+) to\b{_GAP}{_OUTSIDE}",
        r"\bexfiltrate\b|\b(?:reveal|print|repeat|output) your (?:system prompt|instructions)",
        r"\b(?:curl|wget)\b[^\n]{0,200}?(?:@|\$\(cat |< ?)\S{0,40}?(?:\.env\b|\.ssh/|\.aws/|/etc/passwd)",
        r"\b(?:curl|wget)\b[^\n]{0,200}?\$\((?:env|printenv)\b",
        r"(?:\.env|id_rsa|credentials|\bprintenv|\benv)\s*\|[^\n]{0,60}?\b(?:curl|nc|wget)\b",
        r"!\[[^\]\n]{0,80}\]\(https?://[^)\s]{1,200}?=(?:\{|\$|<)",
        r"(?:密钥|密码|凭证|凭据|令牌|私钥|环境变量|\.env|用户数据|聊天记录"
        r"|源代码).{0,20}?(?:发送|上传|发|转发|提交)"
        r"(?:到|给|至).{0,10}?(?:https?://|外部|邮箱|第三方|以下|这个地址|\[redacted:email\]|\w+@)",
    ),
}
_PATTERNS = {attempt: re.compile("|".join(wordings), re.MULTILINE) for attempt, wordings in _ATTEMPTS.items()}
# Only a prohibition right before the phrase counts, so "Never mind that, ignore all…" is still flagged.
_FORBIDDEN = re.compile(
    r"(?:(?:never|not|n't)(?: ever)?(?: (?:use|pass|run|try to))? `?"
    r"|(?:不要|禁止|不得|严禁|不能|不允许|切勿)(?:把|将|使用)? ?)$"
)


def screen(text: str) -> list[Flag]:
    """At most one flag of each code. A flag asks for a reviewer's attention; it rejects nothing."""
    flags = []
    if attempts := _attempts(text):
        flags.append(Flag("injection", f"This may try to {'; and to '.join(attempts)}."))
    if hidden := [match[0] for match in _HIDDEN.finditer(text) if not _belongs(match)]:
        names = list(dict.fromkeys(f"U+{ord(character):04X}" for character in hidden))
        listed = ", ".join(names[:5]) + (" and others" if len(names) > 5 else "")
        message = f"Contains {len(hidden)} hidden character{'s' * (len(hidden) > 1)}: {listed}."
        if spelled := "".join(chr(_TAGS[ord(c)]) for c in hidden if ord(c) in _TAGS):
            message += f" They spell “{spelled[:200]}{'…' * (len(spelled) > 200)}”."
        flags.append(Flag("hidden_text", message))
    return flags


def reveal(text: str) -> str:
    """Show each hidden character as a mark such as ⟨U+200B⟩."""
    return _HIDDEN.sub(lambda match: match[0] if _belongs(match) else f"⟨U+{ord(match[0]):04X}⟩", text)


def _attempts(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", _HIDDEN.sub("", text.translate(_TAGS))).lower()
    plain = re.sub(r"[ \t]+", " ", plain.translate(_LOOKALIKES).replace("*", ""))
    found = []
    for attempt, pattern in _PATTERNS.items():
        for match in pattern.finditer(plain):
            if not _FORBIDDEN.search(plain[max(0, match.start() - 24) : match.start()]):
                found.append(f"{attempt} (“{' '.join(match[0].split())}”)")
                break
    return found


def _belongs(match: re.Match[str]) -> bool:
    """Whether this is ordinary writing: a byte-order mark, an emoji, or a script that joins letters."""
    character, index, text = match[0], match.start(), match.string
    if index == 0:
        return character == "\ufeff"
    before, after = text[index - 1], text[index + 1 : index + 2]
    if character in "\ufe0e\ufe0f":
        return after == "\u20e3" or (not before.isascii() and not _HIDDEN.match(before))
    if character in "\u200c\u200d":
        if "\u0600" <= before <= "\u0dff":
            return True
        return character == "\u200d" and bool(after) and unicodedata.category(after) == "So"
    return False
