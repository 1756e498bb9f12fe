"""Decides whether aligned runs share a procedure worth handing to other agents."""

from statistics import median

from memgate.trajectories.steps import Outcome
from skills.distil.align import Alignment
from skills.distil.attempts import headline
from skills.distil.moves import Form
from skills.distil.parameters import Parameters
from skills.distil.shell import Role
from skills.distil.words import code, counted, overlap, terms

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
