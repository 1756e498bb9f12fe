import sys
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from memgate.core import jobs
from memgate.core.access import Actor
from memgate.core.models import Job, Tick
from memgate.errors import Invalid
from memgate.intake.actions import start_import
from tests.support.callers import body


def echo(job):
    return job.arguments


def refuse(job):
    raise Invalid("Line 3 is damaged.")


def crash(job):
    raise RuntimeError("a secret")


@pytest.fixture
def sent(monkeypatch):
    ids = []
    monkeypatch.setattr(jobs, "send", lambda job: ids.append(job.pk))
    return ids


def test_a_job_runs_once_and_only_its_own_agent_follows_it(agent, other_agent):
    job = jobs.enqueue(agent.actor, f"{__name__}.echo", {"a": 1})

    jobs.run(job.pk)
    jobs.run(job.pk)

    assert body(agent.get(f"/jobs/{job.pk}")) == {
        "id": job.pk,
        "state": "done",
        "progress": 1,
        "result": {"a": 1},
        "error": None,
    }
    assert Job.objects.get().attempts == 1
    assert other_agent.get(f"/jobs/{job.pk}").status_code == 404


@pytest.mark.parametrize(
    ("task", "attempts", "error"),
    [
        ("refuse", 1, "Line 3 is damaged."),
        ("crash", 3, "Unexpected RuntimeError. The server's log has the details."),
    ],
)
def test_a_job_fails_visibly(project, run_jobs, task, attempts, error):
    jobs.enqueue(Actor.system(project), f"{__name__}.{task}")

    [job] = run_jobs(may_fail=True)

    assert (job.state, job.attempts, job.error) == ("failed", attempts, error)


def test_a_job_whose_worker_died_is_sent_again_when_its_lease_ends(project, sent):
    job = jobs.enqueue(Actor.system(project), f"{__name__}.echo")
    Job.objects.update(state="running", attempts=1)
    jobs.tick()
    jobs.run(job.pk)
    assert (sent, Job.objects.get().state) == ([], "running")

    Job.objects.update(lease_until=timezone.now())
    jobs.tick()
    jobs.run(job.pk)

    assert (sent, Job.objects.get().state) == ([job.pk], "done")


def test_an_upload_is_kept_until_its_jobs_end_is_on_record(agent, monkeypatch):
    upload = start_import(agent.actor, ContentFile(b"- Always use pnpm, never npm.\n", name="AGENTS.md"))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(jobs, "_end", lambda *_, **__: sys.exit())
        jobs.run(upload.job_id)
    Job.objects.update(lease_until=timezone.now())

    jobs.run(upload.job_id)

    assert Job.objects.get(pk=upload.job_id).state == "done"
    assert not upload.folder.exists()


def test_every_periodic_job_starts_once_when_due_and_succeeds(project, run_jobs):
    jobs.tick()
    assert not Job.objects.exists()
    Tick.objects.update(at=timezone.now() - timedelta(days=30))

    jobs.tick()
    jobs.tick()

    tasks = [job.task for job in run_jobs()]
    assert "review.upkeep.lapse" in tasks
    assert len(tasks) == len(set(tasks))


def test_readiness_waits_for_a_worker(db, client):
    assert body(client.get("/readyz"), 503)["missing"] == ["worker"]
    jobs.tick(["default"])
    assert body(client.get("/readyz"), 503)["missing"] == ["worker"]
    jobs.tick(["long"])
    assert body(client.get("/readyz")) == {"status": "ready"}
