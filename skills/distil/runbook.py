"""Puts a draft together, or says why the runs hold no skill."""

from collections import Counter
from collections.abc import Sequence

from memgate.checks.portable.plurals import counted
from memgate.trajectories.steps import Outcome, Run
from skills.distil import boundary
from skills.distil.align import Alignment, Column, align
from skills.distil.checks import closing_checks, result_checks
from skills.distil.contrast import contrast
from skills.distil.draft import Claim, Draft, Refusal, Support, Triggers
from skills.distil.instructions import Passage, governing_passage
from skills.distil.moves import Form
from skills.distil.parameters import Parameters
from skills.distil.privacy import Scrubber
from skills.distil.procedure import Procedure
from skills.distil.recoveries import recoveries, unresolved
from skills.distil.refusal import beyond_templates, why_no_skill
from skills.distil.vetting import Record
from skills.distil.words import code, listed

PREFACE = "Before you start"
Sections = dict[str, list[Claim]]
_LISTED = 6  # incidental steps and recoveries; the rest are counted


def distil(runs: Sequence[Run], *, name: str | None = None) -> Draft | Refusal:
    """With a `name` there is always a draft, which then opens with what would have been the refusal."""
    if not runs:
        raise ValueError("There are no runs to distil.")
    alignment = align(runs)
    record = Record(alignment.attempts)
    parameters = Parameters(alignment, record.scrub)
    trial = Procedure(alignment, Parameters(alignment, record.scrub), None)  # wording names parameters
    doubt = why_no_skill(alignment, parameters) or beyond_templates(trial, record)
    if doubt and not name:
        return Refusal(doubt, tuple(recoveries(alignment, parameters)))

    passage = governing_passage(alignment)
    sections, faults = _vetted(_sections(alignment, parameters, passage), record)
    if faults and not name:
        reason = f"Wording by template fails the checks. {' '.join(faults[:2])}"
        return Refusal(reason, tuple(recoveries(alignment, parameters)))
    name = name or boundary.default_name(alignment, parameters)
    description, triggers = boundary.describe(name, alignment, parameters, record)
    blocks = [f"# {boundary.title(name)}", _provenance(alignment)]
    if doubt:
        blocks.append(f"**Weak evidence.** {doubt}")
    if faults:
        blocks.append(
            f"**Incomplete.** {counted(len(faults), 'step')} failed the checks and had to be left out."
        )
    return assembled(name, description, triggers, blocks, sections)


def assembled(
    name: str, description: str, triggers: Triggers, opening: Sequence[str], sections: Sections
) -> Draft:
    parts = [
        f"## {heading}\n\n{_markdown(heading, claims)}" for heading, claims in sections.items() if claims
    ]
    support = tuple(
        Support(heading, claim.text, claim.sources, claim.commands)
        for heading, claims in sections.items()
        for claim in claims
        if claim.sources
    )
    return Draft(name, description, "\n\n".join([*opening, *parts]) + "\n", triggers, support)


def contrasted(runs: Sequence[Run]) -> Sections:
    """What only counting can say, which a writer's runbook keeps in code's words."""
    alignment = align(runs)
    parameters = Parameters(alignment, Scrubber(alignment.attempts))
    passage = governing_passage(alignment)
    found = contrast(alignment, parameters, passage.text if passage else "")
    procedure = Procedure(alignment, parameters, found.condition)
    preface = _preface(passage, procedure, "") if passage else []
    return {
        PREFACE: preface + procedure.conditions(),
        "Pitfalls": found.pitfalls,
        "Not explained": found.unexplained,
    }


def _vetted(sections: Sections, record: Record) -> tuple[Sections, list[str]]:
    """Without the lines that fail, and what was wrong with each step among them."""
    kept: Sections = {heading: [] for heading in sections}
    faults = []
    for heading, claims in sections.items():
        for claim in claims:
            found = [fault for line in claim.commands for fault in record.command_faults(line)]
            if not (found := found or list(record.span_faults(claim.text)) * (heading != PREFACE)):
                kept[heading].append(claim)
            elif heading == "Steps":
                faults.append(found[0])
    kept["Possibly incidental"] = _capped(kept["Possibly incidental"])
    kept["Steps"] = kept["Steps"] or [Claim("The runs show no step that worked. Write the steps here.")]
    return kept, faults


def _sections(alignment: Alignment, parameters: Parameters, passage: Passage | None) -> Sections:
    instructions = passage.text if passage else ""
    found = contrast(alignment, parameters, instructions)
    procedure = Procedure(alignment, parameters, found.condition)
    closing = closing_checks(alignment)
    columns = _without_trailing_checks(alignment.shared, closing)
    steps = procedure.steps(columns)
    checks = result_checks(alignment, parameters, instructions) + _checks(closing, columns, procedure)
    errors = [
        Claim(f"{claim.text} ({counted(len(claim.sources), alignment.unit)})", claim.sources)
        for claim in recoveries(alignment, parameters)
    ]
    incidental = [
        _incidental(column, procedure)
        for column in alignment.incidental
        if column.label not in {check.label for check in closing}
        and (alignment.goal or len(column.moves) * 4 > len(alignment.basis))
        and not any(f"`{column.label}(" in step.text for step in steps)
    ]
    return {
        PREFACE: _preface(passage, procedure, " ".join(claim.text for claim in steps + checks)),
        "Steps": steps,
        "Check": checks or [Claim("The runs share no closing check. Decide how to confirm the result.")],
        "Pitfalls": found.pitfalls + _capped(errors) + unresolved(alignment, parameters),
        "Possibly incidental": incidental,
        "Not explained": found.unexplained,
    }


def _without_trailing_checks(shared: Sequence[Column], closing: Sequence[Column]) -> list[Column]:
    """Checks that end the procedure are its verification. One that work follows stays in its place."""
    labels = {column.label for column in closing}
    last = max((i for i, c in enumerate(shared) if c.is_work and c.label not in labels), default=len(shared))
    return [column for i, column in enumerate(shared) if i < last or column.label not in labels]


def _checks(closing: Sequence[Column], steps: Sequence[Column], procedure: Procedure) -> list[Claim]:
    among_steps = [column for column in closing if column.label in {step.label for step in steps}]
    claims = []
    if len(among_steps) > 2:
        closing = [column for column in closing if column not in among_steps]
        names = listed(code(procedure.parameters.general(c.sample.name.split()[-1])) for c in among_steps)
        claims.append(Claim(f"{names} all pass.", tuple(s for c in among_steps for s in c.sources)))
    for column in closing:
        text = f"{procedure.command_line(column)} passes.{procedure.support(column)}"
        claims.append(Claim(text, column.sources, (procedure.typed_line(column),)))
    return claims


def _preface(passage: Passage | None, procedure: Procedure, used: str) -> list[Claim]:
    parameters = procedure.parameters
    claims = []
    if passage:
        under = f', under "{passage.heading}"' if passage.heading else ""
        quote = "\n".join(f"> {parameters.scrub(paragraph)}" for paragraph in passage.paragraphs)
        claims.append(Claim(f"The runs' shared instructions say{under}:\n\n{quote}", (passage.source,)))
    if procedure.variables:
        claims.append(Claim(f"Set {listed(map(code, procedure.variables))} for the commands below."))
        used += " ".join(procedure.variables)
    if varying := [code(f"<{name}>") for name in parameters.values if f"<{name}>" in used]:
        claims.append(Claim(f"{listed(varying)} {'depend' if varying[1:] else 'depends'} on the task."))
    if "<temp_dir>" in used:
        claims.append(Claim("`<temp_dir>` is the system's folder for temporary files."))
    return claims


def _incidental(column: Column, procedure: Procedure) -> Claim:
    move = column.sample
    line = procedure.parameters.literal(move)
    verb = {Form.TOOL: "Call", Form.EDIT: "Edit"}.get(move.form, "Run")
    commands = (line,) if move.form is Form.COMMAND else ()
    return Claim(f"{verb} {code(line)}.{procedure.support(column)}", column.sources, commands)


def _capped(claims: list[Claim]) -> list[Claim]:
    rest = claims[_LISTED:]
    if not rest:
        return claims
    return [*claims[:_LISTED], Claim(f"And {len(rest)} more, none of them more common than these.")]


def _provenance(alignment: Alignment) -> str:
    attempts = alignment.attempts
    runs = {id(attempt.run): attempt.outcome for attempt in attempts}
    outcomes = Counter(runs.values())
    if len(runs) == 1:
        ending = {Outcome.SUCCESS: "succeeded", Outcome.FAILURE: "failed"}.get(attempts[0].outcome)
        text = f"From a single run, which {ending or 'has no recorded outcome'}"
        if len(attempts) > 1:
            return f"{text}. It made {len(attempts)} attempts at this task, and counts are of those."
        return f"{text}. Nothing here has been confirmed by a second run, so any step may be incidental."
    tasks = counted(len({attempt.task for attempt in attempts}), "task")
    wording = {
        Outcome.SUCCESS: "succeeded",
        Outcome.FAILURE: "failed",
        Outcome.UNKNOWN: "with no recorded outcome",
    }
    tally = ", ".join(f"{outcomes[outcome]} {said}" for outcome, said in wording.items() if outcomes[outcome])
    text = f"From {len(runs)} runs of {tasks}: {tally}."
    if alignment.failed:
        basis = "runs that did not fail" if outcomes[Outcome.UNKNOWN] else "successful runs"
        text += f" Counts are of {basis} unless stated."
    if alignment.unit != "run":
        text += f" Some were asked more than once, which makes {len(attempts)} attempts."
    return text


def _markdown(heading: str, claims: Sequence[Claim]) -> str:
    if heading == "Steps":
        return "\n".join(_item(f"{number}. ", claim.text) for number, claim in enumerate(claims, 1))
    if "\n> " in claims[0].text and heading == PREFACE:
        return "\n\n".join(claim.text for claim in claims)
    return "\n".join(_item("- ", claim.text) for claim in claims)


def _item(marker: str, text: str) -> str:
    return marker + text.replace("\n", "\n" + " " * len(marker))
