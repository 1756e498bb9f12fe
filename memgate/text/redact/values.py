"""Tell a credential from the placeholders, code, names and prose that follow the same names."""

import re
from enum import Enum, auto

from memgate.text.redact.names import Bar, Name, read_name
from memgate.text.redact.randomness import is_hex, is_random


class Written(Enum):
    """How surely the syntax makes the value a literal that belongs to the name."""

    LITERAL = auto()  # in quotes, between tags, or in an env file
    SETTING = auto()  # bare, and last in its line: YAML or INI, but perhaps code
    BARE = auto()  # bare, and more follows
    NEARBY = auto()  # only a space, a bracket or some words lie between the two


_EXAMINED = 300  # characters of a value
_PLACEHOLDER = re.compile(
    r"^(?:<[^>]*>?|\$[{(].*|\$[a-z_]+|\$(?-i:[A-Z_][A-Z0-9_]*)|\$\d|\$env:.*"
    r"|\{\{.*|\{[\w. ]*\}?|\{[a-z_.\d]+\(.*|#\{.*"
    r"|%\(?\w+[%)]?s?|\[[\w -]*\]?|(?:my|the|test|some|new|old|fake|dummy|example|sample|wrong)?[_ -]?"
    r"(?:pass(?:word|wd)?|pwd|secret|token|(?:api)?[_-]?key)|change[_-]?(?:me|it)|placeholder|redacted|todo"
    r"|tbd|[*•x.…_#-]+)$"
    r"|(?<![a-z])your(?:[_ -]|(?-i:[A-Z][a-z]{2}))|[_-]here$|x{6}|\*{4}|\*{3}$|\.{3}|…|REDACTED|\$\{|\{\{",
    re.IGNORECASE,
)
_CALL = re.compile(
    r"[!&*(]*[A-Za-z_$][\w.:?$>-]*(?:\(|\[|\{|<[A-Za-z])(?!.*\)\w).*|[(&*!]+[A-Za-z_.]*\)?|--?[a-z-]+"
)
_ATTRIBUTE = re.compile(r"[&*!]?[A-Za-z_$][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*)+[!)}\]]*")
_TYPE = re.compile(r"[A-Z]\w{0,40}?(?:Token|Key|Auth|Credential|Secret)s?(?:[A-Z][a-z]+)*[):\]]*")
_OBJECTS = re.compile(
    r"(?:self|this|cfg|conf|config|settings|env|process|os|args|opts|options|req|var|local)\."
)
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_PLACE = re.compile(r"(?:~|\.{1,2}|\$\w+)?/[\w.-]+(?:/[\w./-]*)?|[A-Za-z]:\\.*")
_NEVER_SECRET = re.compile(
    r"[a-z][\w+]*://|arn:|sha\d+[:-]|\$(?:2[aby]|argon2\w*|[156y])\$|pbkdf2_|ssh-|pk_(?:live|test)_"
    r"|AAAA[BCE]|[~^<>=v]{0,2}\d{1,4}\.\d{1,4}(?:\.[\dx*]{1,6})+(?:-[\w.]+)?$|\(?[\d.]+m?s\)?$|\\b|\^[\[(]"
    r"|(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|app|cloud|internal|local)(?::\d+)?$"
)
_WORDS = re.compile(r"[A-Za-z]+(?:[_/-][A-Za-z]+)*[:!?)}\]*]*")
_SLUG = re.compile(r"[a-z0-9]+(?:[-_./:@]+[a-z0-9]+)+|[A-Za-z]+(?:[-_./:]+(?:[A-Za-z]+|[vV]\d+|\d{1,3}))+")
_NOT_A_VALUE = re.compile(
    r"none|null|true|false|undefined|required|optional|string|text|bytes|empty|unset|hidden|same|value|yes"
    r"|invalid|incorrect|missing|expired|hashed|encrypted|bool(?:ean)?|number|unknown|varchar|write|read|test"
    r"|bcrypt|argon2\w*|sha-?\d+|base64|pbkdf2|aes-?\d+|utf-8|oauth2|[hr]s256|ed25519|1password|example"
    r"|postgres|secretstr|inherit|include|enabled|disabled|[\w-]*-(?:protected|based|less|only|encoded|hashed)",
    re.IGNORECASE,
)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value[:_EXAMINED]))


def is_secret(name: Name, value: str, written: Written) -> bool:
    value = value[:_EXAMINED]
    if name.bar > Bar.CHOSEN and not is_random(value):
        return False  # as most are, so it is asked first
    if len(value) < 4 or value != value.strip() or is_placeholder(value) or _NEVER_SECRET.match(value):
        return False
    if written == Written.NEARBY and _is_mentioned(name, value):
        return False
    if written != Written.LITERAL and _TYPE.fullmatch(value):
        return False
    if _is_generated(value):
        return name.bar < Bar.NOT_A_HASH or is_generated_and_no_id(value)
    if name.bar > Bar.CHOSEN or _NOT_A_VALUE.fullmatch(value) or _refers(value, written):
        return False
    if name.bar == Bar.CHOSEN or (name.kind != "password" and written != Written.LITERAL):
        return _is_chosen(name, value, written)
    return _is_password(value, written)


def could_be_secret(word: str) -> bool:
    """With no name to go by: whether it is a value, such as a key or an account number, and not language."""
    if is_placeholder(word) or _NEVER_SECRET.match(word) or _refers(word, Written.LITERAL):
        return False
    is_numbered = len(word) >= 12 and re.search(r"[A-Za-z].*\d{3}|\d{3}.*[A-Za-z]", word[:_EXAMINED])
    return _is_generated(word) or _is_made_up(word) or bool(is_numbered or re.fullmatch(r"\d{8,}", word))


def _is_mentioned(name: Name, value: str) -> bool:
    """A commit after the name of a branch, or the name of a secret after the word for one."""
    if re.fullmatch(r"[0-9a-f]{7,12}", value):
        return name.kind != "password"
    if re.fullmatch(r"[0-9a-f]{40}", value):
        return name.bar > Bar.CHOSEN and not name.is_constant
    return _is_lower_case_name(value) and read_name(value) is not None


def _is_chosen(name: Name, value: str, written: Written) -> bool:
    if written == Written.NEARBY:
        return _is_made_up(value) and is_random(value, 8)
    if value.isalpha() and written == Written.LITERAL:
        return value.isascii() and len(value) >= 8 and (name.is_constant or is_random(value, 12))
    if name.kind == "password" and value[0].isupper() and re.search(r"\d\d", value) and " " not in value:
        return True
    return _is_made_up(value) or (value.isdigit() and len(value) >= 16)


def _is_generated(value: str) -> bool:
    """Code and paths can hold a hash or an abbreviation, but are mostly words."""
    if not is_random(value):
        return False
    if _CALL.fullmatch(value) or _ATTRIBUTE.fullmatch(value) or _PLACE.fullmatch(value):
        changes = len(re.findall(r"\d[A-Za-z]|[a-z][A-Z]", value))
        return changes >= (8 if re.search("[a-z]{8}", value) else 3) and not re.search(
            r"\.[a-z]{2,4}$", value
        )
    return True


def is_generated_and_no_id(value: str) -> bool:
    """`PROJ-1234`, `run_01HV…` and `build-9fceb02d` have a word before the part that is random."""
    is_prefixed = re.match(r"[a-z]{2,12}\d{0,3}[-_:/]|[A-Z]{2,12}-\d", value)
    return len(value) >= 20 and not (is_hex(value) or is_prefixed or re.search("[0-9a-f]{12}", value))


def _refers(value: str, written: Written) -> bool:
    """Whether it says where the secret is: in a variable, a file or the result of some code."""
    if _VARIABLE.fullmatch(value) or _PLACE.fullmatch(value) or _OBJECTS.match(value):
        return True
    if written == Written.LITERAL:
        return False
    if _ATTRIBUTE.fullmatch(value):
        return not re.search(r"\d\d", value) or (read_name(value) is not None and not value[0].isupper())
    return _CALL.fullmatch(value) is not None


def _is_made_up(value: str) -> bool:
    """Like `Winter2024!` or `abc12345`, and unlike words, a number, or a name such as `primary-500`."""
    if len(value) < 8 or " " in value or not value.isascii() or _SLUG.fullmatch(value):
        return False
    return bool(re.search("[A-Za-z]", value) and re.search(r"\d", value))


def _is_password(value: str, written: Written) -> bool:
    if not value.isascii():
        return written == Written.LITERAL and " " not in value and bool(re.search(r"[A-Za-z].*\d", value))
    if " " in value:  # a passphrase, unless it is a message about one
        is_phrase = value[0].isalnum() and value.count(" ") < 5 and read_name(value) is None
        return written == Written.LITERAL and is_phrase
    has_letters, has_digits = bool(re.search("[A-Za-z]", value)), bool(re.search(r"\d", value))
    if written == Written.NEARBY:
        return len(value) >= 6 and has_letters and has_digits and not _is_lower_case_name(value)
    if not _WORDS.fullmatch(value):
        return has_letters or has_digits
    if written == Written.LITERAL:
        return not (_is_lower_case_name(value) and re.search("pass|pwd", value))
    # A bare word is the secret in `password: swordfish`, but not in `password: rotated every quarter`.
    return written == Written.SETTING and not re.search(r"_|[a-z][A-Z]|\W$", value)


def _is_lower_case_name(value: str) -> bool:
    return value.islower() and _SLUG.fullmatch(value) is not None
