"""tau-bench results: a list of runs, each with a reward.

A run's `info` holds the benchmark's answer key. It is never read, so it cannot leak into a skill.
"""

from collections.abc import Iterator

from memgate.trajectories.formats import chat
from memgate.trajectories.formats.source import Source
from memgate.trajectories.formats.values import identifier, mappings
from memgate.trajectories.steps import Outcome, RunInfo, Step

NAME = "tau-bench"


def matches(source: Source) -> bool:
    return {"task_id", "traj"} <= source.first.keys()


def read(source: Source) -> Iterator[RunInfo | Step]:
    for line, run in source.objects():
        task = identifier(run.get("task_id"))
        title = f"Task {task}, trial {identifier(run.get('trial'))}"
        yield RunInfo("", NAME, title=title, task=task, outcome=_outcome(run.get("reward")))
        conversation = chat.Conversation(source)
        for message in mappings(run.get("traj")):
            yield from conversation.steps(message, line)


def _outcome(reward: object) -> Outcome:
    if not isinstance(reward, int | float):
        return Outcome.UNKNOWN
    return Outcome.SUCCESS if reward > 0.999 else Outcome.FAILURE
