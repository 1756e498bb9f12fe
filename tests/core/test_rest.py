"""What holds on every route."""

import pytest

from memgate.memory.models import Observation
from tests.support.callers import Caller, body

LESSON = {"text": "Refund amounts must be integers in cents, because the ledger rejects floats."}
KEY = {"Idempotency-Key": "one"}


def test_a_repeated_key_gets_the_first_answer(agent, other_agent):
    first, second = (body(agent.post("/observations", LESSON, KEY), 201) for _ in range(2))

    assert first == second
    assert Observation.objects.count() == 1
    assert body(agent.post("/observations", {"text": "Another."}, KEY), 409)["error"]["code"] == "KEY_REUSED"
    assert body(other_agent.post("/observations", LESSON, KEY), 201)["outcome"] == "merged"


def test_a_repeated_key_never_replays_a_revoked_memory(agent, reviewer):
    memory = reviewer.remember(LESSON["text"])
    assert body(agent.post("/recall", {"task": "refund amounts"}, KEY))["memories"]

    reviewer.post(f"/memories/{memory}/revoke", {"reason": "Wrong."})

    assert body(agent.post("/recall", {"task": "refund amounts"}, KEY))["memories"] == []


@pytest.mark.parametrize(
    ("raw", "status", "cause"),
    [
        ("{", 422, "not JSON"),
        ("[]", 422, "JSON object"),
        ('{"text": "a", "confidence": NaN}', 422, "NaN"),
        ('{"text": ' + "[" * 101 + "]" * 101 + "}", 413, "100 deep"),
        ("[" * 200_000, 413, "100 deep"),
        (" " * (4 * 2**20 + 1), 413, "4 MiB"),
    ],
    ids=["cut", "list", "nan", "deep", "very deep", "large"],
)
def test_a_bad_body_names_its_cause(agent, raw, status, cause):
    assert cause in body(agent.post("/observations", raw), status)["error"]["message"]


def test_unknown_routes_methods_and_ids_answer_in_the_error_shape(agent):
    assert body(agent.get("/nothing"), 404)["error"]["code"] == "NOT_FOUND"
    assert body(agent.get("/jobs/job_none"), 404)["error"]["code"] == "NOT_FOUND"
    assert body(agent.get("/observations"), 405)["error"]["code"] == "METHOD_NOT_ALLOWED"
    assert "NUL" in body(agent.get("/memories/a%00b"), 422)["error"]["message"]
    assert body(agent.get("/proposals", limit=501), 422)["error"]["message"].startswith("limit:")


def test_batch_items_count_against_the_rate_limit(project):
    slow = Caller(project, "slow", "agent", requests_per_minute=3)
    body(slow.post("/observations/batch", {"items": [LESSON] * 3}))

    response = slow.get("/me")

    assert body(response, 429)["error"]["retryable"]
    assert 0 < int(response["Retry-After"]) <= 61


def test_the_docs_page_loads_nothing_from_elsewhere(transactional_db, live_server, page):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))

    page.goto(f"{live_server.url}/api/v1/docs")
    page.get_by_text("Report a lesson").wait_for()

    assert [address for address in addresses if not address.startswith((live_server.url, "data:"))] == []
