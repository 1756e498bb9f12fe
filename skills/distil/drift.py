"""Compares new runs with a published skill, whether it was distilled or written by hand."""

import re
from collections import defaultdict
from collections.abc import Sequence

from memgate.trajectories.steps import Outcome, Run, Status
from skills.distil.align import Alignment, align
from skills.distil.attempts import Attempt
from skills.distil.draft import Claim, Source
from skills.distil.moves import Form, Move
from skills.distil.parameters import Parameters
from skills.distil.privacy import Scrubber
from skills.distil.recoveries import error_line, recoveries
from skills.distil.shell import Role, commands
from skills.distil.words import code, counted

HEADING = "Newer runs disagree"
_NOT_PROCEDURE = re.compile(
    rf"^#+ +(?:Before you start|Pitfalls|Possibly incidental|Not explained|{HEADING})\s*$.*?(?=^#+ |\Z)",
    re.M | re.S,
)


def prescribed(body: str) -> set[str]:
    """The labels of the commands and state-changing tool calls that a skill tells an agent to make."""
    text = _NOT_PROCEDURE.sub("", body)
    blocks = re.findall(r"^\s*```(?:bash|sh|shell|console|zsh)\n(.*?)^\s*```", text, re.M | re.S)
    spans = re.findall(r"(?<!`)`([^`\n]+)`(?!`)", text)
    labels = {call[1] for span in spans if (call := re.match(r"([\w.-]+)\(", span))}
    for line in (*blocks, *spans):
        for command in commands(re.sub(r"<(\w+)>", r"_\1_", line).replace("$ ", "")):
            named_alone = line in spans and len(command.words) == 1
            is_program = re.fullmatch(r"[\w.-]+", command.program)
            if is_program and command.role is not Role.LOOK and not named_alone:
                labels.add(f"$ {command.name}")
    return labels


def disagreements(body: str, runs: Sequence[Run], *, already_said: Sequence[str] = ()) -> list[Claim]:
    """Where `runs`, all of the skill's own kind of task, went another way. One odd run is not enough to
    add or drop a step; a person's objection or an error with its remedy is."""
    steps = prescribed(body)
    if not steps or not runs:
        return []
    alignment = align(runs)
    parameters = Parameters(alignment, Scrubber(alignment.attempts))
    found = [
        *_broken(steps, alignment, parameters),
        *_changed_steps(steps, alignment, parameters),
        *_new_remedies(steps, alignment, parameters),
    ]
    said = "\n".join([body, *already_said])
    return [claim for claim in found if _without_counts(claim.text) not in said]


def revised(body: str, findings: Sequence[Claim]) -> str:
    """The published text, edits and all, with the findings at its end for a reviewer to work in."""
    heading = "" if re.findall(r"^#+ +(.*?)\s*$", body, re.M)[-1:] == [HEADING] else f"\n## {HEADING}\n\n"
    return f"{body.rstrip()}\n{heading}" + "".join(f"- {claim.text}\n" for claim in findings)


def _without_counts(text: str) -> str:
    return re.sub(r" \([^()]*\)$", "", text)


def _broken(steps: set[str], alignment: Alignment, parameters: Parameters) -> list[Claim]:
    stuck: dict[str, list[Move]] = defaultdict(list)
    for attempt in alignment.attempts:
        for label in sorted(steps):
            tries = attempt.tried(label)
            if tries and not attempt.did(label) and not tries[-1].chained:
                stuck[label].append(tries[-1])
    return [
        Claim(
            f"{code(parameters.general(moves[0].name))} no longer works: {error_line(moves[0], parameters)}. "
            f"({counted(len(moves), 'run')})",
            tuple(move.source for move in moves),
        )
        for label, moves in stuck.items()
        if len(moves) > 1 and not any(attempt.did(label) for attempt in alignment.attempts)
    ]


def _changed_steps(steps: set[str], alignment: Alignment, parameters: Parameters) -> list[Claim]:
    basis = [attempt for attempt in alignment.basis if attempt.outcome is not Outcome.FAILURE]
    if len(basis) < 2:
        return []
    everyone = f"({len(basis)} of {len(basis)} newer runs)"
    seen = {move.label for attempt in basis for move in attempt.moves if move.status is not Status.REJECTED}
    # A look-up is made only when it is needed, and from the text alone its absence says nothing.
    dropped = [label for label in sorted(steps - seen) if label.startswith("$ ")]
    claims = [
        Claim(f"Runs finished without {code(label.removeprefix('$ '))}. {everyone}", _last_moves(basis))
        for label in dropped
    ]
    for column in alignment.shared:
        is_new = column.is_work and column.sample.form is not Form.EDIT and column.label not in steps
        if is_new and len(column.moves) == len(basis):
            claims.append(
                Claim(f"Runs also used {code(parameters.template(column))}. {everyone}", column.sources)
            )
    return claims


def _last_moves(attempts: Sequence[Attempt]) -> tuple[Source, ...]:
    return tuple(attempt.moves[-1].source for attempt in attempts if attempt.moves)


def _new_remedies(steps: set[str], alignment: Alignment, parameters: Parameters) -> list[Claim]:
    on_steps = {move.source for a in alignment.attempts for move in a.moves if move.label in steps}
    return [
        Claim(f"{claim.text} ({counted(len(claim.sources), 'run')})", claim.sources)
        for claim in recoveries(alignment, parameters)
        if on_steps.intersection(claim.sources)
    ]
