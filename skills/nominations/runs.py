"""Between stored trajectories and the distiller's plain runs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import Q

from memgate.trajectories.models import Step, Trajectory
from memgate.trajectories.steps import Kind, Outcome, Run
from memgate.trajectories.steps import Step as PlainStep
from memgate.trajectories.store import stream_steps
from skills.distil import Source
from skills.distil.attempts import request_in
from skills.nominations.models import Member, Nomination

# The distiller reads how a long output starts and ends. The stored step keeps all of it.
OUTPUT_CHARACTERS = 60_000
SOURCES_PER_CLAIM = 12


def load(
    trajectory: Trajectory, *, first_step: int = 1, last_step: int | None = None, outcome: str | None = None
) -> Run:
    """The run's key is the trajectory's id, so that whatever is distilled can point back."""
    info = replace(trajectory.info(), key=trajectory.pk, outcome=Outcome(outcome or trajectory.outcome))
    steps = stream_steps(trajectory, first_step, last_step)
    return Run(info, [_shortened(step) if step.answers else step for step in steps])


def _shortened(step: PlainStep) -> PlainStep:
    if len(step.text) <= OUTPUT_CHARACTERS:
        return step
    return replace(
        step, text=f"{step.text[: OUTPUT_CHARACTERS // 2]}\n{step.text[-OUTPUT_CHARACTERS // 2 :]}"
    )


def nominated_runs(nomination: Nomination) -> list[Run]:
    return runs_of(nomination.members.select_related("trajectory"))


def runs_of(members: Iterable[Member]) -> list[Run]:
    return [
        load(m.trajectory, first_step=m.first_step, last_step=m.last_step, outcome=m.outcome) for m in members
    ]


def requests_of(members: Iterable[Member]) -> list[str]:
    """The first thing that a person asked in each."""
    found = []
    for member in members:
        steps = Step.objects.filter(
            trajectory=member.trajectory_id, number__range=(member.first_step, member.last_step)
        )
        asking = steps.filter(
            Q(kind=Kind.HUMAN) | Q(kind=Kind.CONTEXT, text__startswith="<command-"), rewound=False
        )
        found.append(next(filter(None, (request_in(step.plain()) for step in asking[:3])), ""))
    return found


def evidence_for(claims: Iterable[tuple[str, Sequence[Source]]]) -> list[dict[str, Any]]:
    """One piece of evidence for each step that backs a claim. It points, and quotes nothing."""
    cited = [(text, source) for text, sources in claims for source in sources[:SOURCES_PER_CLAIM]]
    steps = Step.objects.filter(trajectory__in={s.run for _, s in cited}, key__in={s.step for _, s in cited})
    places = {
        Source(trajectory, key): {"trajectory": trajectory, "step": number, "line": line}
        for trajectory, key, number, line in steps.values_list("trajectory", "key", "number", "line")
    }
    return [
        {"kind": "trajectory", "summary": text.partition("\n")[0], **places[source]} for text, source in cited
    ]
