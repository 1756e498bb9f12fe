"""Steps reduced to small digests, so that a run of any size is read in one pass and bounded memory."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from memgate.intake.lessons import output
from memgate.intake.lessons.commands import Invocation, invocations
from memgate.intake.lessons.types import Citation
from memgate.trajectories.episodes import Episodes
from memgate.trajectories.steps import Effect, Kind, RunInfo, Status, Step

_OPEN_CALLS = 128
_SAID_CHARACTERS = 12_000
_CHARACTERS = 2_000
_INTERRUPT = "[Request interrupted"
_UNATTENDED_FORMATS = frozenset({"swe-agent", "mini-swe-agent", "tau-bench"})
_SERVED = re.compile(r"<memgate-memories\b.*?(</memgate-memories>|\Z)", re.S)
_HARNESS_SLIP = re.compile(
    r"<tool_use_error>|Sibling tool call|InputValidationError|Command timed out|doesn't want to proceed"
)
_WRITES = re.compile(
    r"\b(sed|perl) -\w*i|\b(cat|echo|printf)\b[^|&;\n]*[^2]> *(?!/tmp|/dev|&)[^\s&]|\bgit apply|\bapply_patch"
)
_WRITTEN_FIELDS = ("new_string", "newText", "new_str", "content", "file_text", "input", "patch")
_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|spec|testdata)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$|\.snap$"
)


@dataclass(frozen=True, slots=True)
class Words:
    """A person's turn or an agent's message."""

    key: str
    text: str
    by_person: bool
    rejects: "Call | None" = None
    interrupts: bool = False
    subagent: str = ""
    opens_episode: bool = False

    def cite(self, summary: str, quote: str = "") -> Citation:
        quote = (quote or self.text)[:600].strip()
        return Citation(self.key, summary, quote, "person" if self.by_person else "agent")


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call together with what came of it."""

    key: str
    effect: Effect | None
    tool: str
    command: str
    runs: tuple[Invocation, ...]
    paths: tuple[str, ...]
    written: str
    escalated: bool
    subagent: str
    result_key: str = ""
    rejected: bool = False
    failed: bool = False
    errors: tuple[str, ...] = ()
    inconclusive: bool = False  # a check that ran no test, or whose result a pipe cut off

    @property
    def worked(self) -> bool:
        return not (self.failed or self.rejected)

    @property
    def edits(self) -> bool:
        return self.worked and (self.effect is Effect.EDIT or bool(_WRITES.search(self.command)))

    @property
    def edits_only_tests(self) -> bool:
        named = (word for run in self.runs for word in run.words[1:] if re.fullmatch(r"[\w./-]+\.\w+", word))
        paths = [*self.paths, *named, *re.findall(r"> *([\w./-]+\.\w+)", self.command.partition("\n")[0])]
        return bool(paths) and all(_TEST_FILE.search(path) for path in paths)

    def cite(self, summary: str = "") -> Citation:
        state = "rejected" if self.rejected else "failed" if self.failed else "ran, no error"
        quote = self.command or ", ".join(self.paths) or self.tool
        return Citation(self.key, summary or state, quote[:600], "agent")

    def cite_error(self, line: str) -> Citation:
        return Citation(self.result_key, "the failure", line, "tool")


def without_served(text: str) -> str:
    """What memgate handed to the agent is never a lesson."""
    return _SERVED.sub("", text)


def events(steps: Iterable[Step], info: RunInfo) -> Iterator[Words | Call]:
    calls: dict[str, Call] = {}
    interrupted, episodes = False, Episodes()
    for step in steps:
        if step.rewound:
            continue
        opens_episode = episodes.opens(step)
        if step.kind is Kind.CONTEXT:
            interrupted |= step.text.startswith(_INTERRUPT) and not step.subagent
        elif step.kind is Kind.CALL:
            interrupted = False
            calls[step.key] = _polled(step, calls) or _call(step)
            if len(calls) > _OPEN_CALLS:
                del calls[next(iter(calls))]
        elif step.kind is Kind.RESULT and (call := calls.get(step.answers)):
            if finished := _finished(call, step):
                yield finished
        elif step.kind in (Kind.HUMAN, Kind.AGENT) and (text := without_served(step.text).strip()):
            if step.kind is Kind.AGENT:
                yield Words(step.key, text[:_SAID_CHARACTERS], by_person=False, subagent=step.subagent)
            elif _is_a_persons(step, info):
                call = calls.get(step.answers)
                yield Words(
                    step.key,
                    text[:_SAID_CHARACTERS],
                    True,
                    call and replace(call, rejected=True),
                    interrupted,
                    opens_episode=opens_episode,
                )
                interrupted = False


def _is_a_persons(turn: Step, info: RunInfo) -> bool:
    """In a benchmark a harness or a model plays the user, so nobody's preferences are on record."""
    scripted = info.format in _UNATTENDED_FORMATS or (info.format == "atif" and len(turn.text) > _CHARACTERS)
    return not (scripted or turn.subagent)


def _polled(step: Step, calls: dict[str, Call]) -> Call | None:
    """The long command whose result this poll fetches."""
    if step.tool != "write_stdin":
        return None
    command = step.command[:_CHARACTERS]
    return next((call for call in reversed(calls.values()) if command and call.command == command), None)


def _call(step: Step) -> Call:
    command = step.command[:_CHARACTERS]
    return Call(
        step.key,
        step.effect,
        step.tool,
        command,
        invocations(command) if step.effect is Effect.SHELL else (),
        step.paths[:20],
        _written(step.arguments) if step.effect is Effect.EDIT else "",
        _escalated(step.arguments),
        step.subagent,
    )


def _written(arguments: Mapping[str, Any]) -> str:
    texts = (arguments.get(name) for name in _WRITTEN_FIELDS)
    return next((text[:_CHARACTERS] for text in texts if isinstance(text, str)), "")


def _escalated(arguments: Mapping[str, Any]) -> bool:
    return arguments.get("sandbox_permissions") == "require_escalated" or any(
        arguments.get(name) is True for name in ("with_escalated_permissions", "dangerouslyDisableSandbox")
    )


def _finished(call: Call, result: Step) -> Call | None:
    call = replace(call, result_key=result.key)
    if result.status is Status.REJECTED:
        return replace(call, rejected=True)
    failed = result.status is Status.ERROR or bool(result.exit_code)
    if not call.runs or (failed and _HARNESS_SLIP.search(result.text[:200])):
        return replace(call, failed=failed)
    if call.tool == "exec_command" and result.status is None:
        return None  # still running
    text = without_served(output.ends(result.text))
    if any(run.check for run in call.runs):
        # Behind a pipe the exit code is the last program's, so only the output can tell.
        unconfirmed = "|" in call.command and not output.reports_pass(text)
        failed = failed or output.reports_failure(text) or bool(unconfirmed and output.MISSING.search(text))
        call = replace(call, inconclusive=output.ran_nothing(text) or (unconfirmed and not failed))
    if failed or output.shell_refused(text):
        return replace(call, failed=True, errors=output.error_lines(text))
    return None if text.startswith("Command running in background") else call
