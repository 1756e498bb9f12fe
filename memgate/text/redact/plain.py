"""Redacting a text."""

import re
from dataclasses import dataclass

from memgate.text.recent import Recent
from memgate.text.redact import addresses, commands, containers, named, private_keys, shapes, unnamed
from memgate.text.redact.markers import MARKER, marker
from memgate.text.redact.scanning import Secret, Text

# Where two find the same secret, the first one names its kind.
_DETECTORS = (
    private_keys.find,
    shapes.find,
    addresses.find,
    commands.find,
    named.find,
    containers.find,
    unnamed.find,
    addresses.find_emails,
)
_SHORTEST = 6  # `a@b.cd`
_PASSES = 5
# Most of a transcript's distinct strings are these. With nothing beside them, no detector takes one.
_UUID_OR_TIME = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)?",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Redaction:
    text: str
    kinds: tuple[str, ...]


def redact(text: str) -> Redaction:
    """Redacting twice changes nothing more, and the second time reports no kinds."""
    return _recent[text]


def redact_keeping_lines(text: str) -> str:
    """Every line keeps its number: a private key is given back the line ends that it took."""
    return _redact(text, keep_lines=True).text


def _redact(text: str, *, keep_lines: bool = False) -> Redaction:
    kinds: dict[str, None] = {}
    # A marker changes what its neighbours stand next to, which can bring another secret to light.
    for _ in range(_PASSES):
        if not (secrets := find_secrets(text)):
            break
        pieces, copied = [], 0
        for secret in secrets:
            taken = text.count("\n", secret.start, secret.end) if keep_lines else 0
            pieces += [text[copied : secret.start], marker(secret.kind), "\n" * taken]
            copied = secret.end
            kinds[secret.kind] = None
        text = "".join([*pieces, text[copied:]])
    return Redaction(text, tuple(kinds))


# Transcripts repeat their keys, paths and tools' names, and often hold a tool's whole output twice.
_recent = Recent(_redact)


def find_secrets(text: str) -> list[Secret]:
    """In order, and with those that overlap joined."""
    if len(text) < _SHORTEST or _UUID_OR_TIME.fullmatch(text):
        return []
    # Masked, a marker is neither a name nor part of a value.
    searched = Text(MARKER.sub(lambda marked: "…" * len(marked[0]), text) if "[" in text else text)
    found = [secret for detector in _DETECTORS for secret in detector(searched)]
    joined: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if joined and secret.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(secret.end, joined[-1].end))
        else:
            joined.append(secret)
    return joined
