"""Failures that an edit fixed. Most are ordinary bugs; a named rule or a stated cause will come again."""

import re

from memgate.intake.lessons import wording
from memgate.intake.lessons.retries import Remedy, Retry

_DIAGNOSTICS = (
    re.compile(r":\d+:\d+: (?P<message>.+) \((?P<rule>[a-z]\w+)\)$"),  # golangci-lint
    re.compile(r":\d+:\d+: (?P<rule>[A-Z]{1,4}\d{3,4}):? (\[\*\] )?(?P<message>.+)$"),  # ruff, flake8, pylint
    re.compile(r"^\d+:\d+\s+error\s+(?P<message>.+?)\s{2,}(?P<rule>[@\w/-]+)$"),  # ESLint
    re.compile(r":\d+:\d+: [CWE]: (\[\w+\] )?(?P<rule>\w+/\w+): (?P<message>.+)$"),  # RuboCop
    re.compile(r"^(?P<rule>[A-Z]{1,4}\d{3,4}) (\[\*\] )?(?P<message>.+)$"),  # ruff's full output
    # Of the compiler's errors, only those that name the option which asks for them.
    re.compile(r"error (?P<rule>TS\d+): (?P<message>.*('--\w+'|'\w+' is (enabled|set)|'\w+: true').*)$"),
)
_SLIP = re.compile(
    r"unused|undefined|not defined|never used|not used|typecheck|ineffassign|fmt|format|goimports"
    r"|whitespace|prettier|misspell|too long|unconvert|^(F\d|E[1-59]|W\d|I0)",
    re.I,
)


def lint_rule(retry: Retry) -> Remedy | None:
    if not (retry.repeats and retry.call.worked and retry.old.check in ("lint", "build")):
        return None
    edits = tuple(
        call
        for call in retry.failure.edits
        if not re.search(r"nolint|noqa|[-:]disable|@ts-|#\[allow", call.written)
    )
    for line in retry.failure.call.errors if edits else ():
        found = _diagnostic(line, retry.failure.call.errors)
        if found and not _SLIP.search(found["rule"]) and _is_a_rule(found["message"]):
            message = re.split(r": (?:sig: )?func ", found["message"])[0].rstrip(".")
            text = f"`{retry.old.head}` enforces the `{found['rule']}` rule: {message}."
            return Remedy(
                f"rule {found['rule']}",
                text,
                "lint rule",
                line,
                (found["rule"],),
                (edits[-1].cite("the fix"),),
                edits,
            )
    return None


def _diagnostic(line: str, errors: tuple[str, ...]) -> dict[str, str] | None:
    if found := next(filter(None, (pattern.search(line) for pattern in _DIAGNOSTICS)), None):
        return found.groupdict()
    # Clippy names the rule in a note under the message.
    following = "".join(errors[errors.index(line) + 1 :][:1])
    if line.startswith("error: ") and (rule := re.search(r"clippy::[\w-]+", following)):
        return {"rule": rule[0], "message": line.removeprefix("error: ")}
    return None


def _is_a_rule(message: str) -> bool:
    return len(message.split()) >= 4 and not _SLIP.search(message)


def explained(retry: Retry) -> Remedy | None:
    """A change of code teaches something only where the agent named a cause that will come again."""
    explanation, edits = retry.failure.explanation, tuple(retry.failure.edits)
    if not (explanation and retry.repeats and retry.call.worked) or retry.old.only_looks:
        return None
    stated = wording.general_statement(explanation.text)
    if not stated or all(call.edits_only_tests for call in edits) or re.search(r"(?i)\btests?\b", stated[1]):
        return None
    cited = (explanation.cite("the agent's diagnosis", stated[0]), edits[-1].cite("the fix"))
    return Remedy(stated[1], stated[1], "the agent's diagnosis", retry.failure.cause, (), cited, edits)
