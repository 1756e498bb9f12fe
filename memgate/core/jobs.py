"""Background work. A job is a row written in the caller's transaction, and routed by dotted name.

A task is `def task(job: Job) -> JSON`. It can start more than once, so a repeat must be harmless.
A `MemgateError` that is not retryable fails the job at once; anything else gets three tries.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.db import DatabaseError, InterfaceError, OperationalError, close_old_connections, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from memgate.celery import run_job
from memgate.core.access import Actor, actor_for_token, actor_for_user
from memgate.core.models import Job, Project, Tick
from memgate.errors import MemgateError
from memgate.monitoring.logs import fields

logger = logging.getLogger("memgate.job")

LEASE = timedelta(seconds=30)
RETRY_DELAY = timedelta(seconds=3)
TICK = timedelta(seconds=3)
QUEUES = ("default", "long")
HEARTBEAT = "worker of "
MAX_ATTEMPTS = 3
UNFINISHED = (Job.State.QUEUED, Job.State.RUNNING)

_running_here: dict[str, list[Callable[[], None]]] = {}
"""This process's jobs, each with what to do once it has ended."""


def enqueue(actor: Actor, task: str, arguments: dict[str, Any] | None = None, *, long: bool = False) -> Job:
    job = Job.objects.create(
        project=actor.project,
        user=actor.user,
        token=actor.token,
        task=task,
        arguments=arguments or {},
        queue="long" if long else "default",
        lease_until=timezone.now() + LEASE,
    )
    transaction.on_commit(lambda: _log("job queued", job))
    transaction.on_commit(lambda: send(job))
    return job


def send(job: Job) -> None:
    try:
        run_job.apply_async((job.pk,), queue=job.queue, retry=False)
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
    _running_here[job.pk].append(clean_up)


def run(job_id: str) -> None:
    now = timezone.now()
    free = Q(state=Job.State.QUEUED) | Q(state=Job.State.RUNNING, lease_until__lt=now)
    claim = {"state": Job.State.RUNNING, "attempts": F("attempts") + 1, "lease_until": now + LEASE}
    if job_id in _running_here or not Job.objects.filter(free, pk=job_id).update(**claim):
        return
    job = Job.objects.select_related("project").get(pk=job_id)
    _running_here[job_id] = []
    try:
        state = _attempt(job)
    finally:
        _running_here.pop(job_id, None)
    duration = round((timezone.now() - now) / timedelta(milliseconds=1), 1)
    _log("job ran", job, state=state.value, attempt=job.attempts, duration_ms=duration)


def run_in_worker(job_id: str) -> None:
    try:
        run(job_id)
    except (OperationalError, InterfaceError):
        logger.warning("Job %s lost the database. It will be resent.", job_id)
    finally:
        close_old_connections()


def _attempt(job: Job) -> Job.State:
    if job.attempts > MAX_ATTEMPTS:
        return _end(job, Job.State.FAILED, error="The worker stopped during each of three tries.")
    try:
        task: Callable[[Job], Any] = import_string(job.task)
        return _end(job, Job.State.DONE, result=task(job), progress=1, error="")
    except MemgateError as error:
        message, retryable = error.message, error.retryable
    except Exception as error:
        logger.exception("Unexpected error", extra=fields(job_id=job.pk, task=job.task))
        message, retryable = f"Unexpected {type(error).__name__}. The server's log has the details.", True
    if not retryable or job.attempts == MAX_ATTEMPTS:
        return _end(job, Job.State.FAILED, error=message)
    _own_attempt(job).update(state=Job.State.QUEUED, error=message, lease_until=timezone.now() + RETRY_DELAY)
    return Job.State.QUEUED


def _end(job: Job, state: Job.State, **columns: Any) -> Job.State:
    if _own_attempt(job).update(state=state, finished_at=timezone.now(), **columns):
        for clean_up in _running_here.get(job.pk, ()):
            clean_up()
    return state


def _log(message: str, job: Job, **more: Any) -> None:
    level = logging.WARNING if more.get("state") == Job.State.FAILED else logging.INFO
    line = fields(job_id=job.pk, task=job.task, queue=job.queue, project=job.project.slug, **more)
    logger.log(level, message, extra=line)


def _own_attempt(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempts=job.attempts)


def heartbeats() -> dict[str, datetime]:
    """When a worker of each queue last reported in."""
    beats = Tick.objects.filter(name__startswith=HEARTBEAT)
    return {beat.name.removeprefix(HEARTBEAT): beat.at for beat in beats}


def unattended_queues() -> list[str]:
    attended = {queue for queue, at in heartbeats().items() if at > timezone.now() - 5 * TICK}
    return [queue for queue in QUEUES if queue not in attended]


def worker_is_alive() -> bool:
    return not unattended_queues()


def tick(queues: Iterable[str] = QUEUES) -> None:
    """Renews this process's leases, resends lost jobs, and starts the periodic ones that are due."""
    now = timezone.now()
    for queue in queues:
        Tick.objects.update_or_create(name=HEARTBEAT + queue, defaults={"at": now})
    Job.objects.filter(pk__in=list(_running_here), state=Job.State.RUNNING).update(lease_until=now + LEASE)
    for job in Job.objects.filter(state__in=UNFINISHED, lease_until__lt=now):
        unchanged = Job.objects.filter(pk=job.pk, state=job.state, lease_until=job.lease_until)
        if unchanged.update(state=Job.State.QUEUED, lease_until=now + LEASE):
            send(job)
    for config in apps.get_app_configs():
        for task, interval in getattr(config, "periodic", {}).items():
            _start_if_due(task, interval)


@transaction.atomic
def _start_if_due(task: str, interval: timedelta) -> None:
    now = timezone.now()
    Tick.objects.get_or_create(name=task, defaults={"at": now})
    if Tick.objects.filter(name=task, at__lte=now - interval).update(at=now):
        for project in Project.objects.all():
            enqueue(Actor.system(project), task, long=True)


def start_clock(queue: str) -> None:
    threading.Thread(target=_keep_ticking, args=[queue], name="memgate-clock", daemon=True).start()


def _keep_ticking(queue: str) -> None:
    while True:
        try:
            tick([queue])
        except (OperationalError, InterfaceError):
            logger.warning("The database is not answering.")
        except Exception:  # without its clock, a worker would lose its leases for good
            logger.exception("Unexpected error")
        finally:
            close_old_connections()
        time.sleep(TICK.total_seconds())
