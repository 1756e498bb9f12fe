"""The rows that are ratios. Their sides take turns, so a busy moment of the machine falls on all of them."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from benchmarks.speed import corpus
from benchmarks.speed.callers import Agent, Caller, Reviewer, free_port, serving
from benchmarks.speed.sides import Side
from benchmarks.speed.stores import Stores

SKILL = "cut-release"
NEAREST_TARGET = 0.98
TURN = 100
WARM_UP = 20  # untimed calls that start a turn, as the other sides have pushed this one out of the caches


@dataclass(frozen=True)
class Sizes:
    small: int = 10_000
    large: int = 100_000
    few_pending: int = 100
    many_pending: int = 10_000
    turns: int = 5
    crowd_seconds: int = 60


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    compared: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def ratio_row(work: str, measured: list[float], compared: list[float], target: float | None) -> Row:
    """The target is held against the medians."""
    ours, theirs = (np.percentile(times, [50, 95]) for times in (measured, compared))
    ratios = ours / theirs
    return Row(
        work,
        "{:.2f} / {:.2f}".format(*ours),
        "{:.2f} / {:.2f}".format(*theirs),
        "{:.2f}× / {:.2f}×".format(*ratios),
        f"{target:.1f}×" if target else "",
        bool(ratios[0] <= target) if target else None,
    )


def in_turns(
    sides: Mapping[str, Callable[[str], float]], inputs: Iterator[str], turns: int, turn: int = TURN
) -> dict[str, list[float]]:
    """Every side gets the same inputs, and none of them twice."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(turns):
        batch = list(islice(inputs, WARM_UP + turn))
        for name, timed in sides.items():
            times[name] += [timed(item) for item in batch][WARM_UP:]
    return times


def recall(stores: Stores, sizes: Sizes) -> Iterator[Row]:
    small, large = sizes.small, sizes.large
    with ExitStack() as stack:
        ours, peers = _both(stack, stores, sizes)
        tags, timed = cycle(corpus.TAGS), {}
        for size in (small, large):
            timed[f"ours {size}"] = lambda task, side=ours[size]: side.time("recall", task)
            timed[f"mem0 {size}"] = lambda task, side=peers[size]: side.time("recall", task)
            timed[f"tagged {size}"] = lambda task, side=ours[size]: side.time("recall", task, [next(tags)])
        times = in_turns(timed, corpus.tasks(), sizes.turns)
        for size in (small, large):
            yield ratio_row(
                f"Recall at {size:,}, against mem0", times[f"ours {size}"], times[f"mem0 {size}"], 1
            )
        growth = f"Recall at {large:,}, against {small:,}"
        yield ratio_row(growth, times[f"ours {large}"], times[f"ours {small}"], 1.5)
        yield ratio_row(
            f"{growth}, filtered to a tenth", times[f"tagged {large}"], times[f"tagged {small}"], 1.5
        )
        tasks = list(islice(corpus.tasks("accuracy"), 60 * sizes.turns))
        for label, chosen, target in (
            ("filtered to a tenth", tags, NEAREST_TARGET),
            ("unfiltered", cycle([None]), None),
        ):
            found = ours[large].call("accuracy", tasks, list(islice(chosen, len(tasks))))
            work, kept = f"at {large:,}, {label}", found["nearest"]
            held = {"target": str(target), "met": kept >= target} if target else {}
            yield Row(f"Recall@10 against exact search {work}", f"{kept:.3f}", **held)
            yield Row(f"Top five kept, against scoring every memory {work}", f"{found['served']:.3f}")


def observation(stores: Stores, sizes: Sizes) -> Iterator[Row]:
    with ExitStack() as stack:
        ours, peers = _both(stack, stores, sizes)
        timed = {
            f"{name} {size}": lambda text, side=side: side.time("observe", text)
            for name, by_size in (("ours", ours), ("mem0", peers))
            for size, side in by_size.items()
        }
        times = in_turns(timed, (lesson.text for lesson in corpus.lessons("observed")), sizes.turns)
    for size in ours:
        work = f"An observation at {size:,}, against mem0's add"
        yield ratio_row(work, times[f"ours {size}"], times[f"mem0 {size}"], 2)


def pull(stores: Stores, sizes: Sizes) -> Iterator[Row]:
    with ExitStack() as stack:
        side, port = _web(stack, stores, stores.ours(sizes.small))
        side.call("publish_skill", SKILL)
        agent = stack.enter_context(closing(Agent(port, side.call("token", "agent"))))
        anyone = stack.enter_context(closing(Caller(port, {})))
        timed = {
            "pull": lambda _: agent.pull(SKILL).milliseconds,
            "bare": lambda _: anyone.ask("/api/v1/bare", [204]).milliseconds,
        }
        times = in_turns(timed, cycle([""]), 4 * sizes.turns)
    yield ratio_row("A pinned pull answered 304, against a bare route", times["pull"], times["bare"], 1.5)


def decision(stores: Stores, sizes: Sizes) -> Iterator[Row]:
    with ExitStack() as stack:
        timed = {}
        for pending in (sizes.many_pending, sizes.few_pending):
            side, port = _web(stack, stores, stores.with_pending(sizes.small, pending))
            reviewer = stack.enter_context(closing(Reviewer(port, side.call("session"))))
            timed[str(pending)] = _deciding(side, reviewer, pending)
        many, few = in_turns(
            timed, cycle(["approve", "approve", "reject:one_task"]), sizes.turns, 40
        ).values()
    work = f"A decision and the next item, {sizes.many_pending:,} pending against {sizes.few_pending:,}"
    yield ratio_row(work, many, few, 1.5)


def _deciding(side: Side, reviewer: Reviewer, pending: int) -> Callable[[str], float]:
    def decide(action: str) -> float:
        reply = reviewer.decide(action)
        assert reply
        side.call("fill_queue", pending, "arriving")
        reviewer.reload()  # the list takes in arrivals only then
        return reply.milliseconds

    return decide


def _both(stack: ExitStack, stores: Stores, sizes: Sizes) -> tuple[dict[int, Side], dict[int, Side]]:
    ours, peers = {}, {}
    for size in (sizes.small, sizes.large):
        ours[size] = stack.enter_context(
            stores.our_side(stack.enter_context(stores.copy_of(stores.ours(size))))
        )
        peers[size] = stack.enter_context(
            stores.peer_side(stack.enter_context(stores.copy_of(stores.peers(size))))
        )
    return ours, peers


def _web(stack: ExitStack, stores: Stores, store: str) -> tuple[Side, int]:
    database, port = stack.enter_context(stores.copy_of(store)), free_port()
    command = [sys.executable, "-m", "benchmarks.speed.server", str(port)]
    stack.enter_context(serving(command, port, stores.environment(database), "/healthz"))
    return stack.enter_context(stores.our_side(database)), port
