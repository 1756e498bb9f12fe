"""The rows that are ratios. Their sides take turns, so a busy moment of the machine falls on all of them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

from benchmarks.speed import corpus
from benchmarks.speed.callers import Agent, Caller, Reviewer, free_port, serving
from benchmarks.speed.rows import Row, ratio_row
from benchmarks.speed.sides import Side
from benchmarks.speed.stores import Stores
from benchmarks.speed.versions import CHECKOUT, Version

SKILL = "cut-release"
NEAREST_TARGET = 0.98
TURN = 100
WARM_UP = 20  # untimed calls that start a turn, as the other sides have pushed this one out of the caches


@dataclass(frozen=True)
class Sizes:
    memories: tuple[int, ...] = (1000, 10_000, 100_000)
    behind_pages: int = 10_000
    few_pending: int = 100
    many_pending: int = 3000
    turns: int = 5
    crowd_seconds: int = 60
    imports: int = 2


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
    for size in sizes.memories:
        with ExitStack() as stack:
            sides, tags = _three_sides(stack, stores, size), cycle(corpus.TAGS)
            timed = {name: partial(side.time, "recall") for name, side in sides.items()}
            ours, released, peer = in_turns(timed, corpus.tasks(), sizes.turns).values()
            yield ratio_row(f"Recall at {size:,}, against mem0", ours, 1, released=released, compared=peer)
            if size != max(sizes.memories):
                continue
            del sides["peer"]
            tagged = {name: _tagged(side, cycle(corpus.TAGS)) for name, side in sides.items()}
            ours, released = in_turns(tagged, corpus.tasks("tagged"), sizes.turns).values()
            yield ratio_row("… filtered to a tenth", ours, 1, released=released)
            tasks = list(islice(corpus.tasks("accuracy"), 60 * sizes.turns))
            yield from _accuracy(sides, tasks, list(islice(tags, len(tasks))))


def _tagged(side: Side, tags: Iterator[str]) -> Callable[[str], float]:
    return lambda task: side.time("recall", task, [next(tags)])


def _accuracy(sides: Mapping[str, Side], tasks: list[str], tags: list[str]) -> Iterator[Row]:
    for label, chosen in (("filtered to a tenth", tags), ("unfiltered", [None] * len(tasks))):
        ours, released = (side.call("accuracy", tasks, chosen) for side in sides.values())
        held = {"target": str(NEAREST_TARGET), "met": ours["nearest"] >= NEAREST_TARGET} if chosen[0] else {}
        nearest, served = ([f"{each[name]:.3f}" for each in (ours, released)] for name in ours)
        yield Row(f"… recall@10 against exact search, {label}", *nearest, **held)
        yield Row(f"… top five kept, against scoring every memory, {label}", *served)


def observation(stores: Stores, sizes: Sizes) -> Iterator[Row]:
    for size in sizes.memories:
        with ExitStack() as stack:
            sides = _three_sides(stack, stores, size)
            timed = {name: partial(side.time, "observe") for name, side in sides.items()}
            texts = (lesson.text for lesson in corpus.lessons("observed"))
            ours, released, peer = in_turns(timed, texts, sizes.turns).values()
        work = f"An observation at {size:,}, against mem0's add"
        yield ratio_row(work, ours, 1.5, released=released, compared=peer)


def pull(stores: Stores, sizes: Sizes) -> Iterator[Row]:
    with ExitStack() as stack:
        timed = {}
        for name, version in (("released", stores.release), ("ours", CHECKOUT)):
            side, port = _web(stack, stores, version, stores.memories(version, sizes.behind_pages))
            side.call("publish_skill", SKILL)
            agent = stack.enter_context(closing(Agent(port, side.call("token", "agent"))))
            timed[name] = lambda _, agent=agent: agent.pull(SKILL).milliseconds
        anyone = stack.enter_context(closing(Caller(port, {})))
        timed["bare"] = lambda _: anyone.ask("/api/v1/bare", [204]).milliseconds
        released, ours, bare = in_turns(timed, cycle([""]), 2 * sizes.turns).values()
    work = "A pinned pull answered 304, against a bare route"
    yield ratio_row(work, ours, 1.5, released=released, compared=bare)


def decision(stores: Stores, sizes: Sizes) -> Iterator[Row]:
    few, many = sizes.few_pending, sizes.many_pending
    with ExitStack() as stack:
        timed = {}
        for version, pending in ((CHECKOUT, few), (stores.release, few), (CHECKOUT, many)):
            store = stores.memories(version, sizes.behind_pages, pending)
            side, port = _web(stack, stores, version, store)
            reviewer = stack.enter_context(closing(Reviewer(port, side.call("session"))))
            timed[store] = _deciding(side, reviewer, pending)
        actions = cycle(["approve", "approve", "reject:one_task"])
        ours, released, crowded = in_turns(timed, actions, sizes.turns, 30).values()
    yield ratio_row(f"A decision and the next card, {few:,} pending", ours, 1 / 3, released=released)
    yield ratio_row(f"… {many:,} pending, against {few:,}", crowded, 1.5, compared=ours)


def _deciding(side: Side, reviewer: Reviewer, pending: int) -> Callable[[str], float]:
    def decide(action: str) -> float:
        reply = reviewer.decide(action)
        assert reply
        side.call("fill_queue", pending, "arriving")
        reviewer.reload()  # the list takes in arrivals only then
        return reply.milliseconds

    return decide


def _three_sides(stack: ExitStack, stores: Stores, size: int) -> dict[str, Side]:
    def copy(store: str) -> str:
        return stack.enter_context(stores.copy_of(store))

    sides = {
        "ours": stores.side(CHECKOUT, copy(stores.memories(CHECKOUT, size))),
        "released": stores.side(stores.release, copy(stores.memories(stores.release, size))),
        "peer": stores.peer_side(copy(stores.peers(size))),
    }
    return {name: stack.enter_context(side) for name, side in sides.items()}


def _web(stack: ExitStack, stores: Stores, version: Version, store: str) -> tuple[Side, int]:
    database, port = stack.enter_context(stores.copy_of(store)), free_port()
    environment = stores.environment(database)
    stack.enter_context(serving(version, ["benchmarks.speed.server"], port, environment, "/healthz"))
    return stack.enter_context(stores.side(version, database)), port
