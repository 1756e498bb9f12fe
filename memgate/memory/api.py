from functools import partial
from typing import Annotated, Any, Self

from ninja import Field, Query, Router, Schema, Status
from pydantic import SkipValidation, ValidationError, WithJsonSchema, model_validator

from memgate import limits
from memgate.core import idempotency, throttle
from memgate.core.openapi import Error, ErrorOut
from memgate.core.proposals import backlog
from memgate.core.rest import ApiRequest, Page, Paging, ProposalRef, Reason, paginate, validation_error
from memgate.errors import MemgateError
from memgate.memory import actions, cues, feedback, recall, withdrawal
from memgate.memory.filters import Filters
from memgate.memory.models import Feedback, Memory
from memgate.memory.replies import MemoryOut, ObservedOut, QueueOut, present_memory, present_observed
from memgate.memory.schemas import (
    ActionIn,
    Cues,
    Labels,
    LessonText,
    Lifetime,
    Marks,
    MemoryKind,
    ObservationIn,
    Scope,
    Tier,
)

router = Router(tags=["memory"])

# Written out, since the schema has one `Status`, and that is a proposal's.
MemoryStatus = Annotated[Memory.Status, WithJsonSchema({"type": "string", "enum": Memory.Status.values})]


class BatchIn(Schema):
    items: list[SkipValidation[ObservationIn]] = Field(max_length=limits.BATCH_ITEMS)


class BatchOut(Schema):
    items: list[ObservedOut | ErrorOut]


class RevisionIn(Schema):
    base_revision: int
    text: LessonText | None = None
    kind: MemoryKind | None = None
    scope: Scope | None = None
    paths: Labels | None = None
    tags: Labels | None = None
    cues: Cues | None = None
    tier: Tier | None = None
    lifetime: Lifetime | None = None


class Proposed(Schema):
    proposal: ProposalRef


class RecallIn(Schema):
    task: str = Field("", max_length=limits.TASK_CHARACTERS, description="Empty ranks no memory.")
    action: ActionIn | None = Field(None, description="Also gives the memories whose cues it meets.")
    automatic: bool = Field(False, description="Nobody asked: be sure, and repeat nothing in a `session`.")
    limit: int = Field(5, ge=1, le=limits.PAGE_ITEMS)
    budget: int | None = Field(None, ge=0, description="Tokens. Memories are returned whole or not at all.")
    paths: Labels = []
    tags: Labels = []
    kinds: list[MemoryKind] = []
    scopes: list[Scope] = []
    core: bool = Field(True, description="Core memories come first, and do not count towards `limit`.")
    background: bool = Field(False, description="Search background memories too.")
    client: str | None = Field(None, max_length=64, description="Leaves out lines that it loads by itself.")
    loaded: Marks = Field([], description="Marks of lessons, and names of files, that the client has read.")
    checkout: str | None = Field(None, max_length=200, description="Default: the token's last checked one.")
    session: str | None = Field(None, max_length=255)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.action and "task" not in self.model_fields_set:
            raise ValueError("task or action is required")
        return self


class CuedOut(Schema):
    memory: str
    cues: dict[str, list[str]] = Field(description="`commands`, `paths` and `errors`, where it has any.")


class CuesOut(Schema):
    items: list[CuedOut]


class FeedbackIn(Schema):
    rating: Feedback.Rating
    note: str | None = Field(None, max_length=limits.OBSERVATION_CHARACTERS)
    session: str | None = Field(None, max_length=255)


class FeedbackOut(Schema):
    memory: str
    rating: str


class RecalledOut(Schema):
    id: str
    revision: int
    text: str
    score: float
    verified: bool
    by_policy: bool
    kind: str
    tier: str


class RecallOut(Schema):
    memories: list[RecalledOut]
    omitted: int


@router.post("/observations", response={201: ObservedOut}, summary="Report a lesson")
def observe(request: ApiRequest, observation: ObservationIn) -> Status[ObservedOut]:
    return Status(201, present_observed(request.auth, actions.observe(request.auth, observation)))


@router.post("/observations/batch", response=BatchOut, summary="Report several lessons")
def observe_batch(request: ApiRequest, batch: BatchIn) -> dict[str, Any]:
    actor = request.auth
    actor.require_contributor()
    throttle.spend(actor, max(len(batch.items) - 1, 0))

    def observed(item: object) -> dict[str, Any]:
        result = actions.observe(actor, ObservationIn.model_validate(item))
        return present_observed(actor, result, QueueOut(pending=0, oldest_days=0)).model_dump(mode="json")

    results: list[dict[str, Any] | MemgateError] = []
    for item in batch.items:
        try:
            results.append(idempotency.step(partial(observed, item)))
        except ValidationError as error:
            results.append(validation_error(error.errors()))
        except MemgateError as error:
            results.append(error)
    queue = QueueOut.from_orm(backlog(actor))
    return {
        "items": [
            ErrorOut(error=Error(**result.as_json()))
            if isinstance(result, MemgateError)
            else ObservedOut.model_validate(result | {"queue": queue})
            for result in results
        ]
    }


@router.post("/recall", response=RecallOut, summary="Approved memories for a task")
def recall_memories(request: ApiRequest, query: RecallIn) -> dict[str, Any]:
    found = recall.recall(request.auth, **dict(query))
    return {"memories": [item.as_served() for item in found.memories], "omitted": found.omitted}


@router.get("/cues", response=CuesOut, summary="The cues of the memories that you can recall")
def list_cues(request: ApiRequest, client: str | None = None, checkout: str | None = None) -> dict[str, Any]:
    conditions = Filters(client=client, checkout=checkout).conditions(request.auth)
    in_force = cues.in_force(request.auth, conditions)
    return {"items": [{"memory": each.memory_id, "cues": each.cues} for each in in_force]}


@router.get("/memories", response=Page[MemoryOut], exclude_unset=True, summary="List memories")
def list_memories(
    request: ApiRequest, paging: Query[Paging], status: MemoryStatus = Memory.Status.ACTIVE
) -> dict[str, Any]:
    memories = (
        Memory.objects.visible_to(request.auth).filter(status=status).select_related("revision__decision")
    )
    return paginate(
        memories, paging, lambda memory: present_memory(request.auth, memory, with_evidence=False)
    )


@router.get("/memories/{id}", response=MemoryOut, exclude_unset=True, summary="A memory and its evidence")
def get_memory(request: ApiRequest, id: str) -> dict[str, Any]:
    return present_memory(request.auth, actions.find_memory(request.auth, id))


@router.post("/memories/{id}/revisions", response={201: Proposed}, summary="Propose an edit of a memory")
def propose_revision(request: ApiRequest, id: str, edit: RevisionIn) -> Status[dict[str, Any]]:
    changes = edit.model_dump(exclude_none=True, exclude={"base_revision"})
    candidate = actions.propose_revision(request.auth, id, changes, base_revision=edit.base_revision)
    return Status(201, {"proposal": candidate.proposal})


@router.post("/memories/{id}/feedback", response=FeedbackOut, summary="Say whether a memory helped")
def give_feedback(request: ApiRequest, id: str, said: FeedbackIn) -> dict[str, str]:
    given = feedback.report(request.auth, id, said.rating, said.note or "", said.session)
    return {"memory": given.memory_id, "rating": given.rating}


@router.post("/memories/{id}/revoke", response=MemoryOut, summary="Revoke a memory")
def revoke_memory(request: ApiRequest, id: str, body: Reason) -> dict[str, Any]:
    return present_memory(request.auth, withdrawal.revoke(request.auth, id, body.reason))
