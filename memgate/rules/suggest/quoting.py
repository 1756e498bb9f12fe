"""Sets the code in a lesson apart from its prose, so that grammar can run on the prose alone."""

import re
from dataclasses import dataclass

from memgate.rules.suggest.vocabulary import FILE_TYPES, PROGRAMS, SUBCOMMANDS, WORDLIKE_PROGRAMS

# Each piece of code becomes one private-use character.
CODE = "[\ue000-\uf8ff]"
_FIRST = 0xE000


def _either(words: frozenset[str]) -> str:
    return "|".join(re.escape(word) for word in sorted(words, key=lambda word: (-len(word), word)))


_END = r"(?![\w/-]|\.\w)"
_FLAG = r"--?[a-zA-Z][\w-]*(?:=\S+)?"
_SUBCOMMAND = rf"(?:{_either(SUBCOMMANDS)}){_END}"
_PROGRAM = f"(?:{_either(PROGRAMS | WORDLIKE_PROGRAMS)})"
_PROGRAM_LIST = re.compile(rf"(?<![\w./]){_PROGRAM}(?:/{_PROGRAM})+{_END}", re.ASCII)
# "read/write" is prose, unless it starts with a folder or a package that everyone has.
_EITHER_OR = re.compile(
    r"(?!(?:src|lib|apps?|docs|tests?|packages|scripts?|bin|internal|pkg|cmd|db|config|api|io|math|log|os)/)"
    r"[A-Za-z]+/[A-Za-z]+"
)
_QUOTED = re.compile(r"``\s*(.+?)\s*``|`([^`\n]+)`")
_IN_QUOTATION_MARKS = re.compile(
    r"(?<!\w\()[\"“「]([ -!#-~]{1,80})[\"”」]|(?<![\w(])'([ -&(-~]{1,80})'(?!\w)", re.ASCII
)
_BARE = re.compile(
    rf"""(?<![\w./@*-])(?:
        (?:(?:{_either(PROGRAMS)}){_END}|(?:{_either(WORDLIKE_PROGRAMS)})(?=\ {_SUBCOMMAND}))
            (?:\ (?:{_SUBCOMMAND}|{_FLAG}|\.(?=\ )))*
      | --[a-z][\w-]+
      | (?!e\.g\b|i\.e\b|and/or\b)[@.*]*[\w*-]*(?:(?:[./]|::)[\w*@-]+|/\.\w+)+(?:/|\([^()]*\)|!)?
      | [\w.-]+/(?!\w) | \w+!?\(\) | (?:e?print(?:ln)?|panic|dbg|todo|unreachable|unimplemented)!
      | @[a-zA-Z][\w-]+ | [a-z]+(?:[A-Z][a-zA-Z]+)+
    )""",
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True)
class Quoted:
    prose: str
    pieces: tuple[str, ...]

    def code_in(self, text: str) -> list[str]:
        return [self.pieces[ord(mark) - _FIRST] for mark in re.findall(CODE, text)]

    def restore(self, text: str) -> str:
        return re.sub(CODE, lambda mark: self.pieces[ord(mark[0]) - _FIRST], text)


def quote(lesson: str) -> Quoted:
    pieces: list[str] = []

    def mark(code: str) -> str:
        pieces.append(code.strip())
        return chr(_FIRST + len(pieces) - 1)

    def mark_if_code(match: re.Match[str]) -> str:
        inner = match[1] or match[2]
        return mark(inner) if _BARE.match(inner) or not re.search(r"\w \w", inner) else match[0]

    prose = re.sub(rf"{CODE}|(?s:```.*?```)|https?://[^\s`)]+", " ", lesson).replace("’", "'")
    prose = _QUOTED.sub(lambda match: mark(match[1] or match[2]), prose)
    prose = re.sub(r"(?<![/.])\*\*(?!/)", "", prose)
    prose = _IN_QUOTATION_MARKS.sub(mark_if_code, prose)
    prose = _PROGRAM_LIST.sub(lambda match: ", ".join(map(mark, match[0].split("/"))), prose)
    prose = _BARE.sub(lambda match: match[0] if _EITHER_OR.fullmatch(match[0]) else mark(match[0]), prose)
    return Quoted(prose, tuple(pieces))


def is_path(code: str) -> bool:
    if not re.fullmatch(r"[\w./*@{}<>,\[\]-]+", code, re.ASCII) or not re.search(r"\w", code):
        return False
    if code.startswith(("process.env", "import.meta.")):
        return False
    return (
        "/" in code
        or code.startswith((".", "*."))
        or ("." in code and code.rpartition(".")[2] in FILE_TYPES)
        or code in ("Makefile", "Dockerfile", "Gemfile", "CODEOWNERS", "LICENSE", "README", "CHANGELOG")
    )


def is_command(code: str) -> bool:
    words = [word for word in code.split() if not re.match(r"[A-Z_]+=", word)]
    if not words or re.search(r"\w\(|=>| = ", code):
        return False
    if words[0] in PROGRAMS or words[0] in WORDLIKE_PROGRAMS:
        return True
    is_script = re.fullmatch(r"(?:\./|(?:scripts?|bin)/)[\w/-]*\w(?:\.sh)?|[\w./-]+\.sh", words[0])
    has_arguments = any(re.fullmatch(_FLAG, word) or word in SUBCOMMANDS for word in words[1:])
    return bool(is_script or (re.fullmatch(r"[a-z][\w.-]*", words[0]) and has_arguments))
