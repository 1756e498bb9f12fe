"""Values that are secret because of what they stand in, whatever their own names."""

import re
from collections.abc import Iterator

from memgate.text.redact.names import Bar, Name
from memgate.text.redact.scanning import NEXT_LINE, QUOTE, Secret, Text
from memgate.text.redact.values import Written, is_secret

_GENERATED = Name("token", Bar.GENERATED, is_constant=False)
_PASSWORD = Name("password", Bar.ANY, is_constant=False)

_COOKIES = re.compile(
    rf"(?:cookies?(?:{QUOTE})?(?:\]? ?[:=,] ?| )|-b )(?:{QUOTE})?"
    r"(?P<pairs>[\w.-]{1,100}=[^\n'`]{1,8000}+)"
)
_COOKIE = re.compile(r"(?:^|; ?)[\w.-]{1,100}=\\?\"?([^\s;\"\\]++)")
_MANIFEST = re.compile(r"kind: secret\b")
_DATA = re.compile(r"\b(?:stringData|data):")
_ENTRY = re.compile(rf"{NEXT_LINE}(?<=  )[\w.-]{{1,100}}: (?:{QUOTE})?([^\s\"'\\]++)(?:{QUOTE})?")
_MANIFEST_REACH = 600  # `kubectl get` prints the data before the kind, and people write it after
_WEB_KEY = re.compile(rf"{QUOTE}(?:k|d|p|q|dp|dq|qi){QUOTE}: ?{QUOTE}([\w-]{{20,}}+)")
_SIGNED_HEADER = re.compile(
    r"authorization: [\w-]{1,30} [^\n]{0,400}?(?:signature|response)=\\?\"?([\w+/=]{16,}+)"
)
_PGPASS = re.compile(r":5432:[\w*-]{1,64}:[\w*.-]{1,64}:([^\s\"'`\\]++)")


def find(text: Text) -> Iterator[Secret]:
    if "cookie" in text.lowered or "curl " in text.lowered:
        yield from _cookies(text)
    if "kind: secret" in text.lowered:
        yield from _kubernetes_data(text)
    if 'kty"' in text.raw or "kty\\" in text.raw:
        yield from (Secret(*part.span(1), "private_key") for part in _WEB_KEY.finditer(text.raw))
    if "authorization: " in text.lowered:
        yield from (Secret(*header.span(1), "token") for header in _SIGNED_HEADER.finditer(text.lowered))
    for line in _PGPASS.finditer(text.raw):
        if is_secret(_PASSWORD, line[1], Written.LITERAL):
            yield Secret(*line.span(1), "password")


def _cookies(text: Text) -> Iterator[Secret]:
    for header in _COOKIES.finditer(text.lowered):
        start, end = header.span("pairs")
        for cookie in _COOKIE.finditer(text.raw[start:end]):
            if is_secret(_GENERATED, cookie[1], Written.LITERAL):
                yield Secret(start + cookie.start(1), start + cookie.end(1), "token")


def _kubernetes_data(text: Text) -> Iterator[Secret]:
    end = 0
    for block in _DATA.finditer(text.raw):
        if block.start() < end:
            continue
        entries, end = [], block.end()
        while entry := _ENTRY.match(text.raw, end):
            entries.append(entry)
            end = entry.end()
        before = text.lowered[max(0, block.start() - _MANIFEST_REACH) : block.start()].rpartition("---")[2]
        after = text.lowered[end : end + _MANIFEST_REACH].partition("---")[0]
        if entries and (_MANIFEST.search(before) or ("kind:" not in before and _MANIFEST.search(after))):
            name = _PASSWORD if block[0] == "data:" else _GENERATED
            secret = (entry for entry in entries if is_secret(name, entry[1], Written.LITERAL))
            yield from (Secret(*entry.span(1), "api_key") for entry in secret)
