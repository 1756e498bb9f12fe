"""Drafts for banned commands."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from memgate.checks.portable.programs import RUNNERS
from memgate.checks.portable.shell import simple_commands
from memgate.rules.suggest.drafts import Attempt, Draft
from memgate.rules.suggest.grammar import Ban, Reading
from memgate.rules.suggest.phrases import Act
from memgate.rules.suggest.quoting import is_command
from memgate.rules.suggest.vocabulary import (
    CHANGES_DEPENDENCIES,
    FLAG_OWNERS,
    INSTALL_SUBCOMMAND,
    PRODUCT_PROGRAMS,
    RIVALS,
    RUN_BY,
)

_PLACEHOLDER = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}|(?<!\S)(?:\.\.\.|…|xxx+|\$\w+)(?!\S)")
_BARE = re.compile(r"(?i)\bbare\b|\bon its own\b|\b(?:no|without) arguments\b")
_RUN_BY_RUNNERS = {"python3", *(program for programs in RUN_BY.values() for program in programs)}
_TRUNK = r"(?:the )?(?:main|master|主分支|主干)"
_PUSH_TO_TRUNK = ("git push origin main", "git push origin master")
# Commands that people forbid in words.
_IN_WORDS = {
    r"force[- ]?push|push(?:ing)? (?:with )?(?:--)?force|强制?推送?": ("git push --force",),
    rf"push(?:es|ing)? (?:\w+ ){{0,2}}to {_TRUNK}": _PUSH_TO_TRUNK,
    rf"(?:推送?|push)\s*[到至]?\s*{_TRUNK}|[向往]\s*{_TRUNK}\s*(?:分支)?\s*(?:推|push)": _PUSH_TO_TRUNK,
    r"amend": ("git commit --amend",),
    r"rebas(?:e|ing)\W*$|变基": ("git rebase",),
    r"hard[- ]reset|硬重置": ("git reset --hard",),
    r"(?:skip|bypass)\w* (?:the |any )?(?:[\w-]+ )?hooks|(?:跳过|绕过).{0,14}(?:钩子|hook)": (
        "git commit --no-verify",
        "git push --no-verify",
    ),
    r"install\w* (?:\w+ )?globally|全局安装": ("npm install --global", "pnpm add --global"),
    r"(?:commit|提交代码)(?=\W*$| unless| without| until)": ("git commit",),
    r"push(?=\W*$| unless| without| until)": ("git push",),
}


def from_ban(ban: Ban, reading: Reading, *, shell: bool) -> Iterator[Draft]:
    preferred = [code for code in reading.preferred if is_command(code) or shell]
    for line in _banned_lines(ban, reading, shell=shell):
        if draft := _draft(line, preferred, unless=ban.unless, bare=bool(_BARE.search(ban.words))):
            if re.search(r"(?i)\bdirectly\b|直接", ban.words) and draft.check["argv"][0] in _RUN_BY_RUNNERS:
                draft.check["direct"] = True
            yield draft


def _banned_lines(ban: Ban, reading: Reading, *, shell: bool) -> list[str]:
    lines = []
    for code in ban.code:
        if code.startswith("-"):
            lines += [f"{owner} {code}" for owner in _owners(code, reading)]
        elif ban.act in (Act.USE, Act.RUN) and (is_command(code) or _may_be_program(code, ban, shell)):
            lines.append(code)
    if not ban.code and ban.act is Act.RUN:
        lines += [name for name in ban.names if name.islower() and re.search("[-_]", name)]
    if ban.act in (Act.RUN, Act.USE):
        lines += [PRODUCT_PROGRAMS[name.lower()] for name in ban.names if name.lower() in PRODUCT_PROGRAMS]
    if lines:
        return lines
    for words, commands in _IN_WORDS.items():
        if re.match(rf"(?i)\W*(?:ever |directly |do a |use |git |直接 ?|使用|擅自)*(?:{words})", ban.words):
            return list(commands)
    return []


def _may_be_program(code: str, ban: Ban, shell: bool) -> bool:
    return (shell or ban.act is Act.RUN) and bool(re.match(r"[\w./-]+(?: |$)", code, re.ASCII))


def _owners(flag: str, reading: Reading) -> Sequence[str]:
    """The commands that a flag on its own belongs to."""
    if flag in FLAG_OWNERS:
        return FLAG_OWNERS[flag]
    named = [code.partition(" -")[0] for code in reading.quoted.pieces if is_command(code)]
    if not named and re.search(r"(?i)\bpush|推送", reading.quoted.prose):
        return ["git push"]
    return named[:1]


def from_required(reading: Reading) -> Iterator[Draft]:
    """A command that must always have a flag, or a runner in front, is banned without it."""
    flags = [code for code in reading.required if code.startswith("-")]
    for code in filter(is_command, reading.required):
        words = words_of(" ".join([code, *flags[:1]]))
        plain = list(takewhile(lambda word: not word.startswith("-"), words))
        if " ".join(words[:2]) in RUNNERS:
            for program in words[2:3] or RUN_BY.get(words[0], ()):
                if draft := _draft(program, [shlex.join([*words[:2], program])]):
                    yield draft
            continue
        if plain and plain != words and (draft := _draft(shlex.join(plain), [shlex.join(words)])):
            yield draft


def from_rivals(reading: Reading) -> Iterator[Draft]:
    """Choosing one package manager bans the others without naming them."""
    named = {code.split()[0] for code in reading.quoted.pieces if code}
    for rivals in RIVALS:
        chosen = next((code for code in [*reading.preferred, *reading.required] if code in rivals), None)
        if chosen and named.intersection(rivals) == {chosen}:
            for rival in (rival for rival in rivals if rival != chosen):
                if draft := _draft(_install(rival), [_install(chosen)]):
                    draft.check["argv"] = [rival, list(CHANGES_DEPENDENCIES)]
                    yield draft


def _install(program: str) -> str:
    return f"{program} {INSTALL_SUBCOMMAND.get(program, 'install')}"


def from_attempt(attempt: Attempt, lesson: str) -> Draft | None:
    """Ban what sets the failed command apart from the fixed one, provided that the lesson speaks of it."""
    failed = [simple.words for simple in simple_commands(attempt.failed)]
    fixed = [simple.words for simple in simple_commands(attempt.fixed)]
    before = next((words for words in failed if words and words not in fixed), None)
    after = next((words for words in fixed if words and words not in failed), None)
    if not before or not after or "=" in before[0] + after[0]:
        return None
    dropped = [word for word in before if word not in after]
    added = [word for word in after if word not in before]
    if not any(
        re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", lesson, re.ASCII) for word in dropped + added
    ):
        return None
    head = [before[0], *(word for word in before[1:2] if re.fullmatch(r"[a-z][a-z:-]*", word))]
    if before[0] == after[0]:
        if not all(word.startswith("-") or word in head for word in dropped):
            return None  # another operand is another job, not another way to do it
        head += [word for word in dropped if word not in head]
    elif not (before[0] in lesson or before[0] in after or before[1:2] == after[1:2]):
        return None  # nothing shows that the one stands in for the other
    draft = _draft(shlex.join(head), [shlex.join(after)])
    if draft:
        draft.violations, draft.allowed = [attempt.failed], [attempt.fixed]
    return draft


def head_of(line: str) -> tuple[str, ...]:
    """The program and its subcommand, or the script that it runs."""
    words = words_of(line)
    subcommands = takewhile(
        re.compile(r"[a-z][\w:-]*").fullmatch, words[1 : 3 if words[1:2] == ["run"] else 2]
    )
    return (*words[:1], *subcommands)


def words_of(line: str) -> list[str]:
    """One plain command's words. A pipeline or an assignment bans more than a check could say."""
    line = _PLACEHOLDER.sub("", line).strip().removeprefix("$ ")
    try:
        return [] if re.search(r"[|;&<>]|^\w+=", line) else [word for word in shlex.split(line) if word]
    except ValueError:
        return []


def _draft(
    line: str, preferred: Sequence[str], *, unless: Sequence[str] = (), bare: bool = False
) -> Draft | None:
    words = words_of(line)
    if not words or re.search(r"\b(?:xxx+|foo)\b", words[0]):
        return None
    if words[0] in ("bash", "sh") and words[-1].endswith(".sh"):
        words = words[1:]  # the matcher finds a script however it is started
    split = next((n for n, word in enumerate(words) if n and re.match(r"-|[.*]$", word)), len(words))
    check: dict[str, Any] = {"kind": "command", "argv": words[:split], "flags": words[split:]}
    check["unless"] = list(unless)
    if words[:2] == ["git", "push"] and words[-1] in ("main", "master"):
        check["argv"], check["flags"] = words[:2], [[words[-1], f"*:{words[-1]}"], *words[split:-1]]
    violation = shlex.join(words)
    allowed = [shlex.join([*words, flag]) for flag in unless]
    for better in filter(None, map(words_of, preferred)):
        if better == words[: len(better)] and len(better) <= split:
            continue  # "use git, but never `git stash`"
        has_runner = " ".join(better[:2]) in RUNNERS or better[0] in RUNNERS or better[1:2] == words[:1]
        if better[:split] != words[:split] and has_runner:
            check["direct"] = True
        elif better[:split] == words[:split] and set(words) < set(better):
            extra = [word.partition("=")[0] for word in better if word not in words and word.startswith("-")]
            check["unless"] += extra[:1]
            bare = bare or not extra
        allowed.append(shlex.join(better))
    check["bare"] = bare and len(words) > 1
    if bare and len(words) == 1:
        check["bare" if any(each.split()[0] == words[0] for each in preferred) else "direct"] = True
    if split < len(words):
        allowed.append(shlex.join(words[:split]))
    allowed.append(shlex.join(["echo", violation]) if words[0] != "echo" else "ls")
    return Draft(violation, check, [violation, f"cd app && {violation}"], allowed)
