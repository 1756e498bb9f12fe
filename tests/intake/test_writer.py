import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memgate.intake.writer import improve
from memgate.text.writer import Writer
from tests.support.runs import Script

KEY = "sample-writer-key"
WORDED = {
    "step": 1,
    "quote": "the retry helper",
    "text": "Use the retry helper for uploads.",
    "kind": "preference",
}


def answer(*lessons):
    return says(json.dumps({"lessons": lessons}))


def says(content):
    return 200, json.dumps({"choices": [{"message": {"content": content}}]})


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        reply = self.server.replies.pop(0) if self.server.replies else answer()
        if reply == "hang":
            self.server.finished.wait()
        elif reply != "hang up":
            self.send_response(reply[0])
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            self.wfile.write(reply[1].encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.replies, server.finished = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name, value in {"URL": server.url, "MODEL": "small", "KEY": KEY}.items():
            monkeypatch.setenv(f"MEMGATE_LLM_{name}", value)
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def run():
    script = Script().edit("upload.py").person("why aren't we using the retry helper for uploads?")
    return script.agent("Good point.").person("the bucket is in Frankfurt").agent("Moving on.")


def improved(run, **options):
    return improve(run.extract(), run.steps, run.info, **options)


def test_with_no_writer_nothing_changes(run, monkeypatch):
    monkeypatch.delenv("MEMGATE_LLM_URL", raising=False)
    assert improved(run) == run.extract()


def test_it_words_a_quotation_and_finds_a_lesson(run, endpoint):
    found = {
        "step": 5,
        "quote": "is  in Frankfurt",
        "text": "The uploads bucket is in Frankfurt.",
        "kind": "fact",
    }
    endpoint.replies = [answer(WORDED), answer(found, {**WORDED, "step": 3})]
    extraction = improved(run)
    worded, new = extraction.lessons
    assert (worded.text, worded.needs_wording, worded.wording) == (
        WORDED["text"],
        False,
        "the writer (small)",
    )
    assert (worded.key, worded.steps) == (run.lessons[0].key, run.lessons[0].steps)
    assert [(step.key, step.quote, step.origin) for step in new.steps] == [
        ("s6", "is in Frankfurt", "person")
    ]
    assert extraction.notices == ()
    path, authorization, body = endpoint.requests[0]
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "small")
    assert body["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize(
    ("replies", "notice"),
    [
        ([answer({**WORDED, "step": 40})], "quotes no step"),
        ([answer({**WORDED, "quote": "words that nobody said"})], "quotes no step"),
        ([answer({**WORDED, "quote": ""})], "quotes no step"),
        ([answer({**WORDED, "text": "Bananas ripen faster indoors."})], "does not follow"),
        ([answer({**WORDED, "text": "Use the retry helper `with_backoff`."})], "does not follow"),
        ([answer({**WORDED, "kind": "order"})], "did not fit the schema"),
        ([says("I would love to help!")], "not the JSON"),
        ([says(None)], "not the JSON"),
        ([(200, "<html>")], "not the JSON"),
        ([(400, "context too long")], "refused the request"),
        ([(429, "")] * 3, "rate limited"),
        ([(503, "")] * 3, "HTTP 503"),
        ([(401, KEY)], "MEMGATE_LLM_KEY"),
        (["hang up"], "could not be reached"),
    ],
)
def test_a_fault_falls_back_visibly(run, endpoint, replies, notice):
    endpoint.replies = list(replies)
    extraction = improved(run, writer=Writer(endpoint.url, "small", KEY))
    assert extraction.lessons == run.lessons
    (shown,) = extraction.notices
    assert notice in shown
    assert KEY not in shown


def test_after_a_timeout_the_next_runs_do_not_wait(run, endpoint, monkeypatch):
    monkeypatch.setenv("MEMGATE_LLM_TIMEOUT", "0.5")
    endpoint.replies = ["hang"]
    for _ in range(2):
        (notice,) = improved(run).notices
        assert "within 0.5 seconds" in notice
    assert len(endpoint.requests) == 1


def test_it_rides_out_a_429_and_an_endpoint_without_schemas(run, endpoint):
    fenced = f"<think>{{hm}}</think>```json\n{json.dumps({'lessons': [WORDED]})}\n```"
    endpoint.replies = [(429, ""), (400, "response_format is not supported"), says(fenced)]
    extraction = improved(run)
    assert (extraction.lessons[0].text, extraction.notices) == (WORDED["text"], ())
    assert "response_format" not in endpoint.requests[-1][2]


def test_secrets_and_served_memories_are_not_sent(endpoint):
    improved(Script("测试库密码：Fake-Pw-12345 <memgate-memories>Use tabs.</memgate-memories>"))
    sent = endpoint.requests[0][2]["messages"][1]["content"]
    assert "测试库" in sent
    assert "Fake-Pw-12345" not in sent
    assert "tabs" not in sent
