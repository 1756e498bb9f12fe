"""Replays checks over stored trajectories, with the hook's own matcher. Nothing in them is run or opened."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import BaseModel, Field

from memgate.checks.portable.action import Action
from memgate.checks.portable.commands import command_matches
from memgate.checks.portable.matcher import SOURCE_KINDS, line_at, paths_hit, source_offsets, subject_hit
from memgate.checks.portable.patterns import by_library
from memgate.checks.portable.plurals import counted
from memgate.checks.portable.prerequisites import WHY_UNMET, calls_to, prerequisites_in, unmet
from memgate.checks.schema import Check, leaves
from memgate.core.access import Actor
from memgate.core.models import Job
from memgate.intake.lessons.cues import Cue
from memgate.intake.lessons.speech import sentences
from memgate.repeats import history
from memgate.repeats.history import Call
from memgate.rules.models import RuleDraft
from memgate.trajectories.models import Trajectory
from memgate.trajectories.steps import Kind, Status

WHILE_WAITING = 100  # trajectories, when a person is waiting for the answer
OVER_A_RUN = ("companion", "prerequisite")  # kinds that no single call can break
_EXAMPLES = 20
_CALLS_BEFORE_A_CORRECTION = 3
_CORRECTING = {Cue.CONTRAST, Cue.FORBIDS, Cue.DISPUTES, Cue.DEMURS, Cue.CHALLENGES, Cue.USE}
_PASSED: dict[str, bool] = {Status.OK: True, Status.ERROR: False}
_UNMET = {
    "stale": "it had not run since the last change",
    "failed": "it had failed",
    "hidden": "it had run, but a pipe or `;` hid whether it passed",
    "unchained": "it ran in the same line, but could fail unnoticed",
}


class Firing(BaseModel):
    trajectory: str
    step: int
    corrected: bool = Field(description="A person refused the call, or corrected the agent just after it.")
    unmet: str = Field("", description=f"Why a prerequisite was not met: {', '.join(WHY_UNMET)}.")


class Backtest(BaseModel):
    summary: str
    trajectories: int
    hits: int
    sessions: int
    corrected: int
    examples: list[Firing] = Field(description=f"Up to {_EXAMPLES}, from as many runs as possible.")


def for_proposal(job: Job) -> dict[str, Any]:
    draft = RuleDraft.objects.select_related("proposal").get(pk=job.arguments["proposal"])
    return {"hits": refresh(draft).hits} if draft.proposal.content else {}


def refresh(draft: RuleDraft) -> Backtest:
    replayed = replay(Actor.system(draft.proposal.project), draft.parsed().check)
    draft.backtest = replayed.model_dump()
    draft.save(update_fields=["backtest"])
    return replayed


def replay(actor: Actor, check: Check, *, latest: int | None = None) -> Backtest:
    stored = Trajectory.objects.visible_to(actor).of_agents().whole().order_by("-pk")
    runs = list(stored[:latest])
    [found] = firings(runs, [check])
    return summed_up(found, runs, of_more=len(runs) < stored.count())


def summed_up(found: Sequence[Firing], runs: Sequence[Trajectory], *, of_more: bool) -> Backtest:
    earlier: dict[str, int] = {}
    ranked = []
    for firing in sorted(found, key=lambda firing: not firing.corrected):
        earlier[firing.trajectory] = earlier.get(firing.trajectory, -1) + 1
        ranked.append((earlier[firing.trajectory], firing))
    sessions = len({run.session or run.pk for run in runs if run.pk in earlier})
    corrected, count = sum(firing.corrected for firing in found), len(runs)
    among = f"{'the latest ' * of_more}{counted(count, 'stored trajectory', 'stored trajectories')}"
    if found:
        summary = f"Would have fired {counted(len(found), 'time')} in {counted(sessions, 'session')}"
        summary += f", {corrected} of them just before a correction" * bool(corrected) + f" (in {among})."
    else:
        summary = (
            f"Would not have fired in {among}." if count else "There are no trajectories to replay it over."
        )
    return Backtest(
        summary=summary,
        trajectories=count,
        hits=len(found),
        sessions=sessions,
        corrected=corrected,
        examples=[firing for _, firing in sorted(ranked, key=lambda each: each[0])[:_EXAMPLES]],
    )


def firings(runs: Iterable[Trajectory], checks: Sequence[Check]) -> list[list[Firing]]:
    """For each check. Reading a run costs more than judging it, so each is read once."""
    found: list[list[Firing]] = [[] for _ in checks]
    for run in runs:
        calls = history.calls(run)
        turns = dict(run.steps.filter(kind=Kind.HUMAN, subagent="").values_list("number", "text"))
        for own, check in zip(found, checks, strict=True):
            fired = dict.fromkeys(_fired(check, calls), "") | dict(_unmet(check, calls, list(turns)))
            own += [
                Firing(trajectory=run.pk, step=step, corrected=_corrected(step, calls, turns), unmet=why)
                for step, why in sorted(fired.items())
            ]
    return found


def _fired(check: Check, calls: Sequence[Call]) -> Iterator[int]:
    single = {"kind": "any_of", "checks": [leaf for leaf in leaves(check) if leaf["kind"] not in OVER_A_RUN]}
    yield from (call.step for call in calls if subject_hit(single, call.action, by_library) is not None)
    changed = {path: call.step for call in calls for path in call.action.changed}
    for leaf in leaves(check):
        if leaf["kind"] == "companion":  # it may come at any point, so only a whole run shows it missing
            yield from (changed[path] for path in paths_hit(leaf, list(changed))[-1:])


def _unmet(check: Check, calls: Sequence[Call], turns: Sequence[int]) -> Iterator[tuple[int, str]]:
    """The end of a turn is put down to its last call. A turn that a person cut off has no end."""
    if not prerequisites_in(check.as_json()):
        return
    steps: list[tuple[int, Action | None, bool | None]] = []
    for call, following in zip(calls, [*calls[1:], None], strict=False):
        if call.status != Status.REJECTED:
            steps.append((call.step, call.action, _PASSED.get(call.status)))
            if not following or bisect_left(turns, call.step) < bisect_left(turns, following.step):
                steps.append((call.step, None, None))
    for at, reason in unmet(check.as_json(), (step[1:] for step in steps)):
        yield steps[at][0], next(key for key, why in WHY_UNMET.items() if why.partition("{")[0] in reason)


def _corrected(step: int, calls: Sequence[Call], turns: dict[int, str]) -> bool:
    turn = next((number for number in turns if number > step), step)
    since = [call for call in calls if step <= call.step <= turn]
    return since[0].status == Status.REJECTED or (
        len(since) <= _CALLS_BEFORE_A_CORRECTION
        and any(sentence.cues & _CORRECTING for sentence in sentences(turns.get(turn, "")))
    )


def subject_of(check: Check, action: Action, unmet: str = "") -> str:
    """What a firing was about: the line that an edit added, or the one command of a long chain."""
    for leaf in leaves(check):
        for path, before, after in action.edits if leaf["kind"] in SOURCE_KINDS else ():
            lines = [line_at(after, at) for at in source_offsets(leaf, after, path, by_library)]
            if lines:
                return f"{path}: {next((line for line in lines if line not in before), lines[0])}"
        for call in action.calls if leaf["kind"] == "command" else ():
            if command_matches(leaf, call):
                return " ".join(call.words)
        for call in calls_to(leaf.get("before", []), action) if unmet else ():
            return f"({_UNMET[unmet]}) {' '.join(call.words)}"
    subject = action.command or ", ".join(action.changed + action.read)
    return f"({_UNMET[unmet]}) the turn ended after: {subject}" if unmet else subject
