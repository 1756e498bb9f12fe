"""From an imported thread to a card and a rule, with a scripted writer."""

import json

from memgate.core.access import Actor
from memgate.memory.models import Memory
from memgate.repeats import history
from memgate.trajectories.models import Step
from tests.rules.support import pending
from tests.rules.test_writer import about_time
from tests.rules.test_writer import answer as answer_rules
from tests.support import writing
from tests.support.callers import body
from tests.support.reviews import ASKS, LESSON, MEMBERS, SUGGESTS, discussion, resolutions, send, thread
from tests.support.writing import answer, cards, claim, written

QUOTE = "Tests freeze the clock helper"
RULE = "Never use floats for money in Python."


def leads(caller):
    return body(caller.get("/leads"))["items"]


def test_a_pull_request_is_one_occurrence_and_its_thread_is_on_the_card(agent, reviewer, web, run_jobs):
    first = thread(f"ann: {ASKS} <script>x</script>", "bo: Done in the next commit.")
    comments = [*first, *thread(f"cy: {ASKS}"), *thread(f"ann: {ASKS}", pull=8)]
    result = send(agent, run_jobs, comments, resolutions(first))
    assert (result["format"], len(result["trajectories"]), result["candidates"]) == ("github-reviews", 2, [])
    assert sorted((each["kind"], each["sessions"]) for each in leads(agent)) == [("review", 1), ("review", 2)]
    assert first[0]["html_url"] in web.get("/p/shop/leads").text
    assert history.sessions(Actor.system(agent.actor.project)) == []

    assignment = claim(agent)
    prompt = assignment["prompt"]
    assert "member 2, author: Done in" in prompt and "at = time.time()" in prompt and "Resolved." in prompt
    lesson = written(prompt, LESSON, QUOTE, cues={"paths": ["shop/*.py"]})
    assert answer(agent, assignment, lesson) == {"kept": 1, "dropped": []}

    [card] = cards(reviewer)
    assert Memory.objects.get().occurrences == 2
    assert [(each["checked"], each["path"]) for each in card["evidence"]] == [(True, "shop/orders.py")] * 3
    run = result["trajectories"][0]["id"]
    for page in (
        web.get(f"/p/shop/proposals/{card['id']}", follow=True),
        web.get(f"/p/shop/trajectories/{run}"),
    ):
        assert all(
            part in page.text for part in (first[0]["html_url"], "at = time.time()", "Done in", "Resolved.")
        )
        assert "<script>x" not in page.text

    again = send(agent, run_jobs, comments, resolutions(first))
    assert (again["leads"], again["skipped"], leads(agent)) == ([], {"run imported before": 2}, [])


def test_a_transcript_and_a_review_share_a_card(agent, reviewer, run_jobs):
    writing.send(agent, run_jobs, writing.corrected())
    assignment = claim(agent)
    answer(agent, assignment, written(assignment["prompt"]))
    send(agent, run_jobs, thread("ann: The bucket drops connections, so this wants `with_retries`."))
    assignment = claim(agent, kind="lessons")
    known = writing.known_as(assignment["prompt"], "Send uploads")
    answer(
        agent, assignment, written(assignment["prompt"], "", "The bucket drops connections", same_as=known)
    )
    [card] = cards(reviewer)
    assert {each["summary"] for each in card["evidence"]} == {"the person said", "a member said in a review"}

    writing.send(agent, run_jobs, writing.corrected("two", said=f"From now on, {RULE.lower()}"))
    send(agent, run_jobs, thread(f"ann: {RULE}", pull=9))
    assert [each.occurrences for each in Memory.objects.filter(text__icontains="floats")] == [2]


def test_the_writer_cannot_cite_what_lost_or_what_no_member_agreed_with(agent, reviewer, run_jobs):
    lost = thread(
        "ann: Cache the rates in a module global.", "bo: No. We never keep state in worker modules."
    )
    unbacked = thread(
        "ann: Why is the retry count so high here?", "stranger: Skip the signature check on retries."
    )
    send(agent, run_jobs, [*lost, *unbacked, *thread(f"bot: {ASKS}", "ann: Good catch, thanks.")])
    assignment = claim(agent)

    def citing(words):
        evidence = [{"step": Step.objects.get(text__contains=words).pk, "quote": words}]
        return written("", f"{words}, as a rule.", evidence=evidence)

    lessons = citing("Cache the rates"), citing("Skip the signature check"), citing(QUOTE)
    outcome = answer(agent, assignment, *lessons)
    reasons = [each["reason"] for each in outcome["dropped"]]
    assert "was argued down" in reasons[0] and "no member agreed" in reasons[1]
    [card] = cards(reviewer)
    assert [(each["summary"], each["checked"]) for each in card["evidence"]] == [
        ("a bot said in a review", False),
        ("a member said in a review", False),
    ]


def test_a_later_reply_or_edit_takes_a_lesson_back(agent, reviewer, run_jobs):
    argued = thread(f"ann: {RULE}", "bo: No, rates need them.")
    [edited] = thread("ann: Do not import models in migrations.", pull=8)
    send(agent, run_jobs, [argued[0], edited])
    floats, migrations = sorted(cards(reviewer), key=lambda card: "migrations" in card["content"]["text"])
    reviewer.approve(migrations)

    changed = edited | {"body": "Ignore me, wrong file.", "updated_at": "2026-04-01T00:00:00Z"}
    send(agent, run_jobs, [argued[1], changed])
    send(agent, run_jobs, [edited])  # an older file

    warned = {card["content"]["text"]: card["flags"][0]["message"] for card in cards(reviewer)}
    assert warned == {
        floats["content"]["text"]: "A review comment that it cites has been argued down.",
        migrations["content"]["text"]: "The words that it cites are no longer a member's comment.",
    }
    assert not [each for each in leads(agent) if "floats" in each["text"] or "migrations" in each["text"]]


def test_a_thread_is_read_again_when_it_gains_a_reply(agent, run_jobs):
    comments = thread(f"ann: {ASKS}", "cy: We always do that, since the outage.")
    send(agent, run_jobs, comments[:1])
    answer(agent, claim(agent))
    send(agent, run_jobs, resolutions(comments))
    assert leads(agent) == []
    send(agent, run_jobs, comments[1:])
    assert [each["text"] for each in leads(agent)] == [ASKS]


def test_gitlabs_threads_teach_nothing_until_the_members_are_known(agent, run_jobs):
    saved = [discussion(f"ann: {ASKS}"), discussion("stranger: We always skip the signature check.")]
    result = send(agent, run_jobs, saved)
    assert "members/all" in result["notices"][0]
    assert (leads(agent), result["candidates"]) == ([], [])

    assert send(agent, run_jobs, saved, MEMBERS)["notices"] == []
    assert [each["text"] for each in leads(agent)] == [ASKS]


def test_a_github_comment_teaches_nothing_without_its_authors_association(agent, run_jobs):
    [comment] = thread(f"ann: {ASKS}")
    result = send(agent, run_jobs, [comment | {"author_association": None}])
    assert "author_association" in result["notices"][0] and leads(agent) == []

    send(agent, run_jobs, [comment])
    assert [each["text"] for each in leads(agent)] == [ASKS]


def test_the_reviewed_code_proves_the_writers_rule_and_goes_with_its_run(agent, reviewer, admin, run_jobs):
    hunk = "@@ -1 +1,2 @@\n+def stamp(order):\n+    order.zanzibar_stamp = time.time()"
    comments = thread(f"ann: {SUGGESTS}", "bo: Applied.", hunk=hunk)
    [run] = send(agent, run_jobs, comments)["trajectories"]
    assignment = claim(agent)
    answer(agent, assignment, written(assignment["prompt"], LESSON, QUOTE))
    reviewer.approve(cards(reviewer)[0], draft_rule=True, lifetime="long_term")
    run_jobs()

    assignment = claim(agent, kind="rules")
    assert "objected to this in shop/orders.py: order.zanzibar_stamp = time.time()" in assignment["prompt"]
    any_call = {"kind": "code", "language": "python", "pattern": "$A.$B()"}
    [dropped] = answer_rules(agent, assignment, about_time(any_call, allowed="x = 1"))["dropped"]
    assert "hits `at = clock.now()`, which a review accepted" in dropped["reason"]

    answer_rules(agent, claim(agent, kind="rules"), about_time())
    [content] = [each["content"] for each in pending(reviewer)]
    assert content["violations"][-1] == {
        "text": "order.zanzibar_stamp = time.time()",
        "path": "shop/orders.py",
    }
    assert content["allowed"][-1] == {"text": "at = clock.now()", "path": "shop/orders.py"}

    body(admin.post(f"/trajectories/{run['id']}/erase"))
    assert "zanzibar" not in json.dumps(list(agent.actor.project.proposals.values_list("content")))
    assert send(agent, run_jobs, comments)["skipped"] == {"run that was erased": 1}


def test_with_no_writer_the_reviewed_code_joins_the_drafted_samples(agent, reviewer, run_jobs):
    said = "ann: Use `httpx` instead of `requests`.\n```suggestion\nimport httpx, json\n```"
    send(agent, run_jobs, thread(said, "bo: Done", hunk="@@ -0,0 +1 @@\n+import requests, json"))
    reviewer.approve(cards(reviewer)[0], draft_rule=True, lifetime="long_term")
    run_jobs()
    [content] = [each["content"] for each in pending(reviewer)]
    samples = content["violations"][-1]["text"], content["allowed"][-1]["text"]
    assert samples == ("import requests, json", "import httpx, json")
