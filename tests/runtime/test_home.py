from concurrent.futures import ThreadPoolExecutor

import pytest

from memgate import home
from memgate.errors import Unavailable
from memgate.runtime.database import database_url


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMGATE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("MEMGATE_SECRET_KEY", raising=False)
    monkeypatch.delenv("DATABASE_URL", raising=False)
    return tmp_path / "home"


def test_asking_where_things_are_creates_nothing(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMGATE_CACHE", str(tmp_path / "cache"))
    assert (home.home(), home.cache()) == (folder, tmp_path / "cache")
    assert database_url().startswith("postgresql://")
    assert list(tmp_path.iterdir()) == []


def test_racing_processes_agree_on_one_private_secret_key(folder):
    with ThreadPoolExecutor(8) as pool:
        (key,) = set(pool.map(lambda _: home.secret_key(), range(8)))
    assert len(key) >= 50
    assert [(file.name, file.stat().st_mode & 0o777) for file in folder.iterdir()] == [("secret-key", 0o600)]
    assert folder.stat().st_mode & 0o777 == 0o700


def test_a_given_secret_key_is_not_written_down(folder, monkeypatch):
    monkeypatch.setenv("MEMGATE_SECRET_KEY", "given")
    assert home.secret_key() == "given"
    assert not folder.exists()


def test_a_home_that_cannot_be_made_names_the_setting(folder):
    folder.touch()
    with pytest.raises(Unavailable, match="Set MEMGATE_HOME"):
        home.make_home()
