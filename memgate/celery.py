"""Celery carries only job ids. What a job is, and how far it has got, lives in the `Job` table."""

import os

from celery import Celery
from django.utils.module_loading import import_string

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memgate.settings")

app = Celery("memgate")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="memgate.run_job")
def run_job(job_id: str) -> None:
    import_string("memgate.core.jobs.run_in_worker")(job_id)
