"""Tell a credential from the placeholders, code and prose that follow the same labels."""

import re

LABEL = (
    r"(?P<label>(?i:pass(?:word|wd|phrase)|(?<![a-z])pwd|(?<=_)pass|token"
    r"|secret(?:[_ -]?(?:access[_ -]?)?key(?:_base)?)?"
    r"|(?:api|access|account|private|signing|encryption|master|app|license)[_ -]?key)"
    r"|密码|密碼|口令|密钥|秘钥|令牌)"
)
# How each label starts.
LABEL_CUES = (
    *("pass", "pwd", "token", "secret", "api", "acc", "private", "signing", "encryption", "master", "app"),
    *("license", "密", "口令", "秘钥", "令牌"),
)

_EXAMINED = 300  # characters of a value
_PLACEHOLDER = re.compile(
    r"^(?:<.*|\$[{(].*|\$[a-z_]+|\$(?-i:[A-Z_][A-Z0-9_]*)|\$\d|\$env:.*|\{.*|%\(?\w+[%)]?s?|\[.*|#\{.*"
    r"|pass(?:word|wd)?|pwd|secret|token|change[_-]?(?:me|it)|placeholder|redacted|todo|tbd|[*•x.…_#-]+)$"
    r"|(?<![a-z])your(?:[_ -]|(?-i:[A-Z]))|[_-]here$|x{6}|\*{3}|\.{3}|…|\[REDACTED:",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"(?:[A-Za-z_][\w.:?]*(?:\(|\[|<[A-Za-z])(?!.*\)\w).*"  # a call, an index or a generic type
    r"|[A-Za-z_]+(?:[?!]?\.[A-Za-z_]+\d{0,2})+[!)}\]]*"  # an attribute or a file name
    r"|[(&*]+[A-Za-z_.]*\)?|--?[a-z-]+)"
)
_REFERENCE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|(?:~|\.{1,2})?/[\w.-]+(?:/[\w./-]+)?|\w+://.*")
_WORDS = re.compile(r"[A-Za-z]+(?:[_/-][A-Za-z]+)*[:!?)}\]*]*")
_NOT_A_VALUE = re.compile(
    r"none|null|true|false|undefined|required|optional|string|text|bytes|empty|unset|hidden|same|value|yes"
    r"|invalid|incorrect|missing|expired|hashed|encrypted|boolean|number|unknown|varchar|write|read"
    r"|bcrypt|argon2\w*|sha-?\d+|base64|pbkdf2|aes-?\d+|utf-8|oauth2|[hr]s256|ed25519|1password"
    r"|[\w-]*-(?:protected|based|less|only|encoded|hashed)",
    re.IGNORECASE,
)


def label_kind(label: str) -> str:
    label = label.lower()
    if label.startswith(("pass", "pwd", "密码", "密碼", "口令")):
        return "password"
    return "token" if label in {"token", "令牌"} else "api_key"


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value[:_EXAMINED]))


def is_secret_value(value: str, label: str, joiner: str, *, quoted: bool, last: bool = False) -> bool:
    """Whether `value`, found after `label` and `joiner` (such as `=` or ` is `), is the secret itself.

    `last` says that the line or the setting ends with it.
    """
    value = value[:_EXAMINED]
    password = label_kind(label) == "password"
    assigned = any(sign in joiner for sign in "=:：＝")
    if len(value) < (4 if password else 8) or not value.isascii() or value != value.strip():
        return False
    if is_placeholder(value) or _NOT_A_VALUE.fullmatch(value) or _REFERENCE.fullmatch(value):
        return False
    if not quoted and _CODE.fullmatch(value):
        return False
    if " " in value:  # a passphrase, unless it is a message about one
        return (
            password
            and assigned
            and value[0].isalnum()
            and value.count(" ") < 5
            and "pass" not in value.lower()
        )
    if not _WORDS.fullmatch(value):
        letters, digits = bool(re.search("[A-Za-z]", value)), bool(re.search(r"\d", value))
        if not joiner.strip() and label.isascii():
            return len(value) >= 8 and letters and digits
        return digits or (password and letters)
    if len(value) >= 20 and len(re.findall("[a-z][A-Z]", value)) > len(value) / 6:
        return True  # too many changes of case for a name
    if quoted:
        return bool(joiner.strip()) and (password or (assigned and len(value) >= 16))
    if joiner == "=" and label.isupper():
        return True
    # A bare word is the secret in `password: swordfish`, but not in `password: rotated every quarter`.
    variable = " =" in joiner or bool(re.search(r"_|[a-z][A-Z]|\W$", value))
    return password and assigned and last and not variable
