from typing import TypeVar

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from pydantic import BaseModel, ValidationError

from memgate.core.pages import PageRequest, go_to, page
from memgate.core.rest import validation_error
from memgate.errors import Conflict, Invalid, MemgateError
from memgate.taskmemory import actions, replies
from memgate.taskmemory.maps.runs import stretch
from memgate.taskmemory.models import Handoff, Task
from memgate.taskmemory.schemas import HandoffIn, TaskClosing
from memgate.text.screen import reveal
from memgate.trajectories.actions import find_trajectory

Form = TypeVar("Form", bound=BaseModel)


@page()
@require_GET
def task_list(request: PageRequest) -> HttpResponseBase:
    waiting = Handoff.objects.visible_to(request.actor).filter(claimed_by=None).order_by("-pk")
    context = {
        "tasks": Task.objects.visible_to(request.actor).order_by("-pk"),
        "handoffs": [replies.present_handoff(handoff) for handoff in waiting],
    }
    return render(request, "taskmemory/list.html", context)


@page()
@require_GET
def detail(request: PageRequest, id: str) -> HttpResponseBase:
    return _detail(request, id)


def _detail(request: PageRequest, id: str, error: MemgateError | None = None) -> HttpResponseBase:
    task = actions.use_task(request.actor, id)
    shown = replies.present_task(task)
    context = {
        "task": shown,
        "nodes": replies.task_map(task).nodes,
        "sent": [entry for entry in shown.entries if entry.proposal],
        "error": error,
        "typed": request.POST,
    }
    return render(request, "taskmemory/detail.html", context, status=error.status if error else 200)


@page()
@require_GET
def task_node(request: PageRequest, id: str, node: str) -> HttpResponseBase:
    return _plain(replies.task_node(actions.use_task(request.actor, id), node))


@page()
@require_POST
def close(request: PageRequest, id: str) -> HttpResponseBase:
    try:
        actions.close(request.actor, id, _posted(request, TaskClosing).version)
    except (Conflict, Invalid) as error:
        return _detail(request, id, error)
    messages.success(request, "The task is closed.")
    return go_to(request, "taskmemory:detail", id=id)


@page()
@require_POST
def hand_over(request: PageRequest, id: str) -> HttpResponseBase:
    try:
        actions.hand_over(request.actor, id, _posted(request, HandoffIn))
    except (Conflict, Invalid) as error:
        return _detail(request, id, error)
    messages.success(request, "The task is handed over.")
    return go_to(request, "taskmemory:list")


@page()
@require_POST
def claim(request: PageRequest, id: str) -> HttpResponseBase:
    task = actions.claim(request.actor, id)
    messages.success(request, f"The task is yours. Ask your agent to continue {task.pk}.")
    return go_to(request, "taskmemory:detail", id=task.pk)


@page()
@require_GET
def trajectory_map(request: PageRequest, id: str) -> HttpResponseBase:
    trajectory = find_trajectory(request.actor, id)
    drawn = replies.trajectory_map(trajectory)
    nodes = [(node, stretch(node.id).start) for node in drawn.nodes]
    context = {"trajectory": trajectory, "nodes": nodes, "source": drawn.map}
    return render(request, "taskmemory/trajectory_map.html", context)


@page()
@require_GET
def trajectory_node(request: PageRequest, id: str, node: str) -> HttpResponseBase:
    return _plain(replies.trajectory_node(find_trajectory(request.actor, id), node))


def _plain(node: replies.NodeOut) -> HttpResponse:
    return HttpResponse(reveal(node.text), content_type="text/plain; charset=utf-8")


def _posted(request: PageRequest, schema: type[Form]) -> Form:
    fields = {name: request.POST.get(name, "").replace("\r\n", "\n") for name in schema.model_fields}
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise validation_error(error.errors()) from None
