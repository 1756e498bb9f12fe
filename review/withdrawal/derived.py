"""What was built on a memory or a trajectory, of every kind."""

from memgate.core.access import Actor
from review.kinds import Source, all_kinds


def built_on(source: Source) -> list[str]:
    return [name for kind in all_kinds() for name in kind.built_on(source)]


def withhold(actor: Actor, source: Source, reason: str) -> None:
    for kind in all_kinds():
        kind.withhold(actor, source, reason)
