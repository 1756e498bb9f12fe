"""Pitfalls seen inside runs: errors and what got past them, and moves that a person stopped."""

import re
from collections import defaultdict
from collections.abc import Sequence

from memgate.checks.portable.plurals import counted
from memgate.trajectories.steps import Status
from skills.distil.align import Alignment
from skills.distil.attempts import Attempt
from skills.distil.draft import Claim
from skills.distil.moves import Form, Move
from skills.distil.parameters import Parameters, typed
from skills.distil.shell import Role
from skills.distil.tracing import mentions
from skills.distil.words import code, listed, shortened

_MISSING = re.compile(
    r"not found|no module named|no such file|cannot find|not installed|PackageNotFound", re.I
)
_ERROR = re.compile(r"error|fail|fatal|denied|refused|invalid|cannot|✗", re.I)
_REACH = 8  # moves within which a remedy still counts as the answer to an error


def recoveries(alignment: Alignment, parameters: Parameters) -> list[Claim]:
    """Each reads as a lesson on its own. The most often met come first."""
    found: dict[str, dict[Attempt, tuple[str, Move]]] = defaultdict(dict)
    for attempt in alignment.basis:
        seen: set[int] = set()
        for index, move in enumerate(attempt.moves):
            # The commands of one line share its error, so the line speaks once.
            if (
                move.ok
                or move.position in seen
                or not (lesson := _lesson(move, attempt.moves[index + 1 :], parameters))
            ):
                continue
            seen.add(move.position)
            key, text = lesson
            found[key].setdefault(attempt, (text, move))
    claims = []
    for met in sorted(found.values(), key=len, reverse=True):
        text, _ = next(iter(met.values()))
        sources = tuple(move.source for _, move in met.values())
        claims.append(Claim(text, sources))
    return claims


def unresolved(alignment: Alignment, parameters: Parameters) -> list[Claim]:
    """Steps of the procedure that an attempt left failing."""
    claims = []
    for column in alignment.shared:
        stuck = [a.tried(column.label)[-1] for a in column.tried if a not in column.moves]
        stuck = [move for move in stuck if not move.chained]
        if stuck and column.is_work and _ERROR.search(stuck[0].output):
            name, error = code(parameters.general(stuck[0].name)), error_line(stuck[0], parameters)
            text = f"{name} never passed in {counted(len(stuck), alignment.unit)}, ending with {error}."
            claims.append(Claim(text, tuple(move.source for move in stuck)))
    return claims


def _lesson(move: Move, later: Sequence[Move], parameters: Parameters) -> tuple[str, str] | None:
    if move.status is Status.REJECTED:
        return _objection(move, later, parameters)
    if move.form in (Form.READ, Form.SEARCH, Form.EDIT):
        return None
    later = [other for other in later if other.position > move.position]
    retry = next((other for other in later if other.labels == move.labels and other.ok), None)
    if not retry:
        return None
    between = later[: later.index(retry)]
    if move.form is Form.TOOL:
        return _corrected_call(move, retry, between, parameters)
    return None if move.role is Role.LOOK else _corrected_command(move, retry, between, parameters)


def _objection(move: Move, later: Sequence[Move], parameters: Parameters) -> tuple[str, str] | None:
    # An objection to an edit is about that edit's content, which a procedure does not hold.
    if not move.objection or move.form not in (Form.COMMAND, Form.TOOL):
        return None
    said = parameters.general(shortened(move.objection, 200))
    text = f'A person stopped {code(parameters.literal(move))}, saying "{said}".'
    instead = next((other for other in later[:3] if other.ok and other.role is move.role), None)
    if instead and instead.name != move.name and mentions(move.objection, instead.name.partition(" ")[0]):
        text += f" {code(parameters.literal(instead))} ran instead."
    return f"stopped {move.label}", text


def _corrected_call(
    move: Move, retry: Move, between: Sequence[Move], parameters: Parameters
) -> tuple[str, str] | None:
    changed = [name for name, value in retry.arguments.items() if move.arguments.get(name) != value]
    if not changed:
        return None
    error = re.sub(r"(?<![\w<])\d+(?:\.\d+)?\b", "<n>", error_line(move, parameters))
    text = f"If {code(move.tool)} answers {error}, change {listed(code(f'<{name}>') for name in changed)}"
    values = [str(retry.arguments[name]) for name in changed]
    supplier = next((m for m in between if m.ok and any(value in m.output for value in values)), None)
    return f"{move.label} {error}", text + (f" to one that {code(supplier.name)} gives." if supplier else ".")


def _corrected_command(
    move: Move, retry: Move, between: Sequence[Move], parameters: Parameters
) -> tuple[str, str] | None:
    error = error_line(move, parameters)
    what = "a script" if move.form is Form.SCRIPT else code(parameters.general(move.name))
    near = between[:_REACH]
    remedies = [m for m in near if m.role is Role.PREPARE and (m.ok or m.chained) and m.label != move.label]
    if remedies and _MISSING.search(error):
        remedy = parameters.literal(remedies[0])
        key = " ".join(word for word in remedy.split() if word not in ("-q", "--quiet"))
        return key, f"If {what} fails with {error}, run {code(remedy)} first."
    if move.form is Form.SCRIPT or move.chained or retry.chained or len(between) > _REACH:
        return None
    changes = [m for m in between if m.ok and m.role in (Role.CHANGE, Role.PREPARE)]
    # A check that passes once it is aimed at less is no remedy; one that was aimed at nothing is.
    misaimed = move.role is not Role.CHECK or _MISSING.search(error) or "unrecognized" in error
    if not changes and misaimed and typed(retry) != typed(move):
        failed, worked = parameters.literal(move), parameters.literal(retry)
        return worked, f"{code(failed)} fails with {error}. Use {code(worked)}."
    if len(changes) == 1 and changes[0].form is Form.COMMAND and typed(retry) == typed(move):
        remedy = parameters.literal(changes[0])
        return remedy, f"If {what} fails with {error}, run {code(remedy)} first."
    return None


def error_line(move: Move, parameters: Parameters) -> str:
    """The line of the output that names the failure."""
    lines = [line.strip() for line in move.output.splitlines() if line.strip()]
    lines = [line for line in lines if not re.fullmatch(r"</?\w+>.*|Exit code \d+", line)]
    telling = [line for line in lines if _MISSING.search(line)] or list(filter(_ERROR.search, lines)) or lines
    line = (
        re.sub(r"^(?:E +|Error: |\S+: line \d+: |/\S+: )", "", telling[-1][:1000]) if telling else "no output"
    )
    return code(shortened(parameters.general(line), 140))
