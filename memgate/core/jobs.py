"""Background work. A job is a row written in the caller's transaction, and routed by its task's name.

A task is `def task(job: Job) -> JSON`, which its app registers in `ready()`.
It can start more than once, so a repeat must be harmless.
A `MemgateError` that is not retryable fails the job at once; anything else gets three tries.
On a full disk it waits for room.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.db import DatabaseError, InterfaceError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from memgate.celery import RUN_JOB, app
from memgate.core.access import Actor, actor_for_token, actor_for_user
from memgate.core.models import Job, Project, Tick
from memgate.errors import MemgateError
from memgate.monitoring.logs import fields
from memgate.runtime import disk

logger = logging.getLogger("memgate.job")

LEASE = timedelta(seconds=30)
RETRY_DELAY = timedelta(seconds=3)
TICK = timedelta(seconds=3)
QUEUES = ("default", "long")
HEARTBEAT = "worker of "
MAX_ATTEMPTS = 3
UNFINISHED = (Job.State.QUEUED, Job.State.RUNNING)

Task = Callable[[Job], Any]

_tasks: dict[str, Task] = {}
_periodic: dict[Task, timedelta] = {}
_running_here: set[str] = set()
"""The jobs whose leases this process holds."""
_clean_ups: dict[str, list[Callable[[], None]]] = {}


def register(name: str, task: Task, *, every: timedelta | None = None) -> None:
    """Rows store `name`, so changing it takes a migration. With `every`, it runs for each project."""
    if _tasks.setdefault(name, task) is not task:
        raise ValueError(f"Two tasks are named {name}.")
    if every:
        _periodic[task] = every


def name_of(task: Task) -> str:
    for name, registered in _tasks.items():
        if registered is task:
            return name
    raise LookupError(f"{task} is not a task. Register it in its app's `ready()`.")


def of_task(project: Project, task: Task) -> QuerySet[Job]:
    return project.jobs.filter(task=name_of(task))


def enqueue(actor: Actor, task: Task, arguments: dict[str, Any] | None = None, *, long: bool = False) -> Job:
    job = Job.objects.create(
        project=actor.project,
        user=actor.user,
        token=actor.token,
        task=name_of(task),
        arguments=arguments or {},
        queue="long" if long else "default",
        lease_until=timezone.now() + LEASE,
    )
    transaction.on_commit(lambda: _log("job queued", job))
    transaction.on_commit(lambda: send(job))
    return job


def run_soon(project: Project, task: Task) -> None:
    """Upkeep by the system. A turn that is still waiting stands for this one."""
    if not of_task(project, task).filter(state=Job.State.QUEUED).exists():
        enqueue(Actor.system(project), task, long=True)


def send(job: Job) -> None:
    try:
        app.send_task(RUN_JOB, (job.pk,), queue=job.queue, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning(
            "Job %s is saved, but the broker is unreachable (%s). It will be resent.", job.pk, error
        )
        with suppress(DatabaseError, InterfaceError):
            waiting = Job.objects.filter(pk=job.pk, state=Job.State.QUEUED)
            waiting.update(lease_until=timezone.now() + RETRY_DELAY)


def actor_of(job: Job) -> Actor:
    """Whoever asked for the job, with the rights that they hold now."""
    if job.token:
        return actor_for_token(job.token)
    return actor_for_user(job.user, job.project.slug) if job.user else Actor.system(job.project)


def report_progress(job: Job, fraction: float) -> None:
    Job.objects.filter(pk=job.pk).update(progress=fraction)


def when_ended(job: Job, clean_up: Callable[[], None]) -> None:
    """For a task to give up what another try would need: only once the job's end is on record."""
    _clean_ups.setdefault(job.pk, []).append(clean_up)


def run(job_id: str, attempt: Callable[[Job], Job.State] | None = None) -> None:
    """Claims the job and tries it: here, unless `attempt` has that done elsewhere."""
    now = timezone.now()
    free = Q(state=Job.State.QUEUED) | Q(state=Job.State.RUNNING, lease_until__lt=now)
    claim = {"state": Job.State.RUNNING, "attempts": F("attempts") + 1, "lease_until": now + LEASE}
    if job_id in _running_here or not Job.objects.filter(free, pk=job_id).update(**claim):
        return
    job = Job.objects.select_related("project").get(pk=job_id)
    _running_here.add(job_id)
    try:
        state = (attempt or attempt_here)(job)
    finally:
        _running_here.discard(job_id)
    duration = round((timezone.now() - now) / timedelta(milliseconds=1), 1)
    _log("job ran", job, state=state.value, attempt=job.attempts, duration_ms=duration)


def attempt_here(job: Job) -> Job.State:
    try:
        return _attempt(job)
    finally:
        _clean_ups.pop(job.pk, None)


def _attempt(job: Job) -> Job.State:
    if job.attempts > MAX_ATTEMPTS:
        return _end(job, Job.State.FAILED, error="The worker stopped during each of three tries.")
    if job.task not in _tasks:
        return give_up_try(job, f"This worker has no task named {job.task}. Upgrade it.")
    try:
        return _end(job, Job.State.DONE, result=_tasks[job.task](job), progress=1, error="")
    except MemgateError as error:
        return give_up_try(job, error.message, retryable=error.retryable)
    except Exception as error:
        if no_room := disk.refusal(error):
            return _requeue(job, no_room.message, LEASE, attempts=job.attempts - 1)
        logger.exception("Unexpected error", extra=fields(job_id=job.pk, task=job.task))
        return give_up_try(job, f"Unexpected {type(error).__name__}. The server's log has the details.")


def give_up_try(job: Job, message: str, *, retryable: bool = True) -> Job.State:
    if not retryable or job.attempts >= MAX_ATTEMPTS:
        return _end(job, Job.State.FAILED, error=message)
    return _requeue(job, message, RETRY_DELAY)


def _requeue(job: Job, error: str, delay: timedelta, **columns: Any) -> Job.State:
    _own_attempt(job).update(
        state=Job.State.QUEUED, error=error, lease_until=timezone.now() + delay, **columns
    )
    return Job.State.QUEUED


def _end(job: Job, state: Job.State, **columns: Any) -> Job.State:
    if _own_attempt(job).update(state=state, finished_at=timezone.now(), **columns):
        for clean_up in _clean_ups.get(job.pk, ()):
            clean_up()
    return state


def _log(message: str, job: Job, **more: Any) -> None:
    level = logging.WARNING if more.get("state") == Job.State.FAILED else logging.INFO
    line = fields(job_id=job.pk, task=job.task, queue=job.queue, project=job.project.slug, **more)
    logger.log(level, message, extra=line)


def _own_attempt(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempts=job.attempts, state__in=UNFINISHED)


def heartbeats() -> dict[str, datetime]:
    """When a worker of each queue last reported in."""
    beats = Tick.objects.filter(name__startswith=HEARTBEAT)
    return {beat.name.removeprefix(HEARTBEAT): beat.at for beat in beats}


def unattended_queues() -> list[str]:
    attended = {queue for queue, at in heartbeats().items() if at > timezone.now() - 5 * TICK}
    return [queue for queue in QUEUES if queue not in attended]


def worker_is_alive() -> bool:
    return not unattended_queues()


def tick(queues: Sequence[str] = QUEUES) -> None:
    """Renews this process's leases, resends these queues' lost jobs, and starts due periodic ones."""
    now = timezone.now()
    for queue in queues:
        Tick.objects.update_or_create(name=HEARTBEAT + queue, defaults={"at": now})
    Job.objects.filter(pk__in=list(_running_here), state=Job.State.RUNNING).update(lease_until=now + LEASE)
    for job in Job.objects.filter(queue__in=queues, state__in=UNFINISHED, lease_until__lt=now):
        unchanged = Job.objects.filter(pk=job.pk, state=job.state, lease_until=job.lease_until)
        if unchanged.update(state=Job.State.QUEUED, lease_until=now + LEASE):
            send(job)
    for task, interval in _periodic.items():
        _start_if_due(task, interval)


@transaction.atomic
def _start_if_due(task: Task, interval: timedelta) -> None:
    name, now = name_of(task), timezone.now()
    Tick.objects.get_or_create(name=name, defaults={"at": now})
    if Tick.objects.filter(name=name, at__lte=now - interval).update(at=now):
        # A turn that is still waiting or running stands for this one.
        unfinished = Job.objects.filter(task=name, arguments={}, state__in=UNFINISHED)
        for project in Project.objects.exclude(pk__in=unfinished.values("project")):
            enqueue(Actor.system(project), task, long=True)
