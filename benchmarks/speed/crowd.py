"""32 agents and 2 reviewers on `memgate serve`, each sending a request as soon as the last is answered."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPException
from itertools import count, cycle
from os import environ

import psutil

from benchmarks.speed import corpus
from benchmarks.speed.callers import Agent, Caller, Reply, Reviewer, UnexpectedReply, free_port, serving
from benchmarks.speed.comparisons import SKILL, Sizes
from benchmarks.speed.rows import Row, spread
from benchmarks.speed.stores import Stores
from benchmarks.speed.versions import CHECKOUT, Version
from memgate.runtime.cluster import NAME
from memgate.runtime.database import running_database

AGENTS = 32
REVIEWERS = 2
TARGET = 3
MEMORY_TARGET = 1.5e9

Work = Iterator[tuple[str, Callable[[], Reply | None]]]


@dataclass(frozen=True)
class Served:
    times: dict[str, list[float]]
    errors: int
    peak_bytes: int
    per_second: float

    def cells(self) -> tuple[str, ...]:
        return f"{self.per_second:.1f} a second", str(self.errors), f"{self.peak_bytes / 1e9:.2f} GB"


def crowd(stores: Stores, sizes: Sizes) -> Iterator[Row]:
    """Call it with PostgreSQL stopped, so that `serve` starts its own, as it does for a user."""
    ours, released = (_serve(stores, version, sizes) for version in (CHECKOUT, stores.release))
    answered, errors, memory = zip(ours.cells(), released.cells(), strict=True)
    ratio = ours.per_second / released.per_second
    title = f"Requests answered to {AGENTS} agents and {REVIEWERS} reviewers, at {max(sizes.memories):,}"
    yield Row(title, *answered, "", f"{ratio:.2f}×", f"at least {TARGET}×", ratio >= TARGET)
    yield Row("… errors", *errors, target="0", met=not ours.errors)
    yield Row("… peak memory (PSS)", *memory, target="under 1.5 GB", met=ours.peak_bytes < MEMORY_TARGET)
    for name in sorted(ours.times):
        yield Row(f"… {name}", spread(ours.times[name]), spread(released.times[name]))


def _serve(stores: Stores, version: Version, sizes: Sizes) -> Served:
    with running_database():
        stores.replace(NAME, stores.memories(version, max(sizes.memories)))
        with stores.side(version, NAME) as side:
            side.call("publish_skill", SKILL)
            side.call("fill_queue", sizes.few_pending, "pending")
            tokens = [side.call("token", "agent") for _ in range(AGENTS)]
            sessions = [side.call("session") for _ in range(REVIEWERS)]
    port, times, errors, peak = free_port(), defaultdict(list), [], 0

    def keep_asking(caller: Caller, work: Work) -> None:
        with closing(caller):
            while time.monotonic() < end:
                name, ask = next(work)
                try:
                    if (reply := ask()) and time.monotonic() < end:
                        times[name if reply.status != 409 else "decision already made"].append(
                            reply.milliseconds
                        )
                except (UnexpectedReply, HTTPException, OSError) as error:
                    errors.append(error)
                    caller.close()

    with serving(version, ["memgate", "serve", "--port"], port, environ, "/readyz") as pid:
        agents = [Agent(port, token) for token in tokens]
        reviewers = [Reviewer(port, session) for session in sessions]
        work = [(agent, _agents_work(agent, number)) for number, agent in enumerate(agents)]
        work += [(reviewer, _reviewers_work(reviewer)) for reviewer in reviewers]
        threads = [threading.Thread(target=keep_asking, args=each) for each in work]
        end = time.monotonic() + sizes.crowd_seconds
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            peak = max(peak, _memory_of(pid, stores.cluster.pid()))
            time.sleep(2)
    for error in errors[:10]:
        print(error, file=sys.stderr)
    return Served(times, len(errors), peak, sum(map(len, times.values())) / sizes.crowd_seconds)


def _agents_work(agent: Agent, number: int) -> Work:
    tasks, lessons = corpus.tasks(f"agent {number}"), corpus.lessons(f"agent {number}")
    for session in (f"{number}-{n}" for n in count()):
        yield "pull", lambda: agent.pull(SKILL)
        for _ in range(3):
            yield "recall", lambda session=session: agent.recall(next(tasks), session)
        yield "observation", lambda session=session: agent.observe(next(lessons).text, session)


def _reviewers_work(reviewer: Reviewer) -> Work:
    """Both work from the top of the queue, so one of them is often told that the other has decided."""
    for action in cycle(["approve", "approve", "reject:one_task"]):
        yield "decision", lambda action=action: reviewer.decide(action, may_lose_a_race=True)


def _memory_of(*roots: int | None) -> int:
    """Shared pages are divided among the processes that use them, so that they count once."""
    processes = {psutil.Process(pid) for pid in roots if pid}
    total = 0
    for process in processes.union(*(root.children(recursive=True) for root in processes)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total
