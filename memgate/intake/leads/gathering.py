"""Stores a run's sightings, each with the lead that it resembles anywhere in the project's history."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F, Q

from memgate.core.audit import digest_of
from memgate.core.models import Job, Project
from memgate.intake import lessons
from memgate.intake.leads import joining, showing
from memgate.intake.leads.models import Gathered, Sighting
from memgate.intake.lessons.types import Role, Sight
from memgate.memory import index
from memgate.trajectories.models import Step, Trajectory
from memgate.trajectories.store import stream_steps
from memgate.writing import endpoint, prompts
from memgate.writing.actions import lock_planning

RUNS_AT_ONCE = 200


def gather(trajectory: Trajectory, found: Sequence[lessons.Sighting], batch: str = "") -> list[Sighting]:
    """Gives the sightings that are new. Those stored before get the context that the run has since gained."""
    rows = _rows(trajectory, found, batch)
    stored = trajectory.project.sightings.filter(origin__in=rows)
    known = set(stored.values_list("origin", flat=True))
    compared = [origin for origin, (row, _) in rows.items() if origin not in known and not _is_exact(row)]
    embedded = dict(zip(compared, index.embed([rows[origin][1] for origin in compared]), strict=True))
    with transaction.atomic():
        lock_planning(trajectory.project)
        earlier = {sighting.origin: sighting for sighting in stored.defer("vector")}
        new = [row for origin, (row, _) in rows.items() if origin not in earlier]
        joining.join(trajectory.project, [(row, embedded.get(row.origin)) for row in new])
        for origin, before in earlier.items():
            row, _ = rows[origin]
            if before.step_id == row.step_id and before.context != row.context:
                columns = {name: getattr(row, name) for name in ("context", "promise", "full_bytes")}
                if _replies(row) > _replies(before) and before.state == Sighting.State.READ:
                    columns |= {"state": Sighting.State.NEW, "assignment": None}
                stored.filter(origin=origin).update(**columns)
        if trajectory.is_review:  # a later reply can leave a thread with nothing to teach
            Sighting.objects.filter(step__trajectory=trajectory).exclude(origin__in=rows).delete()
        Gathered.objects.update_or_create(trajectory=trajectory, defaults={"steps": trajectory.step_count})
    return new


def _replies(row: Sighting) -> int:
    return sum(role == Role.COMMENT.name for role, _ in row.context)


def _rows(
    trajectory: Trajectory, found: Sequence[lessons.Sighting], batch: str
) -> dict[str, tuple[Sighting, str]]:
    """Unsaved, by origin, each with its gist."""
    keys = {key for each in found for key in (each.key, *(key for _, key in each.context))}
    by_key = {step.key: step for step in trajectory.steps.filter(key__in=keys)}
    by_number = {(trajectory.pk, step.number): step for step in by_key.values()}
    rows = {}
    for each in found:
        step = by_key[each.key]
        row = Sighting(
            project=trajectory.project,
            kind=each.kind,
            step=step,
            context=[[role.name, by_key[key].number] for role, key in each.context],
            session=trajectory.session or trajectory.pk,
            origin=_origin(step, each),
            name=digest_of(each.name) if each.name else "",
            promise=round(each.promise, 2),
            batch=batch,
            met_at=step.at or trajectory.created_at,
        )
        shown = showing.show_one(row, by_number)
        row.full_bytes = prompts.size(shown.as_text(in_full=True))
        row.brief_bytes = prompts.size(shown.as_text(in_full=False))
        rows[row.origin] = row, each.gist
    return rows


def _origin(step: Step, found: lessons.Sighting) -> str:
    place = step.at.isoformat() if step.at else step.trajectory_id
    return digest_of([place, step.key, found.gist])


def _is_exact(row: Sighting) -> bool:
    return row.kind == Sight.FAILURE


def forget_blanked(project: Project) -> None:
    """Call after blanking steps: a vector and a digest still say something of the words."""
    project.sightings.void().delete()


def catch_up(job: Job) -> dict[str, int]:
    """Finds the leads of runs that were imported before there were leads."""
    behind = Q(gathered=None) | Q(gathered__steps__lt=F("step_count"))
    runs = job.project.trajectories.whole().filter(behind, examined_steps=F("step_count"))
    found = 0
    for run in runs.order_by("pk")[:RUNS_AT_ONCE]:
        found += len(gather(run, lessons.extract(stream_steps(run), run.info()).sightings))
    if found:
        endpoint.wake(job.project)
    return {"sightings": found}
