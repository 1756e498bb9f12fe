"""Erasing words from the items that hold them without being built on one another."""

import re
from contextlib import contextmanager, nullcontext

import pytest
from click.testing import CliRunner
from django.urls import reverse

from benchmarks.redaction import filled
from memgate.cli.erase import erase as command
from memgate.core import audit, jobs
from memgate.core.access import Actor
from memgate.core.actions import make_sign_in_path
from memgate.core.erasure.searches import Search, values_in
from memgate.core.models import Job
from memgate.memory.models import Memory, Neighbour
from memgate.runtime import startup
from memgate.text.recent import Recent
from memgate.text.redact import plain, structured
from memgate.trajectories.models import Step
from review.erasure import scanning
from review.erasure.models import SecretScan
from tests.rules import support as rules
from tests.skills import helpers as skills
from tests.support.browser import serious_violations, sign_in_by_link
from tests.support.callers import body, signed_in
from tests.support.database import columns_holding
from tests.support.procedures import Script
from tests.support.trajectories import stored

SECRET = filled("‹alnum 30›", seed=1)[0]
LESSON = f"Always open the staging gateway with {SECRET} before a deploy."
CENTS = "Refund amounts must be integers in cents, because the ledger rejects floats."


def erase(caller, memory, **options):
    return body(caller.post(f"/memories/{memory}/erase", options))


def effects(listed):
    return sorted((each["kind"], each["effect"]) for each in listed)


def spread(agent, admin, said):
    """Puts what is `said` in one item of each kind, none of them built on another."""
    stored(agent, Script("run", "Deploy").shell(f"deploy {said}", "Done.").agent("It is out.").run)
    lesson = {"text": f"Refunds go through the ledger, see {said}"}
    edited = body(agent.post("/observations", lesson, {"Idempotency-Key": "a"}), 201)
    admin.approve(edited["proposal"], text=CENTS, reason=f"Took out {said}")
    cited = agent.observe("Releases are cut on Tuesdays.", evidence=[{"kind": "doc", "quote": said}])
    Memory.objects.filter(pk=cited["memory"]).update(cues={"commands": [f"release {said}"]})
    skills.publish(admin, body=f"1. Run `deploy {said}`.", files=[{"path": "notes.md", "content": said}])
    rules.publish(admin, message=f"Use httpx, as in {said}")
    rules.report(agent, hits=[rules.hit("s", subject=said)])
    entries = [{"kind": "output", "text": f"{'Long. ' * 10}{said} and more"}]
    body(agent.post("/tasks", {"goal": f"Try {said}", "entries": entries}, {"Idempotency-Key": "b"}), 201)
    Job.objects.filter(pk=jobs.enqueue(Actor.system(admin.actor.project), scanning.scan).pk).update(
        state="done", result={"failures": [f"Cannot read {said}"]}
    )


def test_duplicates_and_conflicts_are_listed_and_erased_when_asked(agent, admin):
    memory = admin.remember(LESSON)
    duplicate = agent.observe(f"Before a deploy, open the staging gateway with {SECRET.lower()}.")["memory"]
    conflict = agent.observe(f"Never open the staging gateway with {SECRET} before a deploy.")["memory"]
    harmless = agent.observe("Never open the staging gateway before a deploy.")["memory"]
    assert {"duplicate", "conflict"} <= set(Neighbour.objects.values_list("relation", flat=True))

    assert {each["id"] for each in erase(admin, memory, dry_run=True)["others"]} == {duplicate, conflict}
    assert Memory.objects.get(pk=memory).status == "active"
    assert [each["id"] for each in erase(admin, memory, also=[duplicate])["others"]] == [conflict]
    assert erase(admin, memory, also="all", words=[SECRET])["others"] == []

    assert columns_holding(SECRET) == set()
    assert Memory.objects.exclude(status="erased").get().pk == harmless


def test_every_kind_of_item_loses_the_words_in_one_step(project, agent, admin):
    memory = admin.remember(LESSON)
    spread(agent, admin, SECRET)
    assert len(columns_holding(SECRET)) > 15

    listed = erase(admin, memory, dry_run=True)
    done = erase(admin, memory, also="all")

    kinds = ["memory", "memory", "rule", "skill", "trajectory"]
    assert effects(listed["others"]) == [(kind, "words_erased") for kind in kinds]
    assert effects(done["affected"]) == [("memory", "erased"), *effects(listed["others"])]
    assert (done["others"], done["steps"]) == ([], 1)
    assert columns_holding(SECRET[:6]) == set()
    assert audit.first_broken_event(project) is None
    assert agent.recall("refund amounts in cents") == [CENTS]
    assert Step.objects.last().text == "It is out."
    assert body(agent.get("/skills"))["items"] == [] and rules.exported(agent) == {}
    assert {each["kind"] for each in admin.proposals(status="pending")} >= {"skill", "rule"}


def test_with_no_value_to_go_by_neighbours_that_share_a_word_are_listed(agent, admin):
    memory = admin.remember("Always open the staging gateway with quillfeather before a deploy.")
    agent.observe("Never open the staging gateway with quillfeather before a deploy.")
    agent.observe(CENTS)

    assert effects(erase(admin, memory, also="all")["affected"]) == [("memory", "erased")] * 2
    assert columns_holding("quillfeather") == set()


def test_hidden_items_are_not_shown_and_lose_only_the_items_own_words(reviewer, admin):
    memory = admin.remember(LESSON)
    alone = erase(admin, memory, dry_run=True)
    private = reviewer.remember(f"My own gateway takes {SECRET}, says Quillfeather.", visibility="private")

    assert erase(admin, memory, dry_run=True) == alone
    assert erase(admin, memory, dry_run=True, also="all", words=["quillfeather"]) == alone
    assert reviewer.post(f"/memories/{private}/erase", {"also": "all"}).status_code == 403
    assert admin.post(f"/memories/{memory}/erase", {"words": ["a"]}).status_code == 422

    assert erase(admin, memory, also=["unseen"], words=["quillfeather"]) == alone
    assert Memory.objects.get(pk=private).text == "My own gateway takes […], says Quillfeather."
    assert columns_holding(SECRET) == set()


def test_the_page_lists_the_others_and_says_what_is_left(agent, admin):
    memory = admin.remember(LESSON)
    other = agent.observe(f"The value {SECRET} is also good for Jana Quillfeather's sandbox.")["memory"]
    named = agent.observe("Invoices of JANA-QUILLFEATHER are sent by post.")["memory"]
    address, page = reverse("erasure:memory", args=["shop", memory]), signed_in(admin.actor.user)

    def offered(response):
        return set(re.findall(r'name="also" value="(mem_\w+)"', response.text))

    assert offered(page.get(address)) == {other}
    assert offered(page.post(address, {"words": "Jana Quillfeather"})) == {other, named}
    assert page.post(address, {"words": "J"}).status_code == 422
    assert "1 other item still holds" in page.post(address, {"confirmation": "erase"}, follow=True).text

    chosen = {"confirmation": "erase", "words": "Jana Quillfeather", "also": [other, named]}
    assert "still hold" not in page.post(address, chosen, follow=True).text
    assert columns_holding(SECRET) | columns_holding("quillfeather") == set()


@contextmanager
def redacting_nothing():
    """As an earlier release did, for some secrets."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "_DETECTORS", ())
        patch.setattr(structured, "read_name", lambda name: None)
        patch.setattr(plain, "_recent", Recent(plain._redact))
        yield


def scan(project, run_jobs):
    job = jobs.enqueue(Actor.system(project), scanning.scan_if_due)
    run_jobs()
    return Job.objects.get(pk=job.pk).result


def test_stored_text_is_scanned_after_an_upgrade_and_its_secrets_erased(
    project, agent, admin, run_jobs, monkeypatch
):
    with redacting_nothing():
        spread(agent, admin, f"STRIPE_KEY={SECRET}")
        live = admin.remember(f"Billing tests need STRIPE_KEY={SECRET} and a running ledger.")
    agent.observe(f"The sandbox also takes {SECRET} on Fridays.")
    assert body(admin.get("/secrets"))["scanned_at"] is None

    assert scan(project, run_jobs) == {"shared": 6}
    assert scan(project, run_jobs) == {}
    found = body(admin.get("/secrets"))
    assert [each["steps"] for each in found["items"] if each["steps"]] == [[2]]
    assert SECRET not in str(found)

    done = body(admin.post("/secrets/erase", {"items": "all"}))

    assert (done["others"], body(admin.get("/secrets"))["items"]) == ([], [])
    assert columns_holding(SECRET[:6]) == set()
    memory = Memory.objects.get(pk=live)
    assert (memory.status, memory.text) == (
        "stale",
        "Billing tests need STRIPE_KEY=[…] and a running ledger.",
    )
    monkeypatch.setattr(scanning, "RULES_VERSION", scanning.RULES_VERSION + 1)
    assert scan(project, run_jobs) == {"shared": 0}


def test_the_secrets_page_erases_only_what_is_ticked(agent, admin, run_jobs):
    call = Script("one", "Deploy").call("deploy", "Done.").run
    call.steps[1].arguments["env"] = {"DB_PASSWORD": "plainword"}
    with redacting_nothing():
        run = stored(agent, call)
        agent.observe(f"Billing tests need STRIPE_KEY={SECRET} and a running ledger.")
    address, page = reverse("erasure:secrets", args=["shop"]), signed_in(admin.actor.user)
    assert "under way" in page.post(reverse("erasure:scan", args=["shop"]), follow=True).text
    run_jobs()

    assert "Password, in step" in page.get(address).text
    assert page.post(address, {"also": run, "confirmation": "yes"}).status_code == 422
    done = page.post(address, {"also": run, "confirmation": "erase"}, follow=True)

    assert "1 other item still holds a secret" in done.text
    assert columns_holding("plainword") == set() != columns_holding(SECRET)


def test_what_was_redacted_on_arrival_is_not_found_again(project, agent, admin, run_jobs):
    spread(agent, admin, f"STRIPE_KEY={SECRET}")
    Memory.objects.update(cues={})  # these two were stored directly
    Step.objects.blank()
    scan(project, run_jobs)
    assert SecretScan.objects.get().found == []


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (f"Use `admin:{SECRET}`.", [SECRET]),
        (f"See https://acme.io/hook/{SECRET}?x=1", [SECRET]),
        ("Log in with Summer.Breeze24! Account 4400123456.", ["Summer.Breeze24", "4400123456"]),
        ("Use python3.12, primary-500 and src/v2/api.py since 9fceb02d of 2026-01-05T10:00:00Z.", []),
    ],
)
def test_values_are_told_from_language(text, values):
    assert values_in([text]) == values


def test_a_phrase_is_found_whatever_its_case_and_punctuation():
    assert Search(["Zoë Quill", "王小明"]).scrub("ZOË_quill, zoë.\n请查王小明") == "[…], zoë.\n请查[…]"


def test_an_admin_ticks_what_goes_in_a_browser(live_server, transactional_db, agent, admin, page, run_jobs):
    memory = admin.remember(LESSON)
    agent.observe(f"Never open the staging gateway with {SECRET} before a deploy.")
    with redacting_nothing():
        spread(agent, admin, f"STRIPE_KEY={SECRET}")
    scanning.start(admin.actor)
    run_jobs()
    sign_in_by_link(page, live_server.url + make_sign_in_path(admin.actor.user))
    page.get_by_role("link", name="Secrets").click()
    assert serious_violations(page) == []

    page.goto(live_server.url + reverse("erasure:memory", args=["shop", memory]))
    assert serious_violations(page) == []
    page.get_by_label("All of them").check()
    page.get_by_label("Type “erase” to confirm").fill("erase")
    page.get_by_role("button", name="Erase for good").click()
    page.get_by_text("The memory is erased.").wait_for()

    assert columns_holding(SECRET) == set()
    page.goto("about:blank")


def test_the_command_lists_private_items_by_id_and_erases_them(reviewer, admin, monkeypatch):
    monkeypatch.setattr(startup, "installation", nullcontext)
    memory = admin.remember(LESSON)
    private = reviewer.remember(f"My own gateway takes {SECRET}.", visibility="private")
    arguments = ["memory", memory, "--project", "shop"]

    assert f"{private}: still holds the words" in CliRunner().invoke(command, arguments, input="n").output
    assert CliRunner().invoke(command, [*arguments, "--all", "--yes"]).exit_code == 0
    assert columns_holding(SECRET) == set()


def test_the_tasks_of_a_skills_trial_lose_the_words(agent, admin):
    memory, proposal = admin.remember(LESSON), skills.proposed(agent)
    report = skills.trial_report(proposal, task=f"Release it with {SECRET}.")
    body(admin.post("/skills/cut-release/trials", report), 201)
    assert any("setting" in str(column) for column in columns_holding(SECRET))

    erase(admin, memory, also="all")

    assert columns_holding(SECRET) == set()
    assert [each["id"] for each in admin.proposals(status="pending")] == [proposal["id"]]
