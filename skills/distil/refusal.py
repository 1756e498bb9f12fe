"""Decides whether aligned runs share a procedure worth handing to other agents."""

from pathlib import PurePath
from statistics import median

from memgate.checks.portable.plurals import counted
from memgate.trajectories.steps import Outcome
from skills.distil.align import Alignment, Column
from skills.distil.attempts import headline
from skills.distil.moves import Form
from skills.distil.parameters import Parameters
from skills.distil.procedure import Procedure
from skills.distil.shell import Role
from skills.distil.spelling import spelled
from skills.distil.tracing import mentions
from skills.distil.vetting import Record
from skills.distil.words import code, overlap, terms

_LONGEST_SINGLE_RUN = 15


def why_no_skill(alignment: Alignment, parameters: Parameters) -> str:
    """The reason to refuse, or nothing."""
    basis, goal = alignment.basis, alignment.goal
    if all(attempt.outcome is Outcome.FAILURE for attempt in basis):
        return "No run succeeded, so the runs show no procedure that works."
    work = [column for column in alignment.shared if column.is_work]
    if not work:
        return "The runs only talked or looked things up: none made a change or ran a check that worked."
    if len(basis) == 1:
        return _single_run(alignment)
    leading = goal or max(work, key=lambda column: len(column.moves))
    if len(leading.moves) * 3 < len(basis) * 2:
        idle = sum(not any(m.ok and m.role is Role.CHANGE for m in attempt.moves) for attempt in basis)
        return (
            f"The runs that did not fail end in different ways. Their most common step, "
            f"{code(parameters.general(leading.sample.name))}, is in only {alignment.share(leading)}"
            f"{f', and {idle} changed nothing' if idle else ''}."
        )
    if goal:
        return ""
    labels = {column.label for column in work}
    own = [
        {m.label for m in a.moves if m.ok and m.role is not Role.LOOK and m.form is not Form.SCRIPT}
        for a in basis
    ]
    coverage = median(len(labels & done) / len(done) if done else 0 for done in own)
    if len(work) < 2:
        return f"The runs share only one step, {code(parameters.general(work[0].sample.name))}."
    if coverage < 0.4 and not _asked_alike(alignment):
        return (
            f"The runs answer different requests, and the {len(work)} steps that they share are only "
            f"{coverage:.0%} of what a typical one did."
        )
    return ""


def beyond_templates(procedure: Procedure, record: Record) -> str:
    """Why these steps would mislead if code worded them, or nothing."""
    alignment = procedure.alignment
    if alignment.goal or len(alignment.basis) == 1:
        return ""
    commands = [column for column in alignment.shared if column.sample.form is Form.COMMAND]
    lines = {column: procedure.typed_line(column) for column in commands}
    tools = [f"{column.sample.tool}()" for column in alignment.shared if column.sample.tool]
    if omitted := next(record.omissions([*lines.values(), *tools]), ""):
        return omitted
    for column, line in lines.items():
        # As `git rebase --continue` is: it comes after another use, which the step would lose.
        wanted = spelled(line, has_parameters=True)[:1]
        firsts = (record.spelled_at(a, moves[0].position) for a, moves in column.moves.items() if moves[1:])
        unlike = sum(not any(each.fits(ran) for each in wanted for ran in first) for first in firsts)
        if column.sample.role is Role.CHANGE and unlike * 2 >= len(column.moves):
            return (
                f"The episodes use {code(column.sample.name)} in several ways, and one line cannot say all."
            )
    editors = sum(any(move.form is Form.EDIT for move in attempt.moves) for attempt in alignment.basis)
    if editors * 2 > len(alignment.basis) > 2 and not any(map(_names_its_files, alignment.shared)):
        return "Each episode edits other files, and a template cannot say what to change in them."
    if not alignment.marking and not any(map(_names_its_files, alignment.shared)):
        return "The steps that they share are those of any task."
    return ""


def _names_its_files(column: Column) -> bool:
    """An edit of the same file each time, or of one that the request names."""
    named = sum(mentions(a.request, PurePath(moves[0].target).stem) for a, moves in column.moves.items())
    return column.sample.form is Form.EDIT and ("*." not in column.label or named * 2 > len(column.moves))


def _asked_alike(alignment: Alignment) -> bool:
    first, *others = [terms(headline(attempt.request)) for attempt in alignment.basis]
    return median(overlap(first, other) for other in others) >= 0.3


def _single_run(alignment: Alignment) -> str:
    if alignment.goal:
        return ""
    work = [column for column in alignment.shared if column.is_work]
    if len(work) > _LONGEST_SINGLE_RUN or len(alignment.basis[0].said) > 6:
        return (
            f"This is one long run ({counted(len(alignment.basis[0].said), 'message')} from a person, "
            f"{len(work)} different steps), with no second run to tell its procedure from its detours."
        )
    moves = [column.sample for column in work]
    acts = sum(move.form is not Form.EDIT and move.role is not Role.CHECK for move in moves)
    if len(work) < 2 or acts < (2 if any(move.form is Form.EDIT for move in moves) else 1):
        return "This run made a one-off change, with no sequence of commands that another task could follow."
    return ""
