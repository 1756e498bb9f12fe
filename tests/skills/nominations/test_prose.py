import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from skills.distil import distil
from skills.nominations.prose import improved
from tests.support.procedures import release

DRAFT = distil([release("1.0.0").run, release("1.1.0").run])
STEPS = [entry.text for entry in DRAFT.support if entry.section == "Steps"]


@pytest.fixture
def writer_says(monkeypatch):
    answer = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": json.dumps(answer)}}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("MEMGATE_LLM_URL", f"http://127.0.0.1:{server.server_port}/v1")
        yield answer.update
        server.shutdown()


def test_the_writer_may_reword_a_step_but_not_its_command(writer_says):
    steps = [step.replace("Run ", "Now run ").replace("public", "restricted") for step in STEPS]
    writer_says(description="Release the widgets package.", steps=steps)
    draft, note = improved(DRAFT)
    assert draft.description == "Release the widgets package."
    assert "Now run `git tag" in draft.body
    assert "restricted" not in draft.body
    assert f"{len(STEPS) - 1} of {len(STEPS)} steps" in note


def test_nonsense_leaves_the_template_wording_and_says_so(writer_says):
    writer_says(poem="Roses are red")
    draft, note = improved(DRAFT)
    assert draft == DRAFT
    assert "did not fit the schema" in note
