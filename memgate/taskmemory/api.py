from typing import Any

from ninja import Query, Router, Status

from memgate.core.rest import ApiRequest, Page, Paging, paginate
from memgate.taskmemory import actions, replies
from memgate.taskmemory.models import Handoff, Task
from memgate.taskmemory.replies import HandoffOut, MapOut, NodeOut, TaskOut, TaskRef
from memgate.taskmemory.schemas import HandoffIn, TaskChange, TaskClosing, TaskIn
from memgate.trajectories.actions import find_trajectory

router = Router(tags=["tasks"])


@router.post("/tasks", response={201: TaskOut}, summary="Start a task")
def start_task(request: ApiRequest, body: TaskIn) -> Status[TaskOut]:
    return Status(201, replies.present_task(actions.start(request.auth, body)))


@router.get("/tasks", response=Page[TaskRef], summary="List your tasks")
def list_tasks(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paginate(Task.objects.visible_to(request.auth), paging, replies.present_ref)


@router.get("/tasks/{id}", response=TaskOut, summary="Read a task")
def get_task(request: ApiRequest, id: str) -> TaskOut:
    return replies.present_task(actions.use_task(request.auth, id))


@router.post("/tasks/{id}", response=TaskOut, summary="Write to a task")
def update_task(request: ApiRequest, id: str, body: TaskChange) -> TaskOut:
    return replies.present_task(actions.update(request.auth, id, body))


@router.get("/tasks/{id}/map", response=MapOut, summary="Read a task's map")
def get_task_map(request: ApiRequest, id: str) -> MapOut:
    return replies.task_map(actions.use_task(request.auth, id))


@router.get("/tasks/{id}/nodes/{node}", response=NodeOut, summary="Open a node of a task's map")
def get_task_node(request: ApiRequest, id: str, node: str) -> NodeOut:
    return replies.task_node(actions.use_task(request.auth, id), node)


@router.post("/tasks/{id}/close", response=TaskOut, summary="Close a task")
def close_task(request: ApiRequest, id: str, body: TaskClosing) -> TaskOut:
    return replies.present_task(actions.close(request.auth, id, body.version))


@router.post("/tasks/{id}/handoff", response={201: HandoffOut}, summary="Hand a task over")
def hand_over(request: ApiRequest, id: str, body: HandoffIn) -> Status[HandoffOut]:
    return Status(201, replies.present_handoff(actions.hand_over(request.auth, id, body)))


@router.get("/handoffs", response=Page[HandoffOut], summary="List handoffs from you and to you")
def list_handoffs(request: ApiRequest, paging: Query[Paging], waiting: bool = False) -> dict[str, Any]:
    found = Handoff.objects.waiting_for(request.auth) if waiting else Handoff.objects.visible_to(request.auth)
    return paginate(found, paging, replies.present_handoff)


@router.get("/handoffs/{id}", response=HandoffOut, summary="Read a handoff")
def get_handoff(request: ApiRequest, id: str) -> HandoffOut:
    return replies.present_handoff(actions.find_handoff(request.auth, id))


@router.post("/handoffs/{id}/claim", response=TaskOut, summary="Claim a handoff")
def claim_handoff(request: ApiRequest, id: str) -> TaskOut:
    return replies.present_task(actions.claim(request.auth, id))


@router.get("/trajectories/{id}/map", response=MapOut, summary="Read a trajectory's map")
def get_trajectory_map(request: ApiRequest, id: str) -> MapOut:
    return replies.trajectory_map(find_trajectory(request.auth, id))


@router.get("/trajectories/{id}/nodes/{node}", response=NodeOut, summary="Open a node of a trajectory's map")
def get_trajectory_node(request: ApiRequest, id: str, node: str) -> NodeOut:
    return replies.trajectory_node(find_trajectory(request.auth, id), node)
