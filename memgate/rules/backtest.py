"""Replays a check over stored trajectories, with the hook's own matcher. Nothing in them is run or opened."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.template.defaultfilters import pluralize
from pydantic import BaseModel, Field

from memgate.checks.portable.commands import joined_path
from memgate.checks.portable.events import patch_changes
from memgate.checks.portable.matcher import Action, paths_hit, subject_hit
from memgate.checks.portable.patterns import by_library
from memgate.checks.schema import Check, leaves
from memgate.core.access import Actor
from memgate.core.models import Job
from memgate.intake.lessons.cues import Cue
from memgate.intake.lessons.speech import sentences
from memgate.rules.models import RuleDraft
from memgate.trajectories.models import Step, Trajectory
from memgate.trajectories.steps import Effect, Kind, Status

WHILE_WAITING = 100  # trajectories, when a person is waiting for the answer
_EXAMPLES = 20
_CALLS_BEFORE_A_CORRECTION = 3
_CORRECTING = {Cue.CONTRAST, Cue.FORBIDS, Cue.DISPUTES, Cue.DEMURS, Cue.CHALLENGES, Cue.USE}
_OLD_TEXT = ("old_string", "old_str", "oldText", "oldString")
_NEW_TEXT = ("new_string", "new_str", "newText", "newString", "content", "contents", "file_text")


class Firing(BaseModel):
    trajectory: str
    step: int
    corrected: bool = Field(description="A person refused the call, or corrected the agent just after it.")


class Backtest(BaseModel):
    summary: str
    trajectories: int
    hits: int
    sessions: int
    corrected: int
    examples: list[Firing] = Field(description=f"Up to {_EXAMPLES}, the corrected ones first.")


def for_proposal(job: Job) -> dict[str, Any]:
    draft = RuleDraft.objects.select_related("proposal").get(pk=job.arguments["proposal"])
    if not draft.proposal.content:
        return {}
    draft.backtest = replay(Actor.system(job.project), draft.parsed().check).model_dump()
    draft.save(update_fields=["backtest"])
    return {"hits": draft.backtest["hits"]}


def replay(actor: Actor, check: Check, *, latest: int | None = None) -> Backtest:
    stored = Trajectory.objects.visible_to(actor).whole().order_by("-pk")
    trajectories = list(stored[:latest])
    firings, sessions = [], set()
    for trajectory in trajectories:
        if found := list(_firings(trajectory, check)):
            firings += found
            sessions.add(trajectory.session or trajectory.pk)
    corrected = sum(firing.corrected for firing in firings)
    count = len(trajectories)
    among = f"{'the latest ' * (count < stored.count())}{count} stored trajector{pluralize(count, 'y,ies')}"
    if firings:
        summary = f"Would have fired {len(firings)} time{pluralize(firings)} "
        summary += f"in {len(sessions)} session{pluralize(sessions)}"
        summary += f", {corrected} of them just before a correction" * bool(corrected) + f" (in {among})."
    else:
        summary = (
            f"Would not have fired in {among}." if count else "There are no trajectories to replay it over."
        )
    return Backtest(
        summary=summary,
        trajectories=count,
        hits=len(firings),
        sessions=len(sessions),
        corrected=corrected,
        examples=sorted(firings, key=lambda firing: not firing.corrected)[:_EXAMPLES],
    )


def _firings(trajectory: Trajectory, check: Check) -> Iterator[Firing]:
    root = trajectory.cwd.replace("\\", "/")
    companions = [leaf for leaf in leaves(check) if leaf["kind"] == "companion"]
    others = {"kind": "any_of", "checks": [leaf for leaf in leaves(check) if leaf not in companions]}
    calls = trajectory.steps.filter(kind=Kind.CALL, effect__in=[Effect.SHELL, Effect.EDIT, Effect.READ])
    fired: dict[int, Step] = {}
    changed: dict[str, Step] = {}
    for call in calls.defer("text").iterator():
        action = _action(call, root)
        changed |= dict.fromkeys(action.changed, call)
        if subject_hit(others, action, by_library) is not None:
            fired[call.number] = call
    # A companion may come at any point, so only a whole run shows that it is missing.
    for leaf in companions:
        for path in paths_hit(leaf, list(changed))[-1:]:
            fired[changed[path].number] = changed[path]
    corrected = _corrected_calls(trajectory) if fired else set()
    for number, call in sorted(fired.items()):
        yield Firing(trajectory=trajectory.pk, step=number, corrected=call.key in corrected)


def _action(call: Step, root: str) -> Action:
    action = Action(call.command, root or None, root)

    def inside(paths: Sequence[str]) -> list[str]:
        found = (action.inside(joined_path(root, path.replace("\\", "/"))) for path in paths)
        return [path for path in found if path]

    if call.effect == Effect.READ:
        action.read += inside(call.paths)
    elif call.effect == Effect.EDIT:
        action.changed += inside(call.paths)
        for path, old, new in _edits(call):
            action.edits += [(name, old, new) for name in inside([path])]
    return action


def _edits(call: Step) -> Iterator[tuple[str, str, str]]:
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    for path, _, changes in patch_changes(_first_text(arguments, ("input", "patch", "command"))):
        yield from ((path, old or "", new) for old, new, _ in changes)
    several = arguments.get("edits")
    for edit in several if isinstance(several, list) else [arguments]:
        if isinstance(edit, dict) and call.paths:
            yield call.paths[0], _first_text(edit, _OLD_TEXT), _first_text(edit, _NEW_TEXT)


def _first_text(fields: Mapping[str, Any], names: Sequence[str]) -> str:
    return next((fields[name] for name in names if isinstance(fields.get(name), str)), "")


def _corrected_calls(trajectory: Trajectory) -> set[str]:
    corrected = set(trajectory.steps.filter(status=Status.REJECTED).values_list("answers", flat=True))
    recent: list[str] = []
    for kind, key, text in trajectory.steps.filter(kind__in=[Kind.CALL, Kind.HUMAN]).values_list(
        "kind", "key", "text"
    ):
        if kind == Kind.CALL:
            recent.append(key)
            continue
        if any(sentence.cues & _CORRECTING for sentence in sentences(text)):
            corrected.update(recent[-_CALLS_BEFORE_A_CORRECTION:])
        recent = []
    return corrected
