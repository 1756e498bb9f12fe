import json
import os
import signal
import socket
import ssl
import subprocess
from contextlib import closing

import httpx
import psutil
import pytest

from memgate.runtime.cluster import Cluster
from memgate.runtime.database import running_database
from tests.runtime.probes import LESSON, observe, query, run_jobs, signed_in_browser
from tests.support.server import Server, eventually, is_running
from tests.support.tools import program


@pytest.fixture(scope="module")
def installation(tmp_path_factory, empty_mirror):
    """It cannot get its model, and runs from a folder whose packages would shadow ours."""
    folder = tmp_path_factory.mktemp("serve")
    for package in ("skills", "review"):
        (folder / package).mkdir()
        (folder / package / "__init__.py").write_text("raise SystemExit('the wrong package')")
    no_model = {"HF_ENDPOINT": empty_mirror, "MEMGATE_EMBEDDER": "example/absent"}
    with Server(folder, env=no_model | {"MEMGATE_WEB_PROCESSES": "2"}, cwd=folder) as server:
        yield server


@pytest.fixture
def server(installation):
    return installation if installation.process.poll() is None else installation.start()


def test_it_prints_a_link_that_signs_in_and_keeps_the_token_private(server):
    assert server.sign_in_link.startswith(server.url)
    with closing(signed_in_browser(server, server.sign_in_link)) as browser:
        assert browser.get("/p/default/settings").url.path == "/p/default/settings"
    assert server.agent_token not in server.output
    assert (server.home / "local.json").stat().st_mode & 0o777 == 0o600


def test_without_the_model_it_says_so_and_recalls_by_full_text(server):
    assert "Could not download the embedding model" in server.output
    assert "full text only" in server.output
    assert "degraded" in httpx.get(f"{server.url}/readyz", trust_env=False).json()
    proposal = observe(server)
    decision = {"action": "approve", "digest": proposal["digest"]}
    reviewer = server.api(server.add_token("ada", "reviewer"))
    reviewer.post(f"/proposals/{proposal['id']}/decision", json=decision).raise_for_status()
    assert LESSON in server.run("recall", "run the payment tests after migrations", "--json").stdout
    assert "sure fit" in server.run("recall", "commit this", "--automatic").stderr


def test_a_body_of_unstated_length_is_read(server):
    body = json.dumps({"text": "Refunds go through the ledger service, never straight to the bank."}).encode()
    reply = server.api().post(
        "/observations", content=iter([body[:9], body[9:]]), headers={"Content-Type": "application/json"}
    )
    assert reply.status_code == 201, reply.text


def test_a_query_typed_in_chinese_is_accepted(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall("GET /healthz?q=退款 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 200")


def test_its_web_processes_count_a_tokens_requests_together(server):
    headers = {"Authorization": f"Bearer {server.add_token('limited', 'agent', 'default')}"}
    query(server, "UPDATE core_token SET requests_per_minute = 3 WHERE name = 'limited'")
    statuses = []
    children = psutil.Process(server.process.pid).children()
    for resting in [each for each in children if each.status() != "zombie" and "web" in each.cmdline()]:
        resting.suspend()  # so that the other one answers
        try:
            statuses += [
                httpx.get(f"{server.url}/api/v1/me", headers=headers, trust_env=False, timeout=60).status_code
                for _ in range(2)
            ]
        finally:
            resting.resume()

    assert statuses == [200, 200, 200, 429]


def test_metrics_are_off_without_their_token(server):
    assert server.status("/metrics") == 404


def test_a_second_serve_points_to_the_first(server):
    second = server.run("serve", "--port", 0, check=False)
    assert second.returncode == 1
    assert f"{server.url} (process {server.process.pid})" in second.stderr
    assert server.status() == 200


def test_a_busy_port_is_refused_before_anything_is_installed(server, tmp_path):
    other = Server(tmp_path)
    refused = other.run("serve", "--port", server.port, check=False)
    assert refused.returncode == 1
    assert refused.stderr.startswith(f"Error: Port {server.port} is already in use")
    assert not Cluster(other.home).data.exists()


def test_it_comes_back_at_once_after_kill_9_and_then_stops_whole_on_ctrl_c(server):
    proposal = observe(server, "Amounts are integers in minor units, because floats lose cents.")
    token, first_link, orphans = server.agent_token, server.sign_in_link, server.descendants()
    server.stop(signal.SIGKILL)
    server.start()
    assert server.agent_token == token
    assert server.sign_in_link != first_link
    assert server.api().get(f"/proposals/{proposal['id']}").status_code == 200

    started = server.descendants()
    os.killpg(server.process.pid, signal.SIGINT)  # as a terminal sends it
    assert server.process.wait(90) == 0
    eventually(lambda: not any(map(is_running, orphans + started)), 10)
    assert "Traceback" not in server.output


def test_the_parts_run_alone_with_tls_and_outlive_no_supervisor(installation, tmp_path):
    installation.stop()
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=memgate", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    shared = {"MEMGATE_HOME": str(installation.home), "MEMGATE_EMBEDDER": "none"}
    tls = {"MEMGATE_TLS_CERT": str(certificate), "MEMGATE_TLS_KEY": str(key)}
    with (
        Server(tmp_path / "web", "web", env=shared | tls) as web,
        Server(tmp_path, "worker", env=shared) as worker,
    ):
        run_jobs(installation, "default", "long")
        trust = ssl.create_default_context(cafile=certificate)
        assert httpx.get(f"https://127.0.0.1:{web.port}/readyz", verify=trust, trust_env=False).is_success

        started = web.descendants() + worker.descendants()
        assert web.stop(signal.SIGTERM) == 0
        worker.stop(signal.SIGKILL)
        eventually(lambda: not any(map(is_running, started)), 60)
    assert not Cluster(installation.home).is_alive()


def test_sigterm_during_the_first_start_leaves_nothing_running(tmp_path, monkeypatch):
    server = Server(tmp_path).launch()
    eventually(lambda: list(server.home.glob("postgres*/PG_VERSION")))
    started = server.descendants()
    assert server.stop() == 0
    eventually(lambda: not any(map(is_running, started)), 10)
    assert "Traceback" not in server.output
    monkeypatch.setenv("MEMGATE_HOME", str(server.home))
    monkeypatch.delenv("DATABASE_URL", raising=False)
    with running_database():
        assert query(server, "SELECT 1") == [(1,)]
