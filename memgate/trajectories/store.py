"""Keeps runs as trajectories: redacted, and append-only, so that a second import adds only what is new."""

import json
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

from django.db import connection, transaction
from django.utils import timezone

from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import Project
from memgate.core.transactions import lock
from memgate.errors import Conflict, Forbidden
from memgate.text.redact import redact, redact_json
from memgate.trajectories import models
from memgate.trajectories.formats.content_keys import keyed_by_content
from memgate.trajectories.models import Trajectory
from memgate.trajectories.rereading import Rereading
from memgate.trajectories.steps import Kind, RunInfo, Status, Step

_CHUNK = 200
_TITLE_CHARACTERS = 100


def save_run(actor: Actor, info: RunInfo, steps: Iterable[Step]) -> Trajectory:
    """`info` may still be filling in while `steps` stream, so they wait on disk until it is complete."""
    actor.require_contributor()
    with tempfile.TemporaryFile() as spool:
        redacted: Iterator[Step] = map(_redacted, steps)
        if info.keyed_by_content:  # again, so that a copy which a client has redacted is the same run
            redacted = keyed_by_content(info, redacted)
        while chunk := list(islice(redacted, _CHUNK)):
            pickle.dump(chunk, spool)
        with transaction.atomic():
            lock_trajectories(actor.project)
            trajectory = _known(actor, info, spool) or _create(actor, info)
            if trajectory.erased_at:
                raise Conflict("This run was erased, and is not imported again.", code="ERASED")
            _add(actor, trajectory, info, chain.from_iterable(_chunks(spool)))
    return trajectory


def _add(actor: Actor, trajectory: Trajectory, info: RunInfo, steps: Iterable[Step]) -> None:
    before = trajectory.step_count
    rereading = Rereading(trajectory, info)
    has_erased = actor.project.trajectories.exclude(erased_at=None).exists()
    new = rereading.new_steps(steps)
    while chunk := list(islice(new, _CHUNK)):
        _append(trajectory, _without_erased(actor, chunk) if has_erased else chunk)
    corrected = {name: count for name, count in rereading.correct_stored_steps().items() if count}
    if trajectory.step_count > before:
        trajectory.key, trajectory.grown_at = _key(info), timezone.now()
    elif not corrected:
        return
    if "not_typed" in corrected:
        people = trajectory.steps.filter(kind=Kind.HUMAN)
        trajectory.human_messages = people.count()
        trajectory.title = _title(people.values_list("text", flat=True).first() or "")
    trajectory.title = redact(info.title).text or trajectory.title
    counts = ["step_count", "tool_calls", "tool_errors", "human_messages"]
    trajectory.save(update_fields=["key", "title", "grown_at", *counts])
    audit.record(
        actor, "trajectory.imported", trajectory.pk, steps=trajectory.step_count - before, **corrected
    )


def lock_trajectories(project: Project) -> None:
    """Take it before the project's own lock."""
    lock(f"trajectories of {project.pk}")


def stream_steps(trajectory: Trajectory, first: int = 1, last: int | None = None) -> Iterator[Step]:
    last = trajectory.step_count if last is None else min(last, trajectory.step_count)
    for start in range(first, last + 1, _CHUNK):
        yield from trajectory.steps.filter(number__range=(start, min(start + _CHUNK - 1, last))).plain()


def _redacted(step: Step) -> Step:
    return replace(
        step,
        text=redact(step.text).text,
        tool=redact(step.tool).text,
        arguments=redact_json(step.arguments),
        command=redact(step.command).text,
        paths=tuple(redact(path).text for path in step.paths),
    )


def _chunks(spool: IO[bytes]) -> Iterator[list[Step]]:
    end = spool.seek(0, 2)
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)


def _key(info: RunInfo, key: str = "") -> str:
    return f"{info.format}:{key or info.key}"


def _known(actor: Actor, info: RunInfo, spool: IO[bytes]) -> Trajectory | None:
    stored = actor.project.trajectories.all()
    found = stored.filter(key=_key(info)).first()
    if info.keyed_by_content and not found:
        # Each key is a digest of all that came before: look for a longer copy, then for a shorter one.
        found = stored.filter(format=info.format, steps__key=info.key).first()
        for chunk in _chunks(spool):
            found = found or stored.filter(key__in=[_key(info, step.key) for step in chunk]).first()
    if found and not Trajectory.objects.visible_to(actor).filter(pk=found.pk).exists():
        raise Forbidden(
            "Someone else has already imported this run, so only they or a reviewer can add to it."
        )
    return found


def _create(actor: Actor, info: RunInfo) -> Trajectory:
    described = {name: redact(getattr(info, name)).text for name in ("agent", "cwd", "remote", "task")}
    return Trajectory.objects.create(
        project=actor.project,
        owner=actor.user,
        token=actor.token,
        key=_key(info),
        format=info.format,
        session=info.session,
        outcome=info.outcome,
        **described,
    )


def _without_erased(actor: Actor, chunk: list[Step]) -> list[Step]:
    """A fork or a resumed session is another run, but copies its parent's records, keys and times too."""
    runs = actor.project.trajectories.exclude(erased_at=None)
    copied = models.Step.objects.filter(trajectory__in=runs, key__in=[step.key for step in chunk if step.at])
    erased = set(copied.exclude(at=None).values_list("key", "at"))
    blank: dict[str, Any] = {"text": "", "arguments": {}, "command": "", "paths": ()}
    return [replace(step, **blank) if (step.key, step.at) in erased else step for step in chunk]


def _append(trajectory: Trajectory, chunk: list[Step]) -> None:
    """With COPY, since making a model and a literal of each step takes several times as long."""
    names = ", ".join(["trajectory_id", "number", *models.PLAIN_FIELDS])
    statement = f"COPY {models.Step._meta.db_table} ({names}) FROM STDIN"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        for step in chunk:
            _count(trajectory, step)
            columns = {name: getattr(step, name) for name in models.PLAIN_FIELDS}
            columns |= {name: str(columns[name] or "") for name in ("kind", "effect", "status")}
            columns |= {name: json.dumps(columns[name]) for name in ("arguments", "paths")}
            copy.write_row([trajectory.pk, trajectory.step_count, *columns.values()])


def _count(trajectory: Trajectory, step: Step) -> None:
    trajectory.step_count += 1
    trajectory.tool_calls += step.kind is Kind.CALL
    trajectory.tool_errors += bool(step.answers) and step.status in (Status.ERROR, Status.REJECTED)
    trajectory.human_messages += step.kind is Kind.HUMAN
    if step.kind is Kind.HUMAN and not trajectory.title:
        trajectory.title = _title(step.text)


def _title(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= _TITLE_CHARACTERS else words[: _TITLE_CHARACTERS - 1] + "…"
