"""Puts a draft together, or says why the runs hold no skill."""

import re
from collections import Counter
from collections.abc import Sequence

from memgate.trajectories.steps import Outcome, Run
from skills.distil import boundary
from skills.distil.align import Alignment, Column, align
from skills.distil.checks import closing_checks, result_checks
from skills.distil.contrast import contrast
from skills.distil.draft import Claim, Draft, Refusal, Support
from skills.distil.instructions import Passage, governing_passage
from skills.distil.moves import Form
from skills.distil.parameters import Parameters
from skills.distil.privacy import Scrubber
from skills.distil.procedure import Procedure
from skills.distil.recoveries import recoveries, unresolved
from skills.distil.refusal import why_no_skill
from skills.distil.words import code, counted, listed

_LISTED = 6  # incidental steps and recoveries; the rest are counted


def distil(runs: Sequence[Run], *, name: str | None = None) -> Draft | Refusal:
    """With a `name` there is always a draft, which then opens with what would have been the refusal."""
    if not runs:
        raise ValueError("There are no runs to distil.")
    alignment = align(runs)
    parameters = Parameters(alignment, Scrubber(alignment.attempts))
    doubt = why_no_skill(alignment, parameters)
    if doubt and not name:
        return Refusal(doubt, tuple(recoveries(alignment, parameters)))

    passage = governing_passage(alignment)
    sections = _sections(alignment, parameters, passage)
    name = name or boundary.default_name(alignment, parameters)
    description, triggers = boundary.describe(name, alignment, parameters)
    blocks = [f"# {boundary.title(name)}", _provenance(alignment)]
    if doubt:
        blocks.append(f"**Weak evidence.** {doubt}")
    blocks += [
        f"## {heading}\n\n{_markdown(heading, claims)}" for heading, claims in sections.items() if claims
    ]
    support = tuple(
        Support(heading, claim.text, claim.sources)
        for heading, claims in sections.items()
        for claim in claims
        if claim.sources
    )
    return Draft(name, description, "\n\n".join(blocks) + "\n", triggers, support)


def _sections(
    alignment: Alignment, parameters: Parameters, passage: Passage | None
) -> dict[str, list[Claim]]:
    instructions = passage.text if passage else ""
    found = contrast(alignment, parameters, instructions)
    procedure = Procedure(alignment, parameters, found.condition)
    closing = closing_checks(alignment)
    columns = _without_trailing_checks(alignment.shared, closing)
    steps = procedure.steps(columns) or [Claim("The runs show no step that worked. Write the steps here.")]
    checks = result_checks(alignment, parameters, instructions) + _checks(closing, columns, procedure)
    errors = [
        Claim(f"{claim.text} ({counted(len(claim.sources), alignment.unit)})", claim.sources)
        for claim in recoveries(alignment, parameters)
    ]
    incidental = [
        Claim(_brief(column, parameters) + procedure.support(column), column.sources)
        for column in alignment.incidental
        if column.label not in {check.label for check in closing}
        and not any(f"`{column.label}(" in step.text for step in steps)
    ]
    return {
        "Before you start": _preface(passage, procedure, " ".join(claim.text for claim in steps + checks)),
        "Steps": steps,
        "Check": checks or [Claim("The runs share no closing check. Decide how to confirm the result.")],
        "Pitfalls": found.pitfalls + _capped(errors) + unresolved(alignment, parameters),
        "Possibly incidental": _capped(incidental),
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
        claims.append(Claim(text, column.sources))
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
    for name, values in parameters.values.items():
        plain = [
            v for v in values.values() if re.fullmatch(r"[\w./@-]{1,60}", v) and parameters.scrub(v) == v
        ]
        if f"<{name}>" in used and plain:
            examples = listed(map(code, list(dict.fromkeys(plain))[:3]), "or")
            claims.append(Claim(f"{code(f'<{name}>')} depends on the task. In these runs it was {examples}."))
    if "<temp_dir>" in used:
        claims.append(Claim("`<temp_dir>` is the system's folder for temporary files."))
    return claims


def _brief(column: Column, parameters: Parameters) -> str:
    move = column.sample
    verb = {Form.TOOL: "Call", Form.EDIT: "Edit"}.get(move.form, "Run")
    return f"{verb} {code(parameters.literal(move))}."


def _capped(claims: list[Claim]) -> list[Claim]:
    rest = claims[_LISTED:]
    if not rest:
        return claims
    return [*claims[:_LISTED], Claim(f"And {len(rest)} more, none of them more common than these.")]


def _provenance(alignment: Alignment) -> str:
    attempts = alignment.attempts
    runs = {attempt.run.info.key: attempt.outcome for attempt in attempts}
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
        return "\n".join(f"{number}. {claim.text}" for number, claim in enumerate(claims, 1))
    if "\n" in claims[0].text:
        return "\n\n".join(claim.text for claim in claims)
    return "\n".join(f"- {claim.text}" for claim in claims)
