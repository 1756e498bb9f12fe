"""Codex CLI: `~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl`.

Most content is written twice, as what the model saw and as what the interface showed. A person's words are
taken from the interface's events and everything else from the model's items.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from memgate.trajectories.formats import tools
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import (
    Json,
    arguments,
    decoded,
    dig,
    exit_code,
    identifier,
    mapping,
    moment,
    string,
    text_of,
)
from memgate.trajectories.steps import Effect, Kind, RunInfo, Status, Step

NAME = "codex"

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_BOOKKEEPING = ("session_meta", "turn_context", "event_msg", "ghost_snapshot", "")
_INJECTED = re.compile(r"\s*(?:<[a-z_ ]+>|# AGENTS\.md instructions)")
_REQUEST = "## My request for Codex:"
_SPAWNED = "You are the newly spawned agent"
_EXITED = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_OUTPUT = re.compile(r"^Output:$\n?", re.MULTILINE)
_FAILED = re.compile(
    r"apply_patch verification failed|failed (?:in sandbox|to )|execution error|[\w ]+ failed:"
)
_DECLINED = re.compile(r".{0,80}(?:rejected|aborted) by user")


def matches(source: Source) -> bool:
    return (
        any(
            record.get("type") in ("session_meta", "response_item") and "payload" in record
            for record in source.head
        )
        or {"id", "timestamp", "instructions"} <= source.first.keys()
    )


def read(source: Source) -> Iterator[RunInfo | Step]:
    meta = mapping(source.first.get("payload")) or source.first
    own = string(meta.get("id"))
    parent = string(dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id"))
    # A fork repeats its parent's history, so the two count as one agent session.
    session = parent or string(meta.get("forked_from_id")) or own
    remote = string(dig(meta, "git", "repository_url"))
    yield RunInfo(own, NAME, session=session, agent="Codex", cwd=string(meta.get("cwd")), remote=remote)
    rollout = _Rollout(source, meta)
    for line, record in source.objects():
        # Records have no ids. Counting them, not lines, gives the same keys however the file was saved.
        rollout.count += 1
        yield from rollout.steps(record, line)


class _Rollout:
    def __init__(self, source: Source, meta: Json) -> None:
        self.source = source
        self.count = 0
        self.calls = tools.OpenCalls()
        self.commands: dict[str, str] = {}  # by call key, until answered
        self.running: dict[str, str] = {}  # by the id that later polls name
        self.own_name = string(meta.get("id")) if dig(meta, "source", "subagent") else ""
        self.subagent = "" if meta.get("forked_from_id") else self.own_name
        self.has_events = any(dig(r, "payload", "type") == "user_message" for _, r in source.objects())

    def steps(self, record: Json, line: int) -> Iterator[Step]:
        item = mapping(record.get("payload")) or record
        envelope, kind = string(record.get("type")), string(item.get("type"))
        base = Step(str(self.count), Kind.CONTEXT, "", line, moment(record.get("timestamp")), self.subagent)
        if kind == "user_message":
            yield from self._typed(base, string(item.get("message")))
        elif kind == "turn_aborted":
            yield replace(base, text="[Request interrupted by user]")
        elif envelope == "compacted":
            yield replace(base, text=string(item.get("message")) or "[History compacted]")
        elif envelope in _BOOKKEEPING or kind in _BOOKKEEPING:
            return
        elif kind == "message":
            yield from self._message(base, item)
        elif kind in _CALLS:
            yield self._call(base, item, line)
        elif kind.endswith("_output"):
            yield self._result(base, item)
        elif kind == "web_search_call":
            yield replace(base, text=f"[Web search] {string(dig(item, 'action', 'query'))}".strip())
        elif kind == "reasoning":
            self.source.skip("reasoning")
        else:
            self.source.skip_unknown(kind)

    def _typed(self, base: Step, text: str) -> Iterator[Step]:
        context, _, words = text.rpartition(_REQUEST)
        yield replace(base, key=f"{base.key}:context", text=context.strip())
        yield replace(base, kind=Kind.CONTEXT if self.subagent else Kind.HUMAN, text=words.strip())

    def _message(self, base: Step, item: Json) -> Iterator[Step]:
        text = text_of(item.get("content"))
        if item.get("role") == "assistant":
            yield replace(base, kind=Kind.AGENT, text=text)
        elif item.get("role") != "user" or _INJECTED.match(text):
            self._notice_spawn(text)
            yield replace(base, text=text)
        elif not self.has_events:
            yield from self._typed(base, text)

    def _notice_spawn(self, text: str) -> None:
        if _SPAWNED in text[:200]:
            self.subagent = self.own_name

    def _call(self, base: Step, item: Json, line: int) -> Step:
        given = arguments(item.get("arguments") or item.get("input") or item.get("action"))
        tool = string(item.get("name")) or "local_shell"
        step = tools.call(base.key, tool, given, line, base.at, base.subagent)
        # A long command's exit code arrives in a later poll, which therefore stands for that command.
        if tool == "write_stdin" and (command := self.running.get(identifier(given.get("session_id")))):
            step = replace(step, effect=Effect.SHELL, command=command)
        self.calls.add(string(item.get("call_id")), step.key)
        self.commands[step.key] = step.command
        return step

    def _result(self, base: Step, item: Json) -> Step:
        answers = self.calls.answer(string(item.get("call_id")))
        command = self.commands.pop(answers, "")
        text = text_of(item.get("output"))
        self._notice_spawn(text)
        code, running = None, None
        if "metadata" in (wrapped := mapping(decoded(text))):
            text, code = text_of(wrapped.get("output")), exit_code(dig(wrapped, "metadata", "exit_code"))
        elif len(parts := _OUTPUT.split(text, maxsplit=1)) == 2:
            exited, running = _EXITED.search(parts[0]), _RUNNING.search(parts[0])
            code = int(exited[1]) if exited else None
            text = parts[1] if exited or running else text
        status: Status | None = tools.status_of(_FAILED.match(text) if code is None else code)
        if running:
            self.running[running[1]], status = command, None
        elif code is None and _DECLINED.match(text):
            status = Status.REJECTED
        return replace(base, kind=Kind.RESULT, text=text, answers=answers, status=status, exit_code=code)
