"""An attempt is one try at one request: a whole run, or a part of a run that was asked the same twice."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memgate.trajectories.steps import Kind, Outcome, Run, Status, Step
from skills.distil.draft import Source
from skills.distil.moves import Move, MoveReader
from skills.distil.shell import Role
from skills.distil.words import overlap, terms

_AGREES = re.compile(
    r"\b(?:yes|yep|yeah|go ahead|proceed|i confirm|confirmed|do it|approved|lgtm)\b|^(?:ok|okay|sure)\b|"
    r"^(?:好|是的|可以|确认|同意)",
    re.I,
)
_SLASH_COMMAND = re.compile(r"<command-message>[^<]*</command-message>\s*<command-name>(/[\w:-]+)<")
_SAME_REQUEST = 0.6


@dataclass(slots=True, eq=False)
class Attempt:
    run: Run
    task: str
    request: str
    moves: list[Move]
    said: list[tuple[int, str]]  # a person's words, by position in the run

    @property
    def outcome(self) -> Outcome:
        return self.run.info.outcome

    def did(self, label: str) -> list[Move]:
        """The moves with this label that worked."""
        return [move for move in self.moves if move.label == label and move.ok]

    def tried(self, label: str) -> list[Move]:
        return [move for move in self.moves if move.label == label and move.status is not Status.REJECTED]


def attempts_in(run: Run, *, as_one: bool = False) -> list[Attempt]:
    moves = moves_in(run)
    said = [(at, request) for at, step in enumerate(run.steps) if (request := request_in(step))]
    if not said:  # a harness or a parent agent set the task
        first = moves[0].position if moves else len(run.steps)
        said = [(at, s.text) for at, s in enumerate(run.steps[:first]) if s.kind is Kind.CONTEXT][-1:]
    starts = [] if run.info.task or as_one else _repeats(said, moves)
    if len(starts) < 2:
        request = next((text for _, text in said if terms(headline(text))), run.info.title)
        return [Attempt(run, run.info.task or " ".join(request.split()), request, moves, said)]
    return [
        Attempt(
            run,
            " ".join(request.split()),
            request,
            [move for move in moves if start < move.position < end],
            [turn for turn in said if start <= turn[0] < end],
        )
        for (start, request), end in zip(starts, [*(at for at, _ in starts[1:]), len(run.steps)], strict=True)
    ]


def headline(request: str) -> str:
    """The first line that asks for something, past any wrapping that a harness put around it."""
    lines = [line.strip(" #>*-\t\r") for line in re.sub(r"</?[\w-]+>", "\n", request[:4000]).split("\n")]
    lines = [line for line in lines if line]
    return next((line for line in lines if not line.endswith(":")), lines[0] if lines else "")[:600]


def request_in(step: Step) -> str:
    """What a person asked for in this step, in their words or by a slash command."""
    if step.kind is Kind.CONTEXT and not step.subagent and (typed := _SLASH_COMMAND.match(step.text)):
        return typed[1]
    return step.text if _is_request(step) else ""


def _is_request(step: Step) -> bool:
    return step.kind is Kind.HUMAN and not step.answers and not step.subagent


def _repeats(said: Sequence[tuple[int, str]], moves: Sequence[Move]) -> list[tuple[int, str]]:
    """The turns that ask for what the first request asked for, each followed by work of its own."""
    ends = [*(at for at, _ in said[1:]), float("inf")]
    worked = [
        (at, text)
        for (at, text), end in zip(said, ends, strict=False)
        if any(at < move.position < end and move.role is not Role.LOOK for move in moves)
    ]
    wanted = terms(headline(worked[0][1])) if worked else frozenset()
    if len(wanted) < 3:
        return []
    return [turn for turn in worked if overlap(wanted, terms(headline(turn[1]))) >= _SAME_REQUEST]


def moves_in(run: Run) -> list[Move]:
    results = {step.answers: step for step in run.steps if step.kind is Kind.RESULT}
    objections = {step.answers: step.text for step in run.steps if step.kind is Kind.HUMAN and step.answers}
    reader = MoveReader(run.info.key, run.info.cwd)
    moves: list[Move] = []
    unanswered: list[Move] = []
    agreement: Source | None = None
    agreed_to: tuple[str, ...] = ()
    asked = False
    for position, step in enumerate(run.steps):
        if step.kind is Kind.AGENT and step.text.strip():
            for move in unanswered:
                move.reply = step.text
            unanswered, asked = [], True
        elif _is_request(step):
            if moves and moves[-1].status is Status.REJECTED and not moves[-1].objection:
                moves[-1].objection = step.text
            agrees = asked and _AGREES.search(step.text[:300])
            agreement, agreed_to = Source(run.info.key, step.key) if agrees else None, ()
        elif step.kind is Kind.CALL:
            for move in reader.read(step, results.get(step.key), position):
                move.label = move.labels[0]
                move.objection = objections.get(step.key, "")
                if move.role is Role.CHANGE:
                    # A yes covers the next change and its repeats, not whatever follows them.
                    agreed_to = agreed_to or move.labels
                    move.confirmation = agreement if agreed_to == move.labels else None
                moves.append(move)
                unanswered.append(move)
    return moves


def session_of(attempt: Attempt) -> str:
    return attempt.run.info.session or attempt.run.info.key
