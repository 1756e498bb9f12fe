"""Background work. A job is a row written in the caller's transaction, and routed by dotted name.

A task is `def task(job: Job) -> JSON`. It can start more than once, so a repeat must be harmless.
A `MemgateError` that is not retryable fails the job at once; anything else gets three tries.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.db import DatabaseError, close_old_connections, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from memgate.celery import run_job
from memgate.core.access import Actor, actor_for_token, actor_for_user
from memgate.core.models import Job, Project, Tick
from memgate.errors import MemgateError

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=30)
RETRY_DELAY = timedelta(seconds=3)
TICK = timedelta(seconds=3)
HEARTBEAT = "worker"
MAX_ATTEMPTS = 3
UNFINISHED = (Job.State.QUEUED, Job.State.RUNNING)

_running_here: set[str] = set()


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
    transaction.on_commit(lambda: send(job))
    return job


def send(job: Job) -> None:
    try:
        run_job.apply_async((job.pk,), queue=job.queue, retry=False)
    except Exception as error:
        logger.warning(
            "Job %s is saved, but the broker is unreachable (%s). It will be resent.", job.pk, error
        )


def actor_of(job: Job) -> Actor:
    """Whoever asked for the job, with the rights that they hold now."""
    if job.token:
        return actor_for_token(job.token)
    return actor_for_user(job.user, job.project.slug) if job.user else Actor.system(job.project)


def report_progress(job: Job, fraction: float) -> None:
    Job.objects.filter(pk=job.pk).update(progress=fraction)


def run(job_id: str) -> None:
    now = timezone.now()
    free = Q(state=Job.State.QUEUED) | Q(state=Job.State.RUNNING, lease_until__lt=now)
    claim = {"state": Job.State.RUNNING, "attempts": F("attempts") + 1, "lease_until": now + LEASE}
    if not Job.objects.filter(free, pk=job_id).update(**claim):
        return
    job = Job.objects.select_related("project").get(pk=job_id)
    if job.attempts > MAX_ATTEMPTS:
        _finish(job, Job.State.FAILED, error="The worker stopped during each of three tries.")
        return
    _running_here.add(job_id)
    try:
        task: Callable[[Job], Any] = import_string(job.task)
        _finish(job, Job.State.DONE, result=task(job), progress=1, error="")
    except Exception as error:
        _record_failure(job, error)
    finally:
        _running_here.discard(job_id)


def run_in_worker(job_id: str) -> None:
    try:
        run(job_id)
    finally:
        close_old_connections()


def _record_failure(job: Job, error: Exception) -> None:
    if isinstance(error, MemgateError):
        message, retryable = error.message, error.retryable
    else:
        logger.error("Job %s (%s) failed", job.pk, job.task, exc_info=error)
        message, retryable = f"Unexpected {type(error).__name__}. The server's log has the details.", True
    if retryable and job.attempts < MAX_ATTEMPTS:
        _own_attempt(job).update(
            state=Job.State.QUEUED, error=message, lease_until=timezone.now() + RETRY_DELAY
        )
    else:
        _finish(job, Job.State.FAILED, error=message)


def _finish(job: Job, state: Job.State, **fields: Any) -> None:
    _own_attempt(job).update(state=state, finished_at=timezone.now(), **fields)


def _own_attempt(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, attempts=job.attempts)


def worker_is_alive() -> bool:
    return Tick.objects.filter(name=HEARTBEAT, at__gt=timezone.now() - 5 * TICK).exists()


def tick() -> None:
    """Renews this process's leases, resends lost jobs, and starts the periodic ones that are due."""
    now = timezone.now()
    Tick.objects.update_or_create(name=HEARTBEAT, defaults={"at": now})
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


def start_clock() -> None:
    threading.Thread(target=_keep_ticking, name="memgate-clock", daemon=True).start()


def _keep_ticking() -> None:
    while True:
        try:
            tick()
        except DatabaseError as error:
            logger.warning("The database is not answering: %s", error)
        finally:
            close_old_connections()
        time.sleep(TICK.total_seconds())
