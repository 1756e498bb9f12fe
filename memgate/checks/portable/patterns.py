"""Match code patterns with ast-grep where it is installed, and plain ones token by token where it is not."""

from __future__ import annotations

import os

from .lazy import json, re
from .sources import remembered, tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ast_grep_py import SgNode

MAX_VARIABLE_TOKENS = 200
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
PUNCTUATION = {ord(char): " " for char in "!\"#%&'()*+,-./:;<=>?@[\\]^`{|}~"}
NOT_A_USE = (".", "?.", "::", "def", "class", "function", "fn", "func", "new")
_GO_FUNCTIONS = r"""\nfunc |//.*|/\*(?s:.*?)(?:\*/|\Z)|`[^`]*`?|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""


class NeedsAstGrep(Exception):
    """A pattern cannot be matched here."""


def ast_grep_body(check: dict[str, Any]) -> dict[str, Any]:
    """A code check as the body of an ast-grep rule file."""
    pattern = check.get("pattern", "").strip()
    rule = check.get("rule") or {"pattern": pattern}
    callee = pattern.partition("(")[0].replace(".", "_").replace("$", "_")
    if check["language"] == "go" and pattern.endswith(")") and callee.isidentifier():
        # On its own, Go reads `a.b(c)` as a conversion to the type `a.b`.
        rule = {"pattern": {"context": f"func _() {{ {pattern} }}", "selector": "call_expression"}}
    constraints = {name.lstrip("$"): {"regex": regex} for name, regex in check.get("where", {}).items()}
    return {"rule": rule, "constraints": constraints} if constraints else {"rule": rule}


def is_metavariable(word: str) -> bool:
    return word[:1] == "$" and word != "$" and word == word.upper()


def _own_words(check: dict[str, Any]) -> list[str]:
    own = check.get("pattern") or check.get("module", "")
    return [word for word in own.translate(PUNCTUATION).split() if "$" not in word]


def could_match(check: dict[str, Any], text: str) -> bool:
    """A cheap test that spares most texts from being parsed: the check's own words must occur."""
    if "?." in check.get("pattern", "") and "?." not in text:
        return False
    if not all(word in text for word in _own_words(check)):
        return False
    # In `a.b`, only space or a comment can come between the two.
    chain = re.match(r"(\w+)\.(\w+)(?![\w$])", check.get("pattern", ""))
    return not chain or bool(re.search(rf"{chain[1]}\s*(?:[?&]?\.\s*)?(?:{chain[2]}\b|/[/*]|#|\\)", text))


def syntax_tree(grammar: str, text: str) -> SgNode:
    from ast_grep_py import SgRoot

    # Go's last statement needs its newline, and ast-grep cannot take a lone surrogate.
    return SgRoot(text.encode(errors="replace").decode() + "\n", grammar).root()


def _go_declarations(_: str, text: str) -> list[tuple[int, str]]:
    """Each function with its offset. No pattern spans two, so most of a file need never be parsed."""
    starts = [0, *(found.start() for found in re.finditer(_GO_FUNCTIONS, text) if found[0] == "\nfunc ")]
    return [(start, text[start : [*starts[at + 1 : at + 2], None][0]]) for at, start in enumerate(starts)]


def by_library(check: dict[str, Any], grammar: str, text: str) -> list[int]:
    in_parts = grammar == "go" and "pattern" in check
    parts = remembered(_go_declarations, grammar, text) if in_parts else [(0, text)]
    body: Any = ast_grep_body(check)
    longest = max(_own_words(check), key=len, default="")
    try:
        return [
            start + node.range().start.index
            for start, code in parts
            if longest in code and could_match(check, code)
            for node in remembered(syntax_tree, grammar, code).find_all(body)
        ]
    except RuntimeError:  # the rule names a node that only another grammar of its family has
        return []


def _program(names: tuple[str, ...]) -> str:
    """On PATH, or in memgate's own environment, whose other programs pipx and uv keep off PATH."""
    folders = os.get_exec_path()
    own = [os.path.dirname(os.path.realpath(f"{each}/memgate")) for each in folders]
    for program in (f"{folder}/{name}" for folder in folders + own for name in names):
        if os.path.isabs(program) and os.access(program, os.X_OK):
            return program
    raise NeedsAstGrep


def _printed(command: list[str], given: bytes) -> Any:
    """The JSON that a program prints, or None if it prints nothing."""
    import subprocess

    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=5)
        return json.loads(done.stdout or "null")
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise NeedsAstGrep from None


def by_program(check: dict[str, Any], grammar: str, text: str) -> list[int]:
    program = _program(("ast-grep", "ast-grep.exe"))
    rule = json.dumps({"id": "memgate", "language": grammar, **ast_grep_body(check)}, ensure_ascii=False)
    source = text.encode(errors="replace") + b"\n"
    found = _printed([program, "scan", "--inline-rules", rule, "--stdin", "--json=compact"], source) or []
    return [len(source[: each["range"]["byteOffset"]["start"]].decode()) for each in found]


def by_memgate(check: dict[str, Any], grammar: str, text: str) -> list[int]:
    """memgate-client has the library and not the program, and a hook's Python cannot import from it."""
    program = _program(("memgate", "memgate.exe"))
    found = _printed([program, "--match-pattern"], json.dumps([check, grammar, text]).encode())
    if not isinstance(found, list):
        raise NeedsAstGrep
    return found


def is_plain(check: dict[str, Any], grammar: str) -> bool:
    """Whether a pattern is a run of tokens: no blocks, no repeated variable, conditions only on members."""
    words = [word for word, _ in tokens(grammar, check.get("pattern", ""))]
    named = [word for word in words if is_metavariable(word) and word not in ("$$$", "$_")]
    members = {word[1:] for at, word in enumerate(words) if at and words[at - 1] in (".", "?.", "::")}
    return (
        bool(words)
        and len(words) < 50
        and "{" not in words
        and "\n" not in check["pattern"].strip()
        and not any(word[0] in "\"'`" and "$" in word for word in words)
        and len(named) == len(set(named))
        and all(name.lstrip("$") in members for name in check.get("where", ()))
    )


def _group_ends(words: list[str]) -> dict[int, int]:
    """For each opening bracket that is closed, where."""
    closed, opened = {}, []
    for at, word in enumerate(words):
        if word in OPENERS:
            opened.append(at)
        elif word in CLOSERS and opened:
            closed[opened.pop()] = at
    return closed


def _ends(words: list[str], groups: dict[int, int], at: int, many: bool) -> list[int]:
    """Where a variable that starts here could end: after balanced tokens, inside one argument."""
    ends, stops = [at] * many, (*OPENERS, *CLOSERS, ";", "" if many else ",")
    while at < len(words) and len(ends) < MAX_VARIABLE_TOKENS and (at in groups or words[at] not in stops):
        at = groups.get(at, at) + 1
        ends.append(at)
    return ends


def _run_ends(
    wanted: list[str], words: list[str], groups: dict[int, int], start: int, where: dict[str, str]
) -> set[int]:
    reached = {start}
    for index, word in enumerate(wanted):
        inside = {at for at in reached if at < len(words)}
        if not is_metavariable(word):
            reached = {at + 1 for at in inside if words[at] == word}
        elif index == 0 or wanted[index - 1] in (".", "?.", "::"):
            any_token = r"^[\w$]" if index else r"[\w$)\]\"'`]$"
            regex = where.get(word[1:]) or where.get(word) or any_token
            reached = {at + 1 for at in inside if re.search(regex, words[at])}
        else:
            reached = {end for at in inside for end in _ends(words, groups, at, word.startswith("$$$"))}
        if not reached:
            break
    return reached


def by_tokens(check: dict[str, Any], grammar: str, text: str) -> list[int]:
    if not is_plain(check, grammar):
        raise NeedsAstGrep
    wanted = [word for word, _ in tokens(grammar, check["pattern"].strip().rstrip(";"))]
    every = [*tokens(grammar, text), ("", len(text))]
    found = [each for at, each in enumerate(every[:-1]) if each[0] != "," or every[at + 1][0] not in CLOSERS]
    words = [word for word, _ in found]
    groups, offsets = _group_ends(words), []
    for at, (word, offset) in enumerate(found):
        if not is_metavariable(wanted[0]) and (word != wanted[0] or (at and words[at - 1] in NOT_A_USE)):
            continue
        ends = _run_ends(wanted, words, groups, at, check.get("where", {}))
        could_define = wanted[1:2] == ["("] and grammar not in ("go", "rust", "ruby")
        if any(not (could_define and words[end : end + 1] == ["{"]) for end in ends):
            offsets.append(offset)
    return offsets


class BestEngine:
    """The best matcher on this machine. Tokens are trusted only for a rule whose samples they got right."""

    def __init__(self, tokens_suffice: bool) -> None:
        self.tokens_suffice = tokens_suffice

    def __call__(self, check: dict[str, Any], grammar: str, text: str) -> list[int]:
        if not could_match(check, text):
            return []
        # A template has too many expressions to start a program for each.
        many_pieces = check["language"] == "vue" and self.tokens_suffice
        for engine in (by_library,) if many_pieces else (by_library, by_program, by_memgate):
            try:
                return engine(check, grammar, text)
            except (ImportError, NeedsAstGrep):
                continue
        if not self.tokens_suffice:
            raise NeedsAstGrep
        return by_tokens(check, grammar, text)
