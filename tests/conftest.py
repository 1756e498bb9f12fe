import pgtrigger
import pytest
from django.db.backends.postgresql.operations import DatabaseOperations
from hypothesis import settings as hypothesis_settings

from memgate.core import jobs
from memgate.errors import Unavailable
from memgate.runtime.database import running_database
from memgate.text import embed
from tests.support.callers import Caller, signed_in
from tests.support.tools import missing

pytest_plugins = ["tests.support.browser"]
collect_ignore = ["clients"]  # `make clients` runs them, without a network

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis_settings.load_profile("seeded")

START_SERVERS = (
    "tests/runtime/",
    "tests/test_chain",
    "tests/test_tutorial",
    "tests/agents/test_live",
    "tests/guards/",
)


def pytest_addoption(parser):
    parser.addoption("--screenshots", action="store_true", help="Take the tutorial's pictures anew.")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: (not item.nodeid.startswith(START_SERVERS), item.path))


@pytest.fixture(scope="session", autouse=True)
def _embedding_model():
    try:
        embed.download()
    except Unavailable:
        missing("The embedding model")


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix):
    with running_database():
        yield


@pytest.fixture(scope="session", autouse=True)
def _audit_log_may_be_flushed():
    """Django empties the tables after a transactional test, which the audit log refuses."""
    flush = pgtrigger.ignore("core.AuditEvent:not_truncated")(DatabaseOperations.execute_sql_flush)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DatabaseOperations, "execute_sql_flush", flush)
        yield


@pytest.fixture(autouse=True)
def _jobs_wait_for_run_jobs(monkeypatch):
    """In this process there is no broker. Tests on `Server` go through the real Celery worker."""
    monkeypatch.setattr(jobs, "send", lambda job: None)


@pytest.fixture
def run_jobs(db):
    """Runs queued jobs, and those that they queue, as a worker would. Gives the jobs."""
    from memgate.core.models import Job

    def run(*, may_fail=False):
        ids = []
        while job := Job.objects.filter(state="queued").order_by("pk").first():
            jobs.run(job.pk)
            ids.append(job.pk)
        finished = list(Job.objects.filter(pk__in=ids).order_by("pk"))
        assert may_fail or not [job.error for job in finished if job.state == "failed"]
        return finished

    return run


@pytest.fixture
def project(db):
    from memgate.core.actions import add_project

    return add_project("shop", name="Shop")


@pytest.fixture
def agent(project):
    return Caller(project, "agent", "agent")


@pytest.fixture
def other_agent(project):
    return Caller(project, "other-agent", "agent")


@pytest.fixture
def reviewer(project):
    return Caller(project, "reviewer", "reviewer")


@pytest.fixture
def outsider(db):
    """A reviewer of another team's project."""
    from memgate.core.actions import add_project

    return Caller(add_project("elsewhere", team="others"), "outsider", "reviewer")


@pytest.fixture
def web(reviewer):
    """Django's test client, signed in as the reviewer token's owner."""
    return signed_in(reviewer.actor.user)


@pytest.fixture
def admin(project):
    """A reviewer token whose owner is an admin."""
    from memgate.core.access import Actor
    from memgate.core.actions import add_member

    add_member(Actor.system(project), "admin", "admin")
    return Caller(project, "admin", "reviewer")
