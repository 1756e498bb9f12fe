"""The spool, sending through the real client to the application in this process."""

import httpx
import pytest

from memgate.client import Client
from memgate.client.connect.spool import Spool
from memgate.client.connection import Connection
from memgate.errors import Unauthenticated, Unavailable
from memgate.memory.models import Observation
from memgate.trajectories.models import Step
from tests.trajectories.logs import ClaudeLog, as_text, write_lines

URL = "http://127.0.0.1:8470"
NOTES = ["Refund amounts are whole cents, never floats.", "The staging queue drops messages over 256 KB."]


@pytest.fixture
def spool(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_STATE_HOME", "MEMGATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    return Spool(Connection(tmp_path, URL, "shop"))


@pytest.fixture
def send(spool, agent, client, monkeypatch):
    def send(token=agent.token, *, reply_is_lost=False):
        def answer(request):
            content, kind = request.read(), request.headers["content-type"]
            headers = {name: request.headers.get(name) for name in ("authorization", "idempotency-key")}
            given = {name: value for name, value in headers.items() if value}
            reply = client.generic(request.method, request.url.path, content, kind, headers=given)
            if reply_is_lost:
                raise httpx.ReadError("The connection was reset")
            return httpx.Response(reply.status_code, content=reply.content)

        monkeypatch.setattr(httpx, "HTTPTransport", lambda **_: httpx.MockTransport(answer))
        with Client(URL, token) as server:
            return spool.send(server)

    return send


def test_a_bad_token_or_a_lost_reply_neither_loses_nor_repeats_an_observation(spool, send):
    for note in NOTES:
        spool.add_observation({"text": note})

    with pytest.raises(Unauthenticated):
        send("made-up-token")
    with pytest.raises(Unavailable):
        send(reply_is_lost=True)
    assert (len(spool.waiting()), Observation.objects.count()) == (2, 1)

    assert send() == {"sent": 2}
    assert sorted(Observation.objects.values_list("text", flat=True)) == NOTES
    assert not spool.waiting() and not spool.refused.exists()


def test_a_damaged_item_is_kept_aside_and_holds_up_no_other(spool, send):
    for note in NOTES:
        spool.add_observation({"text": note})
    entry = spool.waiting()[0] / "entry.json"
    entry.write_text(cut := entry.read_text()[:-3])

    assert send() == {"refused": 1, "sent": 1}
    assert (spool.refused / entry.parent.name / "entry.json").read_text() == cut
    assert Observation.objects.get().text == NOTES[1]


def test_a_transcript_arrives_with_its_late_lines_though_its_file_is_gone(spool, send, tmp_path, run_jobs):
    log = ClaudeLog().say("Tidy the invoices page.")
    file = write_lines(tmp_path / "session.jsonl", log.records)
    spool.add_transcript(file, None, cited_only=False)
    with file.open("a") as growing:
        growing.write(as_text(log.reply("It is tidy.").records[1:]))
    file.unlink()

    assert send() == {"sent": 1}
    run_jobs()
    assert [step.text for step in Step.objects.order_by("number")] == [
        "Tidy the invoices page.",
        "It is tidy.",
    ]


def test_the_prompts_stand_in_for_a_transcript_that_cannot_be_read(spool, send, tmp_path, run_jobs):
    (file := tmp_path / "session.jsonl").write_text('{"shape": "unheard of"}\n')
    prompts = {"session_id": "one", "messages": [{"role": "user", "content": "Tidy the invoices page."}]}
    spool.add_transcript(file, prompts, cited_only=False)

    assert send() == {"sent": 1}
    run_jobs()
    assert Step.objects.get().text == "Tidy the invoices page."
