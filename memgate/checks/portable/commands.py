"""See through wrappers to each program that a shell line starts, and match command checks against it."""

from __future__ import annotations

from .globs import clean_path, wildcard
from .programs import (
    ALIASES,
    KEYWORDS,
    PACKAGE_BINARIES,
    RUNNERS,
    SHELLS,
    SINGLE_DASH,
    VALUE_OPTIONS,
    WRAPPERS,
)
from .shell import Simple, simple_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_NESTING = 16
MAX_FOLDER_CHARACTERS = 1024


def program_name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2]
    name = name.removesuffix(".exe").removesuffix(".cmd").partition("@")[0] or name
    unversioned = name.rstrip("0123456789.")
    return unversioned if unversioned in ("python", "pip") else name


class Invocation:
    """A program with its arguments. `cwd` is None when the folder that it runs in is unknown."""

    def __init__(self, words: list[str], cwd: str | None, behind_runner: bool, source: Simple) -> None:
        self.words, self.cwd, self.behind_runner, self.source = words, cwd, behind_runner, source
        self.program = program_name(words[0]) if words else ""
        self.operands: list[str] = []
        self.maybe_values: set[int] = set()
        self.options: list[str] = []
        self.values: list[str] = []
        self._sort_arguments()

    def _known(self) -> tuple[str, str]:
        return self.program, " ".join([self.program, *self.operands[:1]])

    def _sort_arguments(self) -> None:
        rest, after_option = iter(self.words[1:]), False
        for word in rest:
            if word == "--":
                self.values.append(word)
                self.operands += rest
            elif word.startswith("-") and word != "-":
                valued = VALUE_OPTIONS.get(self._known()[1], "").split()
                if self.program != "git" or not self.operands:
                    valued += VALUE_OPTIONS.get(self.program, "").split()
                self.options += self.spellings(word, valued)
                if "=" in word:
                    self.values.append(word.partition("=")[2])
                elif self.options[-1] in valued and (word[1] == "-" or word[-1] == self.options[-1][-1]):
                    self.values.append(next(rest, ""))
                    self.options.append(f"{self.options[-1]}={self.values[-1]}")
                after_option = "=" not in word and self.program not in VALUE_OPTIONS
            else:
                if after_option:
                    self.maybe_values.add(len(self.operands))
                    self.options.append(f"{self.options[-1]}={word}")
                self.operands.append(word)
                after_option = False
        if self._known()[1] == "git push" and any(each.startswith("+") for each in self.operands):
            self.options.append("--force")

    def spellings(self, option: str, valued: list[str]) -> list[str]:
        """The option as written, then its name or the letters of its cluster."""
        if option.startswith("--") or self.program in SINGLE_DASH.split():
            return [option, option.partition("=")[0]]
        found = [option]
        for letter in option[1:]:
            if not letter.isalpha() or (len(found) > 1 and found[-1] in valued):
                break
            found.append("-" + letter)
        return found

    def aliases(self, word: str) -> list[str]:
        groups = (group.split() for key in self._known() for group in ALIASES.get(key, ()))
        return next((group for group in groups if word in group), [word])

    def has(self, word: str) -> bool:
        if not word.startswith("-") or word == "--":
            return any(_same_word(word, each) for each in self.operands + self.values)
        if any(wildcard(alias, each, "") for alias in self.aliases(word) for each in self.options):
            return True
        letters = self.spellings(word, [])[1:]
        return len(letters) == len(word) - 1 > 1 and all(self.has(letter) for letter in letters)


def _same_word(pattern: str, word: str) -> bool:
    if "*" in pattern:
        return wildcard(pattern.lower(), word.lower(), "")
    return pattern == word or (
        "/" in word and pattern.rstrip("/") == (word.rstrip("/").removeprefix("./") or "/")
    )


def _after_options(words: list[str], valued: str) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued.split() else 1
    return words[at:]


def _without_prefixes(words: list[str]) -> list[str]:
    for at, word in enumerate(words):
        assignment = "=" in word and word.partition("=")[0].rstrip("+").isidentifier()
        if not assignment and word not in KEYWORDS.split():
            return words[at:]
    return []


def _wrapped(call: Invocation) -> tuple[list[str], bool]:
    """The command that this one runs in turn, and whether a runner does so."""
    name, rest = call.program, call.words[1:]
    if name == "command" and rest[:1] in (["-v"], ["-V"]):
        return [], False
    if name in WRAPPERS:
        return _after_options(rest, WRAPPERS[name])[name == "timeout" :], False
    if name == "docker-compose":
        return ["docker", "compose", *rest], False
    if name in ("mise", "dotenv", "doppler", "op", "aws-vault") and "--" in rest:
        return rest[rest.index("--") + 1 :], True
    if name == "find":
        start = next((at + 1 for at, word in enumerate(rest) if word in ("-exec", "-execdir")), len(rest))
        return [word for word in rest[start:] if word not in (";", "+")], False
    if name in RUNNERS:
        return _after_options(rest, RUNNERS[name]), True
    for word in (*rest[:1], *call.operands[:1]):
        if f"{name} {word}" in RUNNERS:
            return _after_options(rest[rest.index(word) + 1 :], RUNNERS[f"{name} {word}"]), True
    if name in ("pnpm", "yarn", "bun") and call.operands and call.operands[0] in PACKAGE_BINARIES.split():
        return rest[rest.index(call.operands[0]) :], True
    if name in (*SHELLS.split(), "source", ".", "python", "node", "ruby") and not _script(call):
        return ([] if call.has("-c") or call.has("-e") else _after_options(rest, "")), True
    return [], False


def _script(call: Invocation) -> str:
    """Shell text that this command would run."""
    if call.program == "eval":
        return " ".join(call.words[1:])
    if call.program not in SHELLS.split():
        return ""
    for at, word in enumerate(call.words[1:], 2):
        if word.lower() in ("-command", "/c"):
            return " ".join(call.words[at:])
        if word[:1] == "-" and word[1:].isalpha() and "c" in word:
            return "".join(_after_options(call.words[at:], "-o")[:1])
    if call.operands:
        return ""
    feeder = call.source.piped_from
    if feeder and feeder.words[:1] in (["echo"], ["printf"]):
        return " ".join(_after_options(feeder.words[1:], ""))
    return call.source.stdin or (feeder.stdin if feeder else "")


def joined_path(cwd: str | None, path: str) -> str:
    whole = path if path.startswith(("/", "~", "$")) or path[1:2] == ":" or not cwd else f"{cwd}/{path}"
    return "/" * whole.startswith("/") + clean_path(whole)


def invocations(line: str, cwd: str | None = None, nesting: int = 0) -> list[Invocation]:
    found: list[Invocation] = []
    folders: dict[tuple[int, ...], str | None] = {(): cwd}
    for simple in simple_commands(line):
        shell = simple.subshells
        while shell not in folders:
            shell = shell[:-1]
        cwd, words, behind_runner = folders[shell], simple.words, False
        for _ in range(MAX_NESTING):
            call = Invocation(_without_prefixes(words), cwd, behind_runner, simple)
            found.append(call)
            if call.program in ("cd", "pushd") and call.operands:
                folder = joined_path(cwd, call.operands[0])
                folders[simple.subshells] = folder if len(folder) < MAX_FOLDER_CHARACTERS else None
            if nesting < MAX_NESTING and (script := _script(call)):
                found += invocations(script, cwd, nesting + 1)
            words, runner = _wrapped(call)
            behind_runner = behind_runner or runner
            if not words:
                break
    return found


def _choices(item: str | list[str]) -> list[str]:
    return [item] if isinstance(item, str) else item


def _is_program(wanted: str, call: Invocation) -> bool:
    if "/" in wanted:
        tail = "/" + clean_path(wanted)
        return wildcard("*" + tail, "/" + joined_path(call.cwd, call.words[0]), "")
    return wildcard(wanted, call.program, "") or wanted == call.words[0].rpartition("/")[2]


def _leads_with(subcommands: list[list[str]], call: Invocation, bare: bool) -> bool:
    reached = 0
    for at, operand in enumerate(call.operands):
        wanted = subcommands[reached] if reached < len(subcommands) else []
        if any(_same_word(alias, operand) for word in wanted for alias in call.aliases(word)):
            reached += 1
        elif (wanted and at not in call.maybe_values) or (not wanted and bare):
            return False
    return reached == len(subcommands)


def command_matches(check: dict[str, Any], call: Invocation) -> bool:
    if not call.words or not any(_is_program(each, call) for each in _choices(check["argv"][0])):
        return False
    if check.get("direct") and call.behind_runner:
        return False
    rest = [_choices(item) for item in check["argv"][1:]]
    subcommands = [item for item in rest if not any(word.startswith("-") for word in item)]
    anywhere = [item for item in rest if item not in subcommands]
    anywhere += [_choices(item) for item in check.get("flags", ())]
    return (
        _leads_with(subcommands, call, check.get("bare", False))
        and all(any(call.has(word) for word in item) for item in anywhere)
        and not any(call.has(word) for word in check.get("unless", ()))
    )


def changed_by(call: Invocation) -> list[str]:
    """Paths that a command plainly writes, stages, moves or removes."""
    name, operands = call.program, call.operands
    if name == "git" and operands[:1] in (["rm"], ["mv"], ["add"]):
        name, operands = operands[0], operands[1:]
    if name in ("add", "rm", "rmdir", "unlink", "mv", "touch", "tee", "truncate"):
        paths = operands
    elif name in ("cp", "ln", "rsync"):
        paths = operands[-1:]
    elif name == "sed" and call.has("-i"):
        paths = [each for each in operands if each][0 if call.values else 1 :]
    else:
        paths = []
    return [joined_path(call.cwd, path) for path in paths + call.source.targets if path != "/dev/null"]
