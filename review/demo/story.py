"""What the parts of the sample story share."""

import io
import time
import zipfile
from collections.abc import Mapping
from typing import Any

from django.core.files.base import ContentFile

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Project, Proposal
from memgate.errors import Unavailable
from memgate.intake.actions import start_import
from review import sample
from review.actions import decide
from review.ruling import Ruling

JOB_SECONDS = 300


def read(name: str) -> Any:
    return sample.read(name, __package__)


def proposal_about(project: Project, kind: str, words: str) -> Proposal:
    finish_jobs(project)
    standing = project.proposals.filter(status__in=[Proposal.Status.PENDING, Proposal.Status.APPROVED])
    return standing.filter(kind=kind, title__contains=words).earliest("pk")


def approve(reviewer: Actor, proposal: Proposal, **edits: Any) -> None:
    if proposal.is_open:
        override = "Sample data." if proposal.blocking_flags else None
        ruling = Ruling(action="approve", digest=proposal.digest, override=override, **edits)
        decide(reviewer, proposal.pk, ruling)


def import_files(agent: Actor, name: str, files: Mapping[str, bytes]) -> None:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    start_import(agent, ContentFile(packed.getvalue(), name=f"{name}.zip"))
    finish_jobs(agent.project)


def finish_jobs(project: Project) -> None:
    deadline = time.monotonic() + JOB_SECONDS
    while project.jobs.filter(state__in=jobs.UNFINISHED).exists():
        if time.monotonic() > deadline:
            raise Unavailable("The worker has not finished the sample project's jobs. Run `memgate doctor`.")
        time.sleep(0.1)
    if failed := project.jobs.filter(state=Job.State.FAILED).first():
        raise Unavailable(f"The sample project's job {failed.task} failed: {failed.error}")
