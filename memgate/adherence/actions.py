"""The job that keeps judgements up to date, and a reviewer's correction of one."""

from django.db import transaction

from memgate.adherence import acting, assignments, surveying
from memgate.adherence.models import AGENTS_OWN, CAME_UP, Judge, Judgement
from memgate.core import audit, jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Project, Role
from memgate.core.transactions import changing
from memgate.errors import Invalid, NotFound
from memgate.memory.actions import find_memory
from memgate.trajectories.models import Step
from memgate.writing.actions import lock_planning


def keep_up(job: Job) -> dict[str, int]:
    if read := surveying.survey(job.project):
        with transaction.atomic():
            lock_planning(job.project)
            assignments.plan_anew(job.project)
    return {"sessions": read} | acting.act(job)


def keep_up_soon(project: Project) -> None:
    jobs.run_soon(project, keep_up)


def correct(actor: Actor, memory_id: str, judgement_id: int, result: str, number: int | None) -> None:
    """`number` is of a step in the run that the judgement cites, or else in the session's first."""
    actor.require(Role.REVIEWER)
    with changing(actor.project):
        rows = actor.project.judgements.trusted().filter(memory=find_memory(actor, memory_id))
        if not (row := rows.filter(pk=judgement_id).first()):
            raise NotFound("That session is no longer among this memory's.")
        before = row.result
        row.settle(result, _step(row, number) if result in CAME_UP else None, Judge.REVIEWER)
        row.save()
        audit.record(
            actor, "memory.judged", memory_id, trajectory=row.trajectory_id, was=before, result=result
        )
        acting.soon(actor.project)


def _step(row: Judgement, number: int | None) -> Step:
    run = row.step.trajectory if row.step else row.trajectory
    step = run.steps.filter(number=number or 0, kind__in=AGENTS_OWN, rewound=False).first()
    if not step:
        raise Invalid("step: Give the number of the call or reply in which the agent followed or broke it.")
    return step
