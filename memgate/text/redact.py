"""Replace secrets and e-mail addresses with a marker that names their kind.

This runs on every transcript step and on clients, so it needs only the standard library and takes linear
time: a pattern is tried only where one of its cues stands, and nothing backtracks without a bound.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memgate.text.credentials import LABEL, LABEL_CUES, is_placeholder, is_secret_value, label_kind


@dataclass(frozen=True, slots=True)
class Redaction:
    text: str
    kinds: tuple[str, ...]


def marker(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def _real(match: re.Match[str]) -> bool:
    return not is_placeholder(match["secret"])


@dataclass(frozen=True, slots=True)
class _Detector:
    """Replaces the group `secret`. With no `kind`, the group `label` decides it.

    A match starts at one of the lower-case `cues`, or up to `lead` characters before one.
    """

    kind: str | None
    cues: tuple[str, ...]
    pattern: re.Pattern[str]
    accepts: Callable[[re.Match[str]], bool] = _real
    lead: int = 0


def _random(match: re.Match[str]) -> bool:
    """Tells `sk-4f9a…` from `sk-learn-compatible-estimators`."""
    return _real(match) and bool(re.search(r"\d|[a-z][A-Z]|[A-Z]{4}", match["secret"]))


def _labelled(match: re.Match[str]) -> bool:
    last = _END_OF_SETTING.match(match.string, match.end()) is not None
    return is_secret_value(match["secret"], match["label"], match["joiner"], quoted=False, last=last)


def _quoted(match: re.Match[str]) -> bool:
    return is_secret_value(match["secret"], match["label"], match["joiner"], quoted=True)


def _personal(match: re.Match[str]) -> bool:
    name, _, domain = match["secret"].lower().rpartition("@")
    if name in {"git", "noreply", "no-reply"} or re.match(r"\dx\.", domain):
        return False
    if domain.rpartition(".")[2] in _FILE_ENDINGS:
        return False
    return not (name in _STAND_IN_NAMES and domain.startswith(("example.", "domain.", "host.", "email.")))


_FILE_ENDINGS = {"png", "jpg", "svg", "js", "ts", "json", "service", "patch", "tgz", "route", "fixture"}
_STAND_IN_NAMES = {"user", "username", "you", "your", "name", "email", "your-email", "your.name", "foo"}
_END_OF_SETTING = re.compile(r"[ \t]{0,20}(?:$|[\r\n;&\"'，。]|\\n)")
_START = r"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt]))"  # also after an escape, as in JSON text
_KEY_LINE = r"-----{} [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"
_JOINER = (
    r"(?P<joiner>(?:\\?[\"'`]|\*\*)?[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:)|：|＝)(?:\*\*)?[ \t]{0,20}"
    r"|(?:[ \t](?:for|of|on|to)(?:[ \t][\w.-]{1,30}){1,4}?)?[ \t](?:is|was)(?:[ \t]now)?:?[ \t]"
    r"|[ \t]?(?:是|为|改为|改成|设为|设置为)[:：]?[ \t]?|[ \t]|(?<=[码令钥牌]))"
)
_BARE_VALUE = r"(?P<secret>(?:[!#-%(-+\-/-:<-\[\]-_a-~]|[.,;&](?=[\w!@#$%^*])(?![\w-]{1,30}=))++)"

_DETECTORS = (
    _Detector(
        "private_key",
        ("-----begin ",),
        re.compile(
            rf"(?P<secret>{_KEY_LINE.format('BEGIN')}"
            rf"(?:(?:[^-]|-(?!----))*+{_KEY_LINE.format('END')}"
            r"|(?:(?:\s|\\[nr])++[A-Za-z0-9+/=]{16,}+)++))"
        ),
        lambda match: bool(re.search(r"[A-Za-z0-9+/]{8}", match["secret"])),
    ),
    _Detector(
        "api_key",
        ("sk-", "sk_", "rk_", "akia", "asia", "aiza", "ltai", "akid", "sg.", "gsk_", "xai-"),
        re.compile(
            rf"{_START}(?P<secret>(?:sk-|xai-|gsk_)[\w-]{{16,}}+|[sr]k_(?:live|test)_\w{{10,}}+"
            r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}+|(?:LTAI|AKID)[A-Za-z0-9]{12,}+"
            r"|SG\.[\w-]{16,64}\.[\w-]{16,}+)",
            re.ASCII,
        ),
        _random,
    ),
    _Detector(
        "token",
        (
            *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "xapp-", "npm_", "hf_"),
            *("pypi-", "whsec_", "ya29.", "dop_v1_", "shpat_", "hvs.", "dckr_pat_", "lin_api_", "mg_"),
        ),
        re.compile(
            rf"{_START}(?P<secret>(?:gh[pousr]|npm|hf|whsec|dop_v1|shpat|lin_api)_[A-Za-z0-9]{{20,}}+"
            r"|(?:github_pat_|glpat-|dckr_pat_|ya29\.|hvs\.|pypi-Ag)[\w-]{16,}+|mg_[\w-]{30,}+"
            r"|(?:xox[abeprs]|xapp)-[\w-]{10,}+)",
            re.ASCII,
        ),
    ),
    _Detector(
        "token",
        ("eyj",),
        re.compile(rf"{_START}(?<!-)(?P<secret>eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*+)", re.ASCII),
    ),
    _Detector(
        "token",
        ("hooks.slack.com", "discord", "/bot/v2/hook/", "webhook/send?key=", "?sig=", "&sig="),
        re.compile(
            r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|/bot/v2/hook/"
            r"|webhook/send\?key=|[?&]sig=)(?P<secret>[\w/%+-]{16,}+)",
            re.ASCII,
        ),
    ),
    _Detector(
        "token",
        ("bearer ", "authorization"),
        re.compile(
            r"(?i:bearer|authorization\\?[\"']?[:=] ?\\?[\"']?(?:basic|token)) (?P<secret>[\w.~+/=-]{8,}+)",
            re.ASCII,
        ),
        _random,
    ),
    _Detector(
        "connection_string",
        ("://",),
        re.compile(r"://[^\s:/@\"'\[]{0,128}+:(?!\d{1,5}[/?#])(?P<secret>[^\s/\"'`]{1,256})@(?=[\w\[$<{])"),
    ),
    _Detector(
        "password",
        ("mysql", "sshpass", "curl ", "redis-cli"),
        re.compile(
            r"(?:\bmysql\w{0,8} [^\n|;&]{0,200}?(?<= )-p|\bsshpass -p ?|\bredis-cli [^\n|;&]{0,200}?(?<= )-a "
            r"|\bcurl [^\n|;&]{0,200}?(?<= )(?:-u|--user) [\"']?[^\s:]{1,64}:)[\"']?(?P<secret>[^\s\"'`]++)"
        ),
    ),
    _Detector(
        None,
        LABEL_CUES,
        re.compile(
            rf"{LABEL}{_JOINER}(?P<quote>\\?[\"'`]|[“‘「])(?P<secret>[^\n]{{1,2000}}?)(?:(?P=quote)|[”’」])"
        ),
        _quoted,
    ),
    _Detector(None, LABEL_CUES, re.compile(rf"{LABEL}{_JOINER}{_BARE_VALUE}"), _labelled),
    _Detector(
        "email",
        ("@",),
        re.compile(
            r"(?:(?<=\\[nt])|(?<![\w.%+\\-]))"
            r"(?P<secret>\w[\w.%+-]{0,63}+@(?:[A-Za-z0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24}+)(?![\w(-])",
            re.ASCII,
        ),
        _personal,
        lead=64,
    ),
)


def redact(text: str) -> Redaction:
    """Redacting twice changes nothing more, and the second time reports no kinds."""
    kinds: dict[str, None] = {}
    lowered = _lowered(text)
    for detector in _DETECTORS:
        if (starts := _starts(detector, lowered)) and (
            clean := _apply(detector, text, starts, kinds)
        ) != text:
            text, lowered = clean, _lowered(clean)
    return Redaction(text, tuple(kinds))


def _lowered(text: str) -> str:
    return text.replace("İ", "I").lower()  # the one letter whose lower case is longer would shift positions


def _starts(detector: _Detector, lowered: str) -> list[int]:
    starts: list[int] = []
    for cue in detector.cues:
        floor = 0
        while (found := lowered.find(cue, floor)) >= 0:
            starts += range(max(floor, found - detector.lead), found + 1)
            floor = found + 1
    return sorted(starts)


def _apply(detector: _Detector, text: str, starts: list[int], kinds: dict[str, None]) -> str:
    pieces = []
    copied = examined = 0
    for position in starts:
        if position < examined or not (match := detector.pattern.match(text, position)):
            continue
        start, end = match.span("secret")
        if detector.accepts(match):
            kind = detector.kind or label_kind(match["label"])
            kinds[kind] = None
            pieces += [text[copied:start], marker(kind)]
            copied = examined = end
        else:
            # What was turned down may itself end in a label, as in `secret: password=…`.
            examined = max(start, end - 64) if detector.kind is None else end
    return "".join([*pieces, text[copied:]])


_LABELLED_KEY = re.compile(rf"{LABEL}$")


def redact_json(value: Any) -> Any:
    """A copy with every string redacted, and every value whose key says that it is a secret."""
    if isinstance(value, str):
        return redact(value).text
    if isinstance(value, list | tuple):
        return [redact_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    clean: dict[Any, Any] = {}
    for key, item in value.items():
        name = redact_json(key) if isinstance(key, str) else key
        if name != key and (name in clean or name in value):
            name = f"{name} ({len(clean) + 1})"  # two addresses as keys must stay two entries
        clean[name] = _redact_member(str(key), item)
    return clean


def _redact_member(key: str, item: Any) -> Any:
    label = _LABELLED_KEY.search(key[-64:]) if isinstance(item, str | int) else None
    if label and is_secret_value(str(item), label["label"], ":", quoted=True):
        return marker(label_kind(label["label"]))
    return redact_json(item)
