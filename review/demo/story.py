"""What the parts of the sample story share."""

import time
from importlib.resources import files
from typing import Any

import yaml
from django.core.files.base import ContentFile

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Project, Proposal
from memgate.errors import Unavailable
from memgate.intake.actions import start_import
from review.actions import decide
from review.demo.transcripts import transcript
from review.ruling import Ruling

JOB_SECONDS = 300


def read(name: str) -> Any:
    return yaml.safe_load((files(__package__) / name).read_text(encoding="utf-8"))


def approve(reviewer: Actor, proposal: Proposal, **edits: Any) -> None:
    if proposal.is_open:
        override = "Sample data." if proposal.blocking_flags else None
        ruling = Ruling(action="approve", digest=proposal.digest, override=override, **edits)
        decide(reviewer, proposal.pk, ruling)


def import_sessions(agent: Actor, sessions: list[dict[str, Any]]) -> None:
    batch = ""
    for session in sessions:
        file = ContentFile(transcript(session), name=f"{session['name']}.jsonl")
        batch = start_import(agent, file, batch=batch).batch
    finish_jobs(agent.project)


def finish_jobs(project: Project) -> None:
    deadline = time.monotonic() + JOB_SECONDS
    while project.jobs.filter(state__in=jobs.UNFINISHED).exists():
        if time.monotonic() > deadline:
            raise Unavailable("The worker has not finished the sample project's jobs. Run `memgate doctor`.")
        time.sleep(0.1)
    if failed := project.jobs.filter(state=Job.State.FAILED).first():
        raise Unavailable(f"The sample project's job {failed.task} failed: {failed.error}")
