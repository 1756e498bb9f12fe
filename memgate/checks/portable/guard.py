"""Keeps an agent from memgate's own commands that yield or use an admin's credentials. It needs no rule."""

from __future__ import annotations

from .commands import Invocation, fed_text, invocations
from .lazy import re
from .programs import TEXT_TOOLS

# `serve` and `demo` print a sign-in link, and a backup holds the key that signs sessions.
CREDENTIAL_COMMANDS = ("token", "user", "serve", "demo", "backup", "erase")
GUARD_NOTICE = (
    "Refused by memgate: `memgate token`, `user`, `serve`, `demo` and `backup` give a reviewer's "
    "credentials, and an agent does not review its own lessons. `erase` cannot be undone. "
    "Ask the person to run this themselves."
)
_MEMGATE = r"(?:^|^-m|[/\\=])memgate(?:[./]__main__(?:\.py)?|\.exe)?(?:[:@=\[][^/]*)?/?$"
_IN_A_PROGRAM = (
    r"\b(?:from|import)\s+memgate\.(?:__main__|cli|accounts|core|runtime|server)\b"
    r"|(?:run|call|output|[Pp]open|system|exec\w*|spawn\w*)\([^()]{0,80}"
    rf"""\bmemgate["', \[]+(?:{"|".join(CREDENTIAL_COMMANDS)})\b"""
)
_MAX_DEPTH = 3


def _is_named_in(call: Invocation) -> bool:
    """Wherever the name stands, so that no runner or container needs to be known."""
    words = [word for word in call.words if word != "--"]
    if call.program == "xargs":
        words += fed_text(call.source).split()
    for at, word in enumerate(words[:-1]):
        following = words[at + 1]
        if re.search(_MEMGATE, word) and (following in CREDENTIAL_COMMANDS or (not at and "$" in following)):
            return True
    return False


def yields_credentials(calls: list[Invocation], depth: int = 0) -> bool:
    for call in calls:
        mentioned = "memgate" in " ".join([*call.words, fed_text(call.source)])
        if not (call.words and mentioned) or call.program in TEXT_TOOLS.split() or call.asks_for_help():
            continue
        if _is_named_in(call):
            return True
        texts = [
            text for text in (*call.words[1:], fed_text(call.source)) if "memgate" in text and " " in text
        ]
        if call.program in ("python", "node", "ruby", "perl"):
            found = any(re.search(_IN_A_PROGRAM, text) for text in texts)
        else:
            runs_text = call.program in ("ssh", "docker", "podman", "kubectl", "tmux", "screen")
            found = (
                runs_text
                and depth < _MAX_DEPTH
                and any(yields_credentials(invocations(text), depth + 1) for text in texts)
            )
        if found:
            return True
    return False
