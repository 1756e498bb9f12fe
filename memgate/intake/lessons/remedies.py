"""The ways in which a retry can differ from a failed command, each with the sentence that it teaches."""

import re
from collections.abc import Callable, Iterator

from memgate.intake.lessons import diagnostics, failures, output
from memgate.intake.lessons.commands import Invocation
from memgate.intake.lessons.events import Call
from memgate.intake.lessons.retries import Failure, Remedy, Retry

# These narrow or decorate a run. One that then passes was not fixed by them.
_COSMETIC_FLAG = re.compile(
    r"-(v+|q+|x|k|s|t|h|run|count\S*|m|u)$|--(verbose|quiet|silent|tb|help|json|colou?r|reporter|filter|grep"
    r"|deselect|ignore$|ignore=|maxfail|lf|no-header|testNamePattern|update|dry-run|new-from"
    r"|no-run|collect-only|list|passWithNoTests|version)|-Dskip"
)
_BYPASS = re.compile(
    r"--(no-verify|force|insecure|no-gpg-sign|break-system-packages|admin)$|-[fD]$|(SKIP|HUSKY)\w*="
)
_BAD_OPTION = re.compile(
    r"(unknown|unrecognized|invalid|illegal|unexpected|no such|unsupported) (option|flag|argument)", re.I
)
_PREPARES = re.compile(
    r"\b(install|sync|ci|build|generate|codegen|migrate|activate|up|tidy|download|trust|setup|bootstrap|submodule"
    r"|init|use|start|restore|prepare|seed|createdb)\b"
)
_WRONG_PROGRAM = re.compile(r"externally.managed|unsupported|\bversion\b|only-allow|configured to use", re.I)
_SILENCES = re.compile(r"nolint|noqa|[-:]disable|@ts-|#\[allow")
_RECURS = 2  # sessions. What happens once, the error itself teaches.


def remedies(failure: Failure, call: Call) -> Iterator[Remedy]:
    """Only where the same job then worked."""
    for remedy in _REMEDIES if call.worked and not call.inconclusive else ():
        for old in _suspects(failure):
            for new in call.runs:
                if found := remedy(Retry(failure, old, call, new)):
                    yield found


def _suspects(failure: Failure) -> list[Invocation]:
    """The links of a failed chain that the error names, or else all of them."""
    runs = list(failure.call.runs)
    return (
        [run for run in runs if run.program in failure.cause]
        or [run for run in runs if not run.only_looks]
        or runs
    )


def _otherwise(error: str) -> str:
    return f"otherwise it fails with “{output.gist(error)}”."


def _escalation(retry: Retry) -> Remedy | None:
    error = retry.failure.line(output.BLOCKED)
    cause = output.BLOCKED.search(error)
    if not (cause and retry.repeats and retry.call.escalated) or retry.failure.call.escalated:
        return None
    if retry.old.only_looks and len(retry.old.words) == 1:
        return None  # it only feeds a here-document to something else
    network = re.search(r"(?i)host|resol|network|ENOTFOUND|EAI_|connecting", cause[0])
    reason = "has no network access" if network else "denies it access"
    text = (
        f"Run `{retry.old.head}` with escalated permissions: "
        f"the sandbox {reason}, so it fails with “{cause[0]}”."
    )
    name = "escalate network" if network else f"escalate {retry.old.program}"
    return Remedy(name, text, "escalated permissions", error, ("escalat",), command=retry.old.head)


def _variable(retry: Retry) -> Remedy | None:
    added = [pair for pair in retry.new.env if pair not in retry.old.env and not _BYPASS.match(pair)]
    if (
        not (added and retry.old.words == retry.new.words and retry.alone_fixed_it)
        or retry.call.escalated > retry.failure.call.escalated
    ):
        return None
    names = tuple(pair.partition("=")[0] for pair in added)
    if any(re.search(rf"\$\{{?{name}\b", retry.call.command) for name in names):
        return None  # a script's own variable
    error = retry.failure.cause
    text = f"Set `{' '.join(added)}` when running `{retry.old.head}`; {_otherwise(error)}"
    return Remedy(f"set {names[0]}", text, "environment variable", error, names, command=retry.old.head)


def _program(retry: Retry) -> Remedy | None:
    old, new = retry.old, retry.new
    wrapped = len(new.words) > len(old.words) and new.words[-len(old.words) :] == old.words
    error = retry.failure.line(output.MISSING) or retry.failure.line(_WRONG_PROGRAM)
    if wrapped and retry.failure.is_about_setup and new.program not in ("sudo", "timeout"):
        error = error or retry.failure.cause
    if not error or retry.repeats or retry.failure.edits or new.only_looks > old.only_looks:
        return None
    renamed = old.words[1:] == new.words[1:] and (len(old.words) > 1 or old.program in new.program)
    same_check = (
        old.program == new.program
        and bool(old.check)
        and old.check == new.check
        and _is_what_is_missing(old, error)
    )
    if not (wrapped or renamed or same_check) or (
        _PREPARES.search(new.head) and not _PREPARES.search(old.head)
    ):
        return None
    before, after = (old.words[0], new.words[0]) if renamed else (old.head, new.head)
    if wrapped:
        after = " ".join([*new.words[: -len(old.words)], old.head])
    text = f"Use `{after}`, not `{before}`, which fails with “{output.gist(error)}”."
    return Remedy(f"use {after}", text, "another program", error, (after,), command=before)


def _is_what_is_missing(run: Invocation, error: str) -> bool:
    return bool(re.search(r"(?i)missing script|not found|no module named", error)) and any(
        word in error for word in run.head.split()
    )


def _flag(retry: Retry) -> Remedy | None:
    old, new = retry.old, retry.new
    added = retry.added
    if not (retry.repeats or added) or retry.failure.edits:
        return None
    refused = retry.failure.line(_BAD_OPTION)
    same_job = set(old.words) - old.flags <= set(new.words)
    for flag in sorted(old.flags - new.flags) if same_job else ():
        if re.search(rf"(?<!\w){re.escape(flag.lstrip('-').partition('=')[0])}\b", refused):
            text = f"Do not pass `{flag}` to `{old.head}`: it answers “{output.gist(refused)}”."
            return Remedy(
                f"drop {old.program} {flag}", text, "unsupported option", refused, (flag,), command=old.head
            )
    if not (added and added[0] in new.flags and len(added) <= 4) or old.only_looks or new.only_looks:
        return None
    # Outside a test runner, `-x name=value` is a setting.
    setting = not old.check and len(added) == 2 and "=" in added[1]
    if any(_BYPASS.match(word) or (_COSMETIC_FLAG.match(word) and not setting) for word in added):
        return None
    if output.PASSING.search(retry.failure.cause) and not re.search(r"(?i)time", added[0]):
        return None
    error = retry.failure.cause
    text = f"Pass `{' '.join(added)}` to `{old.head}`; {_otherwise(error)}"
    return Remedy(
        f"pass {old.program} {added[0]}", text, "added option", error, (added[0],), command=old.head
    )


def _folder(retry: Retry) -> Remedy | None:
    # Most agents' shells stay where a `cd` on its own left them.
    moves = (re.fullmatch(r"cd (\S+)", call.command) for call in retry.failure.between[::-1] if call.worked)
    folder = retry.new.folder or next((move[1] for move in moves if move), "")
    moved = folder != retry.old.folder and re.match(r"(?!/tmp)[./]?/?\w", folder)
    if (
        not (moved and retry.old.words == retry.new.words and retry.alone_fixed_it)
        or retry.old.program == "git"
    ):
        return None
    error = retry.failure.line(output.MISSING)
    if not error:
        return None
    text = f"Run `{retry.old.head}` from `{folder}`; elsewhere it fails with “{output.gist(error)}”."
    return Remedy(
        f"in {folder} {retry.old.program}",
        text,
        "working folder",
        error,
        (f"cd {folder}",),
        command=retry.old.head,
    )


def _prerequisite(retry: Retry) -> Remedy | None:
    missing = retry.failure.line(output.MISSING)
    error = missing or retry.failure.cause
    if not (retry.repeats and retry.failure.is_about_setup) or retry.old.only_looks or retry.failure.edits:
        return None
    same_attempt = retry.old.words == retry.new.words or bool(retry.old.check)
    if (
        not same_attempt
        or retry.old.env != retry.new.env
        or retry.call.escalated != retry.failure.call.escalated
    ):
        return None
    for call, run in reversed(retry.meanwhile):
        if (
            run.only_looks
            or run.head == retry.old.head
            or run in retry.failure.call.runs
            or len(str(run)) > 120
        ):
            continue
        only_checks = bool(run.check) and not missing
        verbs = " ".join(word for word in (run.program, *run.words[1:4]) if "/" not in word)
        if _PREPARES.search(verbs) and not only_checks and str(run) not in error:
            target = retry.old.words[0] if retry.old.program.endswith(".sh") else retry.old.head
            text = f"Run `{run}` before `{target}`, which otherwise fails with “{output.gist(error)}”."
            cited = (call.cite("the missing step"),)
            return Remedy(f"first {run}", text, "missing step", error, (run.head,), cited, command=target)
    return None


def _recovery(retry: Retry) -> Remedy | None:
    """One other command, and the same job then worked. Only an error that recurs makes that worth knowing."""
    if not (retry.repeats and retry.alone_fixed_it and retry.failure.is_about_setup):
        return None
    failed = retry.failure.call.runs
    acts = [(call, run) for call, run in retry.meanwhile if not run.only_looks and run not in failed]
    named = failures.named_errors(retry.failure.call.errors)
    if len(acts) != 1 or len(named) != 1 or retry.old.words != retry.new.words:
        return None
    [(call, run)], [(name, error)] = acts, named.items()
    if run.head == retry.old.head or run.check or run.program != retry.old.program:
        return None
    command = " ".join([run.head, *sorted(run.flags)])
    text = f"When `{retry.old.head}` fails with “{output.literal(error) or output.gist(error)}”, "
    text += f"run `{command}` and try again."
    cited = (call.cite("the fix"),)
    return Remedy(name, text, "one step, then the same command", error, (run.head,), cited, sessions=_RECURS)


def _glob(retry: Retry) -> Remedy | None:
    error = retry.failure.line(re.compile(r"no matches found: "))
    quoted = next(
        (word for word in retry.new.words[::-1] if re.fullmatch(r"""\S*(['"])\S*[*?\[]\S*\1""", word)), ""
    )
    if not (error and quoted and retry.old.program == retry.new.program) or quoted in retry.old.words:
        return None
    text = (
        "Quote arguments that hold `*`, `?` or `[` in shell commands: "
        "zsh aborts the command with “no matches found” when an unquoted glob matches nothing."
    )
    return Remedy("quote globs", text, "quoted glob", error, ("glob",))


def _lint_rule(retry: Retry) -> Remedy | None:
    edits = tuple(call for call in retry.failure.edits if not _SILENCES.search(call.written))
    linted = any(run.check == "lint" for run in retry.failure.call.runs)
    if not (retry.repeats and retry.old.check == ("lint" if linted else "build") and edits):
        return None
    for found in diagnostics.find(retry.failure.call.errors):
        message = re.split(r": (?:sig: )?func ", found.message)[0].rstrip(".")
        if len(message.split()) >= 4:
            text = f"`{retry.old.head}` enforces the `{found.rule}` rule, as in: “{message}”."
            cited = (edits[-1].cite("the fix"),)
            return Remedy(
                found.name,
                text,
                "lint rule",
                found.line,
                (found.rule,),
                cited,
                edits,
                sessions=_RECURS,
            )
    return None


_REMEDIES: tuple[Callable[[Retry], Remedy | None], ...] = (
    _escalation,
    _variable,
    _glob,
    _prerequisite,
    _program,
    _flag,
    _folder,
    _lint_rule,
    _recovery,
)
