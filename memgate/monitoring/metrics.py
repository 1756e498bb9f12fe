"""`/metrics`, for Prometheus. It is off until `MEMGATE_METRICS_TOKEN` is set.

Requests are counted in files that one server's processes share. The rest is read from the database at each
scrape, so every server reports the same and workers need no port.
"""

import os
import secrets
from collections.abc import Iterator
from datetime import datetime

from anyio import to_thread
from django.conf import settings
from django.db import DatabaseError, InterfaceError, close_old_connections
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Project
from memgate.core.proposals import backlog
from memgate.core.rest import error_response
from memgate.errors import MemgateError, NotFound, Unauthenticated

_requests = Counter(
    "memgate_http_requests", "Requests answered.", ["method", "route", "status"], registry=None
)
_durations = Histogram(
    "memgate_http_request_duration_seconds",
    "Time from a request's arrival to the end of its answer.",
    ["method", "route"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=None,
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    if settings.METRICS_TOKEN:
        _requests.labels(method, route, status).inc()
        _durations.labels(method, route).observe(seconds)


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    """Outside Django, so that a scrape needs no allowed host and does not wait behind busy threads."""
    try:
        _admit(Headers(scope=scope))
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4, "Cache-Control": "no-store"}
        response = Response(await to_thread.run_sync(_exposition), headers=headers)
    except MemgateError as error:
        refusal = error_response(error)
        response = Response(refusal.content, error.status, dict(refusal.headers))
    await response(scope, receive, send)


def _admit(headers: Headers) -> None:
    if not settings.METRICS_TOKEN:
        raise NotFound("Metrics are off. Set MEMGATE_METRICS_TOKEN on the server.")
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    matches = secrets.compare_digest(secret.encode("latin-1"), settings.METRICS_TOKEN.encode())
    if scheme.lower() != "bearer" or not matches:
        raise Unauthenticated("Send MEMGATE_METRICS_TOKEN in the header `Authorization: Bearer TOKEN`.")


def _exposition() -> bytes:
    registry = CollectorRegistry()
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        MultiProcessCollector(registry, folder)  # type: ignore[no-untyped-call]
    else:
        registry.register(_requests)
        registry.register(_durations)
    registry.register(_Installation())
    return generate_latest(registry)


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            found = [*_review_queues(), *_jobs(), _heartbeats()]
        except (DatabaseError, InterfaceError):
            found = []
        finally:
            close_old_connections()
        yield GaugeMetricFamily("memgate_database_up", "Whether the database answers.", int(bool(found)))
        yield from found


def _review_queues() -> list[Metric]:
    size = GaugeMetricFamily(
        "memgate_review_queue_size", "Shared proposals that wait for a reviewer.", labels=["project"]
    )
    age = GaugeMetricFamily(
        "memgate_review_queue_age_seconds", "How long the oldest of them has waited.", labels=["project"]
    )
    for project in Project.objects.all():
        waiting = backlog(Actor.system(project))
        size.add_metric([project.slug], waiting.pending)
        age.add_metric([project.slug], _seconds_since(waiting.oldest_at))
    return [size, age]


def _jobs() -> list[Metric]:
    count = GaugeMetricFamily("memgate_jobs", "Jobs on record.", labels=["queue", "state"])
    age = GaugeMetricFamily(
        "memgate_job_queue_age_seconds", "How long the oldest queued job has waited.", labels=["queue"]
    )
    groups = Job.objects.values_list("queue", "state").annotate(Count("pk"), Min("created_at"))
    found = {(queue, state): (number, oldest) for queue, state, number, oldest in groups}
    for queue in jobs.QUEUES:
        for state in Job.State.values:
            number, oldest = found.get((queue, state), (0, None))
            count.add_metric([queue, state], number)
            if state == Job.State.QUEUED:
                age.add_metric([queue], _seconds_since(oldest))
    return [count, age]


def _heartbeats() -> Metric:
    age = GaugeMetricFamily(
        "memgate_worker_heartbeat_age_seconds", "Time since a worker last reported in.", labels=["queue"]
    )
    last = jobs.heartbeats()
    for queue in jobs.QUEUES:
        age.add_metric([queue], _seconds_since(last[queue]) if queue in last else float("inf"))
    return age


def _seconds_since(moment: datetime | None) -> float:
    return max(0, (timezone.now() - moment).total_seconds()) if moment else 0
