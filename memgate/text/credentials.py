"""Tell a credential from the placeholders, code and prose that follow the same labels."""

import re

LABEL = (
    r"(?P<label>(?i:pass(?:word|wd|phrase)|(?<![a-z])pwd|(?<=_)pass|secret(?:[_ -]?(?:access[_ -]?)?key(?:_base)?)?"
    r"|(?:api|access|account|private|signing|encryption|master|app|license)[_ -]?key|token)"
    r"|密码|密碼|口令|密钥|秘钥|令牌)"
)
LABEL_CUES = ("pass", "pwd", "secret", "key", "token", "密码", "密碼", "口令", "密钥", "秘钥", "令牌")

_PLACEHOLDER = re.compile(
    r"^(?:<.*|\$[{(].*|\$[a-z_][a-z_]*|\$(?-i:[A-Z_][A-Z0-9_]*)|\$\d|\$env:.*|\{.*|%\(?\w+[%)]?s?|\[.*|#\{.*"
    r"|pass(?:word|wd)?|pwd|secret|token|change[_-]?(?:me|it)|placeholder|redacted|todo|tbd|[*•x.…_#-]+)$"
    r"|(?<![a-z])your(?:[_ -]|(?-i:[A-Z]))|[_-]here$|x{6}|\*{3}|\.{3}|…|\[REDACTED:",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"^(?:[A-Za-z_][\w.:?]*(?:\(|\[|<[A-Za-z]).*"  # a call, an index or a generic type
    r"|[A-Za-z_]+(?:[?!]?\.[A-Za-z_]+\d{0,2})+[!)}\]]*"  # an attribute or a file name
    r"|[(&*]+[A-Za-z_.]*\)?|--?[a-z-]+)$"
)
_REFERENCE = re.compile(r"^(?:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|(?:~|\.{1,2})?/[\w.-]+/[\w./-]+|\w+://.*)$")
_WORDS = re.compile(r"[A-Za-z]+(?:[_/-][A-Za-z]+)*[:!?)}\]*]*")
_NOT_VALUES = frozenset(
    [
        "none",
        "null",
        "nil",
        "true",
        "false",
        "undefined",
        "required",
        "optional",
        "string",
        "str",
        "text",
        "bytes",
        "empty",
        "unset",
        "hidden",
        "same",
        "bcrypt",
        "argon2",
        "argon2id",
        "sha1",
        "sha256",
        "sha-256",
        "sha512",
        "md5",
        "base64",
        "pbkdf2",
        "aes-256",
        "aes256",
        "utf-8",
        "oauth2",
        "hs256",
        "rs256",
        "ed25519",
        "1password",
        "sm2",
        "sm3",
        "sm4",
    ]
)


def label_kind(label: str) -> str:
    label = label.lower()
    if label.startswith(("pass", "pwd", "密码", "密碼", "口令")):
        return "password"
    return "token" if label in {"token", "令牌"} else "api_key"


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value[:300]))


def is_secret_value(value: str, *, label: str, quoted: bool, joiner: str) -> bool:
    """Whether `value`, found after `label` and `joiner` (such as `=` or ` is `), is the secret itself."""
    value = value[:300]
    password = label_kind(label) == "password"
    if len(value) < (4 if password else 8) or value.lower() in _NOT_VALUES or is_placeholder(value):
        return False
    if _REFERENCE.match(value) or value != value.strip() or (not quoted and _CODE.match(value)):
        return False
    assigned = any(sign in joiner for sign in "=:：＝")
    if " " in value or not value.isascii():
        return (
            password
            and assigned
            and value.isascii()
            and value[0].isalnum()
            and value.count(" ") < 5
            and ("pass" not in value.lower())
        )
    if not _WORDS.fullmatch(value):
        if not joiner.strip() and label.isascii():
            return len(value) >= 8 and bool(re.search(r"\d", value)) and bool(re.search("[A-Za-z]", value))
        return bool(re.search(r"[A-Za-z0-9]", value)) and (password or bool(re.search(r"\d", value)))
    if len(value) >= 20 and len(re.findall("[a-z][A-Z]", value)) > len(value) / 6:
        return True
    if re.search("pass|pwd|token|key", value, re.IGNORECASE) and not quoted:
        return False
    if quoted:
        return bool(joiner.strip()) and (password or (assigned and len(value) >= 16))
    # A plain word is a secret in `DB_PASSWORD=hunter`, but not in `password: required` or `password=value`.
    return (joiner == "=" and label.isupper()) or (password and assigned and not label.isascii())
