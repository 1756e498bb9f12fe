import os
import signal
import subprocess
import sys

import psutil
import psycopg
import pytest

from memgate.errors import Unavailable
from memgate.runtime.binaries import programs
from memgate.runtime.cluster import Cluster
from memgate.runtime.database import revive_database, running_database
from memgate.runtime.startup import connect
from tests.support.server import eventually, free_port

INSERT = """
import psycopg
from memgate.runtime.database import running_database
with running_database() as url, psycopg.connect(url) as connection:
    connection.execute("SELECT pg_advisory_xact_lock(1)")
    connection.execute("CREATE TABLE IF NOT EXISTS visits (); INSERT INTO visits DEFAULT VALUES")
"""


@pytest.fixture(scope="module")
def awkward_home(tmp_path_factory):
    """Closed to other accounts, and too long for a socket's path."""
    return tmp_path_factory.mktemp("database") / ("Ada's 数据, 100% " + "long " * 20).strip()


@pytest.fixture(autouse=True)
def cluster(awkward_home, monkeypatch):
    monkeypatch.setenv("MEMGATE_HOME", str(awkward_home))
    monkeypatch.delenv("DATABASE_URL", raising=False)
    return Cluster(awkward_home)


def query(url, sql):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchone()[0] if cursor.description else None


def test_racing_commands_share_one_server_and_the_last_stops_it(cluster):
    racers = [subprocess.Popen([sys.executable, "-c", INSERT]) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    assert not cluster.is_alive()
    with running_database() as url:
        with running_database():
            pass
        assert query(url, "SELECT count(*) FROM visits") == 3
    assert not cluster.is_alive()


def test_the_server_has_pgvector_no_port_and_no_privileges(cluster):
    with running_database() as url:
        assert query(url, "SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'") == 1
        assert query(url, "SELECT to_tsvector('english', '支付，退款')::text") == "'支付':1 '退款':2"
        assert query(url, "SHOW listen_addresses") == ""
        assert psutil.Process(cluster.pid()).uids().effective != 0
        assert cluster.home.stat().st_mode & 0o777 == 0o700


def test_committed_rows_survive_kill_9_and_a_reused_process_number(cluster):
    with running_database() as url:
        query(url, "CREATE TABLE kept AS SELECT 7 AS number")
        assert not revive_database()
        os.kill(cluster.pid(), signal.SIGKILL)
        eventually(lambda: not cluster.is_alive())
        pid_file = cluster.data / "postmaster.pid"
        pid_file.write_bytes(b"%d\n%s" % (os.getpid(), pid_file.read_bytes().partition(b"\n")[2]))
        assert revive_database()
        assert query(url, "SELECT number FROM kept") == 7


def test_a_process_that_joins_a_dead_server_starts_it_and_says_so(cluster, capsys):
    with running_database():
        with running_database():
            assert "had stopped" not in capsys.readouterr().err
        os.kill(cluster.pid(), signal.SIGKILL)
        eventually(lambda: not cluster.is_alive())
        with running_database() as url:
            assert query(url, "SELECT 7") == 7
    assert "PostgreSQL had stopped" in capsys.readouterr().err


def test_a_server_that_cannot_start_shows_its_log(cluster):
    with running_database():
        pass
    settings = cluster.data / "postgresql.auto.conf"
    settings.write_text("work_mem = 'plenty'\n")
    try:
        with pytest.raises(Unavailable, match="plenty"), running_database():
            pass
    finally:
        settings.write_text("")


def test_a_failed_download_says_what_to_do(tmp_path, monkeypatch, empty_mirror):
    monkeypatch.setenv("MEMGATE_CACHE", str(tmp_path))
    monkeypatch.setenv("MEMGATE_CONDA_CHANNEL", f"{empty_mirror}/conda-forge")
    monkeypatch.delenv("MEMGATE_POSTGRES_BIN", raising=False)
    for _ in range(2):  # the first failure must not pass for an installation
        with pytest.raises(Unavailable, match=r"(?s)Could not download PostgreSQL.*MEMGATE_POSTGRES_BIN"):
            programs()


def test_a_named_bin_folder_needs_no_download(tmp_path, monkeypatch, empty_mirror):
    monkeypatch.setenv("MEMGATE_POSTGRES_BIN", str(programs()))
    monkeypatch.setenv("MEMGATE_CACHE", str(tmp_path))
    monkeypatch.setenv("MEMGATE_CONDA_CHANNEL", empty_mirror)
    with running_database() as url:
        assert query(url, "SELECT 1") == 1
    monkeypatch.setenv("MEMGATE_POSTGRES_BIN", str(tmp_path))
    with pytest.raises(Unavailable, match="has no initdb"):
        programs()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ada:hunter2@127.0.0.1:{port}/memgate",
        "ada:hunter2",
        "postgresql://ada:a@hunter2@127.0.0.1:{port}/memgate",
        "password=hunter2",
    ],
)
def test_a_bad_database_url_is_named_without_its_password(cluster, monkeypatch, url):
    monkeypatch.setenv("DATABASE_URL", url.format(port=free_port()))
    with running_database(), pytest.raises(Unavailable, match="DATABASE_URL") as raised:
        assert not cluster.is_alive()
        connect()
    assert "hunter2" not in raised.value.message
