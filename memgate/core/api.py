from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from memgate.core.models import Job
from memgate.core.openapi import one_of
from memgate.core.rest import ApiRequest

router = Router(tags=["core"])


class JobOut(Schema):
    id: str
    state: str = one_of(Job.State)
    progress: float = Field(description="From 0 to 1.")
    result: Any = Field(
        description="Null until it is done. An import gives `format`, `trajectories`, `candidates`, `skills` "
        "and `skipped`. Distilling and drafting a rule give `proposal`, or null there and a `reason`."
    )
    error: str | None

    @staticmethod
    def resolve_error(job: Job) -> str | None:
        return job.error or None


class Caller(Schema):
    project: str
    role: str
    token: str
    owner: str


@router.get("/me", response=Caller, summary="Who this token is")
def me(request: ApiRequest) -> Caller:
    actor = request.auth
    assert actor.token
    return Caller(
        project=actor.project.slug, role=actor.role, token=actor.token.name, owner=actor.token.owner.name
    )


@router.get("/jobs/{id}", response=JobOut, summary="Follow a job")
def get_job(request: ApiRequest, id: str) -> Job:
    actor = request.auth
    jobs = actor.project.jobs.all()
    return get_object_or_404(jobs.filter(token=actor.token) if actor.is_agent else jobs, pk=id)
