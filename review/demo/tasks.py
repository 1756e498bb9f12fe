"""The sample tasks. Only its owner reads a task, so each is the visitor's, or is handed over to them."""

from memgate.core.access import Actor
from memgate.taskmemory import actions
from memgate.taskmemory.models import Task
from memgate.taskmemory.schemas import HandoffIn, TaskIn
from review.demo.story import read


def keep_tasks(own_agent: Actor, teammates_agent: Actor) -> None:
    assert own_agent.user
    for notes in read("tasks.yaml"):
        handoff = notes.pop("handoff", None)
        agent = teammates_agent if handoff else own_agent
        if Task.objects.filter(project=agent.project, goal=notes["goal"]).exists():
            continue
        task = actions.start(agent, TaskIn(**notes))
        if handoff:
            given = HandoffIn(**handoff, version=task.version, to=own_agent.user.name)
            actions.hand_over(agent, task.pk, given)
