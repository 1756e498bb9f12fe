from datetime import timedelta

from django.utils import timezone

from memgate.memory.models import Memory
from tests.support.callers import body

TESTS = "Run pytest with `-p no:cacheprovider`, because the fixtures folder is read-only."
PAYMENTS = "Amounts in the ledger are whole cents, never floats."
CHINESE = "数据库迁移必须先在预发环境执行，再合并。"
PREFERENCE = "I prefer short answers that lead with the conclusion."


def brief(caller, **query):
    return body(caller.get("/briefs", **query))


def test_the_tree_leads_from_topics_to_evidence(agent, reviewer):
    reviewer.remember(TESTS, evidence=[{"kind": "command", "summary": "It failed with EROFS."}])
    reviewer.remember(CHINESE)
    reviewer.remember(PAYMENTS, paths=["src/payments/**"], tags=["Money"])
    reviewer.remember("Modules here import nothing from scripts.", paths=["src/*.py"], tags=["money"])

    topics = {topic["name"]: topic["count"] for topic in brief(agent)["topics"]}
    assert topics == {"database": 1, "money": 2, "testing": 1, "src/": 2}
    assert [topic["name"] for topic in brief(agent, topic="src")["topics"]] == ["src/payments/"]
    [memory] = brief(agent, topic="testing")["overview"]
    assert (memory["text"], memory["revision"]) == (TESTS, 1)
    assert "EROFS" in body(agent.get(f"/briefs/evidence/{memory['id']}"))["text"]
    assert agent.get("/briefs", topic="nothing").status_code == 404


def test_a_brief_holds_only_what_its_reader_is_served(agent, reviewer, outsider):
    agent.observe("The importer needs `--batch` for files over a gigabyte.")
    revoked, expired = reviewer.remember(TESTS), reviewer.remember(CHINESE)
    private = reviewer.remember(PREFERENCE, kind="preference", visibility="private")
    assert brief(agent)["count"] == 2

    body(reviewer.post(f"/memories/{revoked}/revoke", {"reason": "Wrong."}))
    Memory.objects.filter(pk=expired).update(expires_at=timezone.now() - timedelta(seconds=1))

    assert brief(agent)["text"] == "# Shop\n\nApproved memories: 0."
    assert [memory["text"] for memory in brief(reviewer)["profile"]] == [PREFERENCE]
    assert brief(reviewer, topic="@reviewer")["count"] == 1
    assert agent.get("/briefs", topic="@reviewer").status_code == 404
    assert brief(outsider)["count"] == 0
    for memory in (revoked, expired, private):
        assert agent.get(f"/briefs/evidence/{memory}").status_code == 404


def test_repeating_a_brief_is_an_echo(agent, reviewer):
    reviewer.remember(TESTS)
    brief(agent, session="one")
    assert agent.observe(TESTS, session="one")["outcome"] == "echo"


def test_the_page_shows_text_as_text(reviewer, web):
    memory = reviewer.remember("Write <b>bold</b> with the Strong component.", tags=["a&b"])
    page = web.get("/p/shop/briefs").content.decode()
    assert "&lt;b&gt;bold" in page
    assert "?topic=a%26b" in page
    assert f"/memories/{memory}" in web.get("/p/shop/briefs", {"topic": "a&b"}).content.decode()
