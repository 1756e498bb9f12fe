"""Values that follow a secret-like name, in env files, code, YAML, JSON, XML, headers, commands and prose."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memgate.text.redact.names import CUES, Bar, Name, read_name
from memgate.text.redact.scanning import NEXT_LINE, QUOTE, Secret, Text
from memgate.text.redact.values import Written, is_secret

_LONGEST_NAME = 64  # on each side of its cue
_HEAD_BACKWARDS = re.compile(r"(?:(?![nrt]\\)[A-Za-z0-9_.-])*+")
_TAIL = re.compile(rf"密[码碼钥]|口令|秘钥|令牌|(?:[A-Za-z0-9_]|[.-](?=[A-Za-z0-9])){{1,{_LONGEST_NAME}}}+")
_QUALIFIER = re.compile(r"(?i:\b(?:api|access|secret|private|license|signing|public|cache|page|client)) \Z")

_SPACE = r"[ \t]{0,40}+"
_CLOSING = rf"(?:{QUOTE}|&quot;)?(?:\*\*|\[\d{{0,4}}\]|[\])])?"
_TYPE = r"(?:: ?[&A-Za-z][\w\[\]<>.|&'? ]{0,40}?| (?:string|\[\]byte))(?= ?=)"
_SIGN = r"(?::=|=>|<-|[?+]=|\|\|=?|\?\?=?|={1,3}|:-(?=\S)|:(?!:)|：|＝)(?:\*\*(?!\*))?"
_VALUE_KEY = r"(?i:(?:\w{1,12}:|parameter|secret-?)?(?:value|default|string))"
_OTHER_MEMBER = rf"(?:{QUOTE})?(?i:type|description|sensitive)(?:{QUOTE})?{_SPACE}[:=][^\n,]{{1,100}}?,?"
_COMMENT = r"(?:#|//)(?:(?!\\n)[^\n]){0,200}+"
_BETWEEN_MEMBERS = rf"(?:{NEXT_LINE}|{_SPACE})"
_VERB = r"(?:(?:is|was|are)(?: now| set to| still)?:?|to|=)"

# What may lie between a name and its value. Each that matches is tried.
_ASSIGNMENTS = [  # in `key: c2FtcGxl==`, what reads as a type is the value
    re.compile(rf"{_CLOSING}{declared}{_SPACE}{_SIGN}{_SPACE}") for declared in (_TYPE, "")
]
_JOINERS = (
    (  # `name: X` and then `value:`, as members, attributes, flags or a Terraform block
        Written.SETTING,
        re.compile(
            rf"(?:{QUOTE})?(?:,| \{{)?{_BETWEEN_MEMBERS}"
            rf"(?:(?:{_OTHER_MEMBER}|{_COMMENT}){_BETWEEN_MEMBERS}){{0,3}}"
            rf"(?:(?:{QUOTE})?{_VALUE_KEY}(?:{QUOTE})?{_SPACE}[:=]"
            rf"|--(?:value|body|secret-string)[ =]){_SPACE}"
        ),
    ),
    (  # an element's text, or that of the element after it
        Written.LITERAL,
        re.compile(
            rf"(?:{QUOTE})?(?: [\w:]{{1,30}}={QUOTE}[^\"'<>]{{0,200}}+[\"']){{0,3}}>(?:{NEXT_LINE})?"
            rf"(?:<!\[CDATA\[|<value>)?(?=[^<\s]{{4,4000}}+(?:{NEXT_LINE})?</)"
            rf"|</\w{{1,20}}>(?:{NEXT_LINE}|{_SPACE})<(?i:value|string)>"
        ),
    ),
    (Written.NEARBY, re.compile(rf"{QUOTE},{_BETWEEN_MEMBERS}(?:default=)?(?={QUOTE})")),  # two arguments
    (Written.NEARBY, re.compile(rf"\((?:[\w.\"']{{1,60}}, ?)?(?=b?{QUOTE})")),  # a setter or a constructor
    (Written.NEARBY, re.compile(rf"{_CLOSING}(?: or|{_SPACE}\|)?[ \t]{{1,40}}+")),
    (
        Written.BARE,
        re.compile(
            rf"{_CLOSING}(?: (?:for|of|on|to|in)(?: [\w.-]{{1,30}}){{1,4}}?(?::| {_VERB})| (?!to ){_VERB}) "
            r"| ?(?:是|为|改为|改成|设为|设置为)[:：]? ?|(?<=[码令钥牌])"
        ),
    ),
    (Written.NEARBY, re.compile(" to ")),
)

_WRAPPER = rf"(?:(?:[\w.:\[\]]{{0,30}}\((?:default=)?|\[|[bfru@](?=\\{{0,7}}[\"'])){_BETWEEN_MEMBERS}){{0,2}}"
_SCHEME = r"(?:(?i:bearer|basic|token|bot|api-?key|key|ssws|negotiate|ntlm|splunk|oauth) )?"
_QUOTED = re.compile(
    rf"{_WRAPPER}(?P<quote>(?:\\{{0,7}}\"){{3}}|'{{3}}|{QUOTE}|&quot;|[“‘「]){_SCHEME}"
    r"(?P<value>(?:(?!(?P=quote))(?:\\[\"']|[^\n“”’「」‘])){1,8000}+)(?:(?P=quote)|[”’」])"
)
_BARE = re.compile(
    rf"{_SCHEME}(?P<value>(?:[!#-%(-+\-/-:=?-\[\]-_a-~]++"
    r"|[.,;&]++(?=[\w!@#$%^*()+=-])(?![\w-]{1,30}=[^=\s]))++)"
)
_WHOLE_WORD = re.compile(r"(?P<value>[!#-&(-\[\]-_a-~]++)(?=\s*+$|[ \t]*+[\r\n]|\\+[rn])")
_BELOW = re.compile(rf"(?:[|>][-+]?)?{NEXT_LINE}(?:- )?")
_NEXT_ITEM = re.compile(rf",{_BETWEEN_MEMBERS}(?={QUOTE})|{NEXT_LINE}(?:- )?")
_END_OF_SETTING = re.compile(r"[ \t]{0,20}(?:$|[\r\n;&\"'`，。]|\\+[rn\"]| #)")
_KEY_OF_MEMBER = re.compile(r"[ \t]?[:=]")
_LINE_OF_FILE = re.compile(r"\.[a-z]{1,4}:\d+[:\s]")
_JUDGED = (
    400  # characters of a bare value. The rest is read only once it is taken, which keeps the time linear.
)
_IDENTIFIER = re.compile(r"[A-Za-z]+(?:[_.-][A-Za-z]+\d?)*")
_CLOSERS = {")": "(", "]": "[", "}": "{"}


def find(text: Text) -> Iterator[Secret]:
    read = 0
    for cue in sorted(text.places(CUES)):
        if cue < read or not (tail := _TAIL.match(text.raw, cue)):
            continue
        read = tail.end()
        head = _HEAD_BACKWARDS.match(text.raw[max(0, cue - _LONGEST_NAME) : cue][::-1])
        start = cue - head.end() if head and tail[0].isascii() else cue
        if name := _name_at(text.raw, start, read):
            for secret in _after(text.raw, name, start, read):
                read = secret.end
                yield secret


def _name_at(text: str, start: int, end: int) -> Name | None:
    word = text[start:end]
    if len(word) <= 6 and (qualifier := _QUALIFIER.search(text, max(0, start - 8), start)):
        word = qualifier[0] + word.lower()
    in_query = start > 0 and text[start - 1] in "?&" and text[end : end + 1] == "="
    if in_query and word.lower().endswith(("key", "sig", "signature")):
        return Name("api_key" if word.lower().endswith("key") else "token", Bar.GENERATED, is_constant=False)
    if word == "PASS" and text.startswith("=", end):
        return Name("password", Bar.CHOSEN, is_constant=True)
    name = read_name(word)
    return None if name and _LINE_OF_FILE.search(text, max(start, end - 5), end + 8) else name


def _after(text: str, name: Name, start: int, end: int) -> list[Secret]:
    assignments = [found for pattern in _ASSIGNMENTS if (found := pattern.match(text, end))]
    for assignment in assignments:
        if secrets := _assigned(text, name, assignment):
            return secrets
        if not assignment[0].endswith("="):
            break
    if assignments and assignments[0][0].strip() != "=":
        return []
    is_flag = text.startswith("--", start)
    for written, joiner in _JOINERS:
        if joined := joiner.match(text, end):
            sure = Written.BARE if is_flag and written == Written.NEARBY else written
            if secrets := _values(text, name, joined.end(), sure):
                return secrets
    return []


def _assigned(text: str, name: Name, assignment: re.Match[str]) -> list[Secret]:
    start, sign = assignment.end(), assignment[0]
    if below := _BELOW.match(text, start):
        generated = replace(name, bar=max(name.bar, Bar.GENERATED))
        is_block = text[start] in "|>" or _QUOTED.match(text, below.end())
        return _values(text, name if is_block else generated, below.end(), Written.SETTING, alone=True)
    if sign == "=" and name.is_constant:
        whole = _WHOLE_WORD.match(text, start, start + _JUDGED)
        is_one_value = whole and len(whole[0]) < _JUDGED and not re.search(r"[;&]\w+=|[,;]$", whole[0])
        if whole and is_one_value and is_secret(name, whole[0], Written.LITERAL):
            return [Secret(*whole.span(), name.kind)]
        return _values(text, name, start, Written.LITERAL)
    is_spaced = " =" in sign or " :=" in sign or "|" in sign or "?" in sign or "==" in sign
    return _values(text, name, start, Written.BARE if is_spaced else Written.SETTING)


def _values(text: str, name: Name, start: int, written: Written, *, alone: bool = False) -> list[Secret]:
    """The value at `start`, and those that follow it in a list or a block."""
    secrets = []
    while found := _value(text, name, start, written, alone=alone):
        secret, end = found
        secrets.append(secret)
        following = _NEXT_ITEM.match(text, end)
        is_listed = alone or text[start] == "[" or len(secrets) > 1
        if not (following and is_listed):
            break
        start, name, alone = following.end(), replace(name, bar=max(name.bar, Bar.GENERATED)), True
    return secrets


def _value(text: str, name: Name, start: int, written: Written, *, alone: bool) -> tuple[Secret, int] | None:
    """With `alone`, the value must not be the name of the next setting."""
    if match := _QUOTED.match(text, start):
        value = match["value"]
        if match.start("quote") > start + 1 and read_name(value) and _IDENTIFIER.fullmatch(value):
            return None  # code that looks the secret up by its name
        if written != Written.NEARBY:
            written = Written.NEARBY if match["quote"] == "`" and name.bar > Bar.ANY else Written.LITERAL
    elif match := _BARE.match(text, start, start + _JUDGED):
        value = _without_closers(match["value"])
        if written == Written.SETTING and not _END_OF_SETTING.match(text, match.end()):
            written = Written.BARE
        if written == Written.LITERAL and "(" in value:
            written = Written.BARE
    else:
        return None
    if alone and (_KEY_OF_MEMBER.match(text, match.end()) or re.search(r":$|=[^=]", value)):
        return None
    if not is_secret(name, value, written):
        return None
    if match.re is _BARE and match.end() > start + _JUDGED - 10:
        match = _BARE.match(text, start) or match
        value = _without_closers(match["value"])
    return Secret(match.start("value"), match.start("value") + len(value), name.kind), match.end()


def _without_closers(value: str) -> str:
    """A bracket that the value did not open belongs to what surrounds it."""
    if word := re.match(r"[a-z_]{4,}+(?=[)}\]])", value):
        return word[0]
    for _ in range(3):
        if value[-1:] in _CLOSERS and _CLOSERS[value[-1]] not in value:
            value = value[:-1]
    return value
