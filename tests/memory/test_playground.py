from django.urls import reverse

from memgate.memory.models import Observation, RecallDay, Serving
from review.dashboard.figures import Figures
from tests.support.browser import scrolls_sideways, serious_violations
from tests.support.callers import Caller, body

CENTS = "Refund amounts must be integers in cents, because the ledger rejects floats."
PROTO = "Never edit the generated files in proto/gen; run `make proto` instead."


def tried(web, **fields):
    response = web.post(reverse("memory:playground", args=["shop"]), fields)
    assert response.status_code == 200
    return response


def test_it_says_why_a_memory_was_not_returned_and_counts_nothing(web, agent, reviewer):
    memory = reviewer.remember(CENTS, paths=["api/**"])

    def why(**fields):
        return tried(web, memory=memory, token=agent.actor.token_id, **fields).context["asked"][0].why

    assert why(task="refund amounts") == "Returned."
    assert "paths cover none" in why(task="refund amounts", paths="web/App.vue")
    assert "budget" in why(task="refund amounts", budget=2)
    assert "and needs" in why(task="write a limerick about herons")
    body(reviewer.post(f"/memories/{memory}/revoke", {"reason": "No longer so."}))
    assert "revoked" in why(task="refund amounts")
    assert not Serving.objects.exists() and not RecallDay.objects.exists()


def test_it_does_not_show_another_users_private_memory(web, project):
    other = Caller(project, "other", "reviewer")
    memory = other.remember(CENTS, visibility="private")

    response = tried(web, task="refund amounts", token=other.actor.token_id, memory=memory)

    assert "ledger" not in response.text
    assert "only shared memories were tried" in response.text


def test_a_multilingual_model_is_suggested_when_it_is_needed(web, reviewer):
    reviewer.remember(CENTS)
    assert "MEMGATE_EMBEDDER" not in tried(web).text

    reviewer.remember("提交代码之前必须先运行回归测试")
    assert "MEMGATE_EMBEDDER" in tried(web).text


def test_playground_and_dashboard_in_a_browser(reviewer_page, agent, other_agent, reviewer):
    memory = reviewer.remember(CENTS)
    reviewer.approve(agent.observe(PROTO)["proposal"], text=f"{PROTO} Then commit.")
    for caller, task in ((agent, "refund amounts"), (other_agent, "refunds in cents"), (agent, "herons")):
        caller.recall(task)
    body(agent.post(f"/memories/{memory}/feedback", {"rating": "wrong"}))
    figures, page = Figures(reviewer.actor), reviewer_page

    assert [bar.value for bar in figures.funnel().bars] == [2, 2, 2, 2, 1, 0]
    charts = (figures.recalls(), figures.edits(), figures.reuse(), figures.ratings(), figures.staleness())
    assert [chart.headline for chart in charts] == ["67%", "50%", "50%", "100%", "0%"]

    page.get_by_role("link", name="Playground").click()
    page.get_by_label("Task", exact=True).fill("refund amounts")
    page.get_by_role("button", name="Recall").click()
    page.get_by_role("link", name=CENTS).wait_for()
    assert serious_violations(page) == []
    page.get_by_role("link", name="Dashboard").click()
    page.get_by_text("67%").wait_for()
    assert serious_violations(page) == []
    page.set_viewport_size({"width": 390, "height": 844})
    assert not scrolls_sideways(page)


def test_relapses_are_counted_on_each_side_of_a_rule(agent, reviewer):
    memory = reviewer.remember("Use pnpm, never npm, to install packages.")

    def relapse(session):
        agent.observe("Use pnpm, never npm, to install packages.", session=session)
        Observation.objects.filter(session=f"session:{session}").update(relapse=True)

    relapse("one")
    relapse("two")
    rule = {"name": "no-npm", "message": "Use pnpm.", "stage": "remind", "memory": memory}
    rule |= {"check": {"kind": "command", "argv": ["npm", "install"]}}
    rule |= {"violations": [{"text": "npm install"}], "allowed": [{"text": "pnpm install"}]}
    reviewer.approve(body(reviewer.post("/rules", rule), 201)["proposal"])
    relapse("three")

    assert [bar.value for bar in Figures(reviewer.actor).relapses().bars] == [2, 1, 0]
