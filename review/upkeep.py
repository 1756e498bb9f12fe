"""Periodic jobs that keep a neglected queue in sight, and keep it from growing without end."""

from datetime import timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from memgate.checks.portable.plurals import counted
from memgate.core import audit, jobs
from memgate.core.models import Job
from memgate.core.proposals import backlog, states
from memgate.core.proposals.states import Move
from memgate.core.transactions import changing
from memgate.errors import Unavailable

WEBHOOK_SECONDS = 10


def lapse(job: Job) -> dict[str, int]:
    actor, project = jobs.actor_of(job), job.project
    cutoff = timezone.now() - timedelta(days=project.lapse_days)
    with changing(project):
        ids = states.move_all(project.proposals.waiting(cutoff).filter(queued_at__lt=cutoff), Move.LAPSE)
        for proposal_id in ids:
            audit.record(actor, "proposal.lapsed", proposal_id)
    return {"lapsed": len(ids)}


def send_digest(job: Job) -> dict[str, bool]:
    """Sends counts and a link. Unreviewed text stays out of chat, where other agents may read it."""
    project, waiting = job.project, backlog(jobs.actor_of(job))
    if not project.digest_webhook or not waiting.pending:
        return {"sent": False}
    link = settings.PUBLIC_URL + reverse("review:queue", args=[project.slug])
    age = f"{counted(waiting.oldest_days, 'day')} old" if waiting.oldest_days else "from today"
    text = f"memgate: {waiting.pending} waiting for review in {project.slug}; the oldest is {age}. {link}"
    import httpx  # slow to load, and every process loads this module

    try:
        response = httpx.post(project.digest_webhook, json={"text": text}, timeout=WEBHOOK_SECONDS)
    except httpx.HTTPError as error:
        # The address is a secret, and httpx puts it in its messages.
        raise Unavailable(f"The digest webhook could not be reached ({type(error).__name__}).") from None
    if not response.is_success:
        raise Unavailable(f"The digest webhook answered {response.status_code}.")
    return {"sent": True}
