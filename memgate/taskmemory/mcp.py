from typing import Annotated, Any

from pydantic import Field

from memgate.core.access import Actor
from memgate.core.tools import Session, Toolbox
from memgate.memory.schemas import Labels, LessonText
from memgate.taskmemory import actions, replies
from memgate.taskmemory.models import Handoff, Task
from memgate.taskmemory.schemas import Entries, HandoffIn, Note, TaskChange, TaskIn, Version
from memgate.trajectories.actions import find_trajectory

toolbox = Toolbox()

Id = Annotated[str, Field(max_length=64)]
PART_CHARACTERS = 20_000  # clients cut longer replies


def _compact(task: Task) -> dict[str, Any]:
    return replies.present_task(task).model_dump(mode="json", exclude={"entries"}, exclude_none=True)


@toolbox.tool()
def start_task(
    actor: Actor, goal: LessonText, entries: Entries | None = None, session: Session = None
) -> dict[str, Any]:
    """Start working notes for a long task. They are private, unreviewed, and kept 24 hours after last use."""
    return _compact(actions.start(actor, TaskIn(goal=goal, entries=entries or [], session=session)))


@toolbox.tool()
def update_task(
    actor: Actor,
    task: Id,
    version: Version,
    entries: Entries | None = None,
    done: Annotated[
        Labels | None, Field(description="Node ids that are finished, or no longer hold.")
    ] = None,
    goal: LessonText | None = None,
    session: Session = None,
) -> dict[str, Any]:
    """Add findings, decisions, files, errors, next actions or large tool output to a task.

    You get back a compact Mermaid map, whose node ids `open_node` opens.
    """
    change = TaskChange(version=version, entries=entries or [], done=done or [], goal=goal, session=session)
    return _compact(actions.update(actor, task, change))


@toolbox.tool(read_only=True)
def list_tasks(actor: Actor) -> dict[str, Any]:
    """List your unfinished tasks, and the handoffs that wait for you."""
    tasks = Task.objects.visible_to(actor).filter(status=Task.Status.OPEN).order_by("pk")
    handoffs = Handoff.objects.waiting_for(actor).order_by("pk")
    return {
        "tasks": [replies.present_ref(task).model_dump(mode="json") for task in tasks],
        "handoffs": [replies.present_handoff(handoff).model_dump(mode="json") for handoff in handoffs],
    }


@toolbox.tool(read_only=True)
def read_map(actor: Actor, id: Id) -> dict[str, Any]:
    """Get the Mermaid map of a task (with its version) or of a stored trajectory."""
    if id.startswith("trj_"):
        return {"id": id, "map": replies.trajectory_map(find_trajectory(actor, id)).map}
    return _compact(actions.use_task(actor, id))


@toolbox.tool(read_only=True)
def open_node(actor: Actor, id: Id, node: Id, offset: Annotated[int, Field(ge=0)] = 0) -> dict[str, Any]:
    """Get the full text behind a node of a task's or trajectory's map. Pass `next` as `offset` for more."""
    if id.startswith("trj_"):
        text = replies.trajectory_node(find_trajectory(actor, id), node).text
    else:
        text = replies.task_node(actions.use_task(actor, id), node).text
    end = offset + PART_CHARACTERS
    return {"notice": replies.UNREVIEWED, "text": text[offset:end], "next": end if end < len(text) else None}


@toolbox.tool()
def close_task(actor: Actor, task: Id, version: Version) -> dict[str, Any]:
    """Close a finished task. Its findings and decisions go to the gate, and on to the team's review."""
    closed = replies.present_task(actions.close(actor, task, version))
    sent = {entry.id: entry.proposal.model_dump() for entry in closed.entries if entry.proposal}
    return {"status": closed.status, "proposals": sent}


@toolbox.tool()
def hand_over_task(
    actor: Actor,
    task: Id,
    version: Version,
    standing: Annotated[LessonText, Field(description="Where the task stands.")],
    failed: Annotated[Note, Field(description="What you tried that failed.")] = "",
    open: Annotated[Note, Field(description="What is still open.")] = "",
    to: Annotated[str | None, Field(description="A member's user name. Default: your own user only.")] = None,
) -> dict[str, Any]:
    """Leave an unfinished task for another session, client or person to claim."""
    given = HandoffIn(version=version, standing=standing, failed=failed, open=open, to=to)
    return replies.present_handoff(actions.hand_over(actor, task, given)).model_dump(mode="json")


@toolbox.tool()
def claim_handoff(actor: Actor, handoff: Id) -> dict[str, Any]:
    """Take over a waiting task, if your user wants it continued. Only one claim succeeds."""
    return _compact(actions.claim(actor, handoff))
