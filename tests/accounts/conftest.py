import pytest

from tests.accounts.provider import CLIENT_ID, CLIENT_SECRET, running_provider
from tests.accounts.support import member


@pytest.fixture(autouse=True)
def _quick_hashing(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def root(project):
    return member(project, "root", "admin", on="installation")


@pytest.fixture
def lead(project):
    return member(project, "lead", "admin")


@pytest.fixture(scope="session")
def _provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def provider(_provider, monkeypatch):
    monkeypatch.setenv("MEMGATE_OIDC_ISSUER", _provider.url)
    monkeypatch.setenv("MEMGATE_OIDC_CLIENT_ID", CLIENT_ID)
    monkeypatch.setenv("MEMGATE_OIDC_CLIENT_SECRET", CLIENT_SECRET)
    _provider.reset()
    return _provider
