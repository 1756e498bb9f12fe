"""Loaded before Django, so that the tests never touch a real installation."""

import gc
import os
import shutil
import tempfile

import pytest

for _name in list(os.environ):
    own = ("MEMGATE_CACHE", "MEMGATE_SAMPLES", "MEMGATE_POSTGRES_BIN")
    if _name.startswith(("MEMGATE_", "CELERY_", "DATABASE_URL")) and _name not in own:
        del os.environ[_name]

HOME = os.environ["MEMGATE_HOME"] = tempfile.mkdtemp(prefix="memgate-tests-")
os.environ["DJANGO_SETTINGS_MODULE"] = "memgate.settings"
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright's synchronous API keeps an event loop running
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(20_000)  # as the server does


@pytest.hookimpl(trylast=True)
def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)
