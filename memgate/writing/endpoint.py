"""The worker that sends assignments to the endpoint in `MEMGATE_LLM_*`."""

from typing import Any

from django.db import transaction

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Project
from memgate.core.rest import check_storable
from memgate.errors import Invalid, TooLarge
from memgate.text.writer import Writer, WriterFailed, WriterNonsense, get_writer
from memgate.writing import actions
from memgate.writing.kinds import Budget, Outcome
from memgate.writing.models import Assignment


@transaction.atomic
def wake(project: Project) -> None:
    if get_writer():
        jobs.run_soon(project, work)


def work(job: Job) -> dict[str, Any] | None:
    """Answers one assignment and queues itself again, so that other long jobs get their turn."""
    actor, writer = Actor.system(job.project), get_writer()
    if not writer or jobs.of_task(job.project, work).filter(state=Job.State.RUNNING, pk__lt=job.pk).exists():
        return None
    claims = actions.claim(actor, writer=writer.model or "the endpoint", budget=Budget.STRICT)
    if not claims:
        return None
    [claim] = claims
    try:
        outcome = _ask(actor, writer, claim)
    except (WriterNonsense, Invalid, TooLarge) as error:
        tried = Assignment.objects.get(pk=claim.id).attempts
        (actions.give_up if tried >= actions.TRIES else actions.release)(actor, claim.id)
        result: dict[str, Any] = {"problem": error.message}
    except WriterFailed as error:
        actions.release(actor, claim.id, tried=False)
        return {"assignment": claim.id, "problem": error.message}
    else:
        result = {"kept": outcome.kept, "dropped": outcome.dropped}
    jobs.when_ended(job, lambda: wake(job.project))
    return {"assignment": claim.id, **result}


def _ask(actor: Actor, writer: Writer, claim: actions.Claim) -> Outcome:
    answer = writer.complete(claim.prompt, claim.kind, claim.schema)
    check_storable(answer)
    return actions.answer(actor, claim.id, answer)


def last_problem(project: Project) -> str:
    """Why the endpoint's latest assignment got no answer, if it did not."""
    tried = jobs.of_task(project, work).filter(result__has_key="assignment").order_by("pk").last()
    return str(tried.result.get("problem", "")) if tried and tried.result else ""
