import pytest
from django.test.testcases import LiveServerThread

from memgate.client import Client


class StoppableServer:
    """The application over real HTTP, with an outage on demand."""

    def __init__(self):
        self.port, self.thread, self.clients = 0, None, []

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        self.thread = LiveServerThread("127.0.0.1", lambda application: application, port=self.port)
        self.thread.daemon = True
        self.thread.start()
        self.thread.is_ready.wait()
        assert not self.thread.error
        self.port = self.thread.port

    def stop(self):
        while self.clients:
            self.clients.pop().close()
        if self.thread:
            self.thread.terminate()
        self.thread = None

    def client(self, caller):
        self.clients.append(Client(self.url, caller.token))
        return self.clients[-1]


@pytest.fixture
def http_server(transactional_db):
    server = StoppableServer()
    server.start()
    yield server
    server.stop()
