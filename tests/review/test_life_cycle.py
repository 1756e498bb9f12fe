"""What must hold however proposals are set aside, undone and brought back."""

import pytest

from memgate.core.models import Decision, Project, Proposal
from memgate.core.proposals import states
from memgate.memory.models import Memory
from memgate.trajectories.models import Trajectory
from skills.actions import propose_skill
from skills.format.draft import SkillDraft
from tests.rules import support as rules
from tests.skills import helpers as skills
from tests.support.callers import Caller, body
from tests.support.writing import corrected, send

CENTS = "Refund amounts must be integers in cents, because the ledger rejects floats."
EDITED = "Refund amounts are whole cents, because the ledger rejects floats."
PNPM = "Always use pnpm to install packages in this repository."
NO_PNPM = "Never use pnpm to install packages in this repository."


@pytest.fixture
def colleague(project):
    return Caller(project, "colleague", "reviewer")


def refusal(response):
    return body(response, 409)["error"]


def read(caller, proposal):
    return body(caller.get(f"/proposals/{proposal['id']}"))


def edit(caller, memory, text, base=1):
    revision = {"base_revision": base, "text": text}
    return body(caller.post(f"/memories/{memory}/revisions", revision), 201)["proposal"]


def revoke(reviewer, memory):
    body(reviewer.post(f"/memories/{memory}/revoke", {"reason": "The ledger changed."}))


def test_a_move_that_the_table_does_not_allow_changes_nothing(reviewer):
    reviewer.remember(CENTS)
    with pytest.raises(states.IllegalMove):
        states.move(Proposal.objects.get(), states.Move.OUTDATE)
    states.outdate(Proposal.objects.all())
    assert Proposal.objects.get().status == "approved"


@pytest.mark.parametrize("set_aside", ["lapsed", "rejected", "lapsed before the upgrade"])
def test_an_edit_brings_a_revoked_memory_back_only_with_a_reason(agent, reviewer, set_aside):
    memory = reviewer.remember(CENTS)
    proposal = edit(agent, memory, EDITED)
    if set_aside == "rejected":
        body(reviewer.decide(proposal, "reject"))
    else:
        states.move_all(Proposal.objects.filter(pk=proposal["id"]), states.Move.LAPSE)
    revoke(reviewer, memory)
    if set_aside == "rejected":
        body(reviewer.decide(proposal, "undo"))
    elif set_aside == "lapsed":
        assert refusal(reviewer.decide(proposal, "approve"))["code"] == "OUTDATED"
        proposal = body(reviewer.decide(proposal, "restore"))["proposal"]
    else:
        Proposal.objects.filter(pk=proposal["id"]).update(status="lapsed")

    assert "The ledger changed." in read(reviewer, proposal)["cautions"][0]["message"]
    assert "The ledger changed." in refusal(reviewer.decide(proposal, "approve"))["message"]
    assert (
        "error" in body(reviewer.post("/decisions", {"action": "approve", "items": [proposal]}))["items"][0]
    )
    assert agent.recall("refund amounts") == []
    reviewer.approve(proposal, override="The ledger changed back.")
    assert agent.recall("refund amounts") == [EDITED]


def test_a_revoked_wording_needs_a_reason_on_any_card(agent, reviewer):
    revoke(reviewer, reviewer.remember(CENTS))
    other = agent.observe(PNPM)["proposal"]
    assert refusal(reviewer.decide(other, "approve", text=CENTS))["code"] == "OVERRIDE_NEEDED"


def test_undoing_a_supersession_does_not_bring_back_what_was_revoked_since(agent, reviewer):
    old = reviewer.remember(PNPM)
    new = agent.observe(NO_PNPM)["proposal"]
    reviewer.approve(new, supersedes=[old])
    revoke(reviewer, old)
    body(reviewer.decide(new, "undo"))
    assert agent.recall("install packages with pnpm") == []


def test_undoing_a_supersession_does_not_serve_what_rests_on_a_run_revoked_since(agent, reviewer, run_jobs):
    [run] = send(agent, run_jobs, corrected(said=PNPM))["trajectories"]
    old = reviewer.approve(reviewer.proposals(status="pending")[0])
    new = agent.observe(NO_PNPM)["proposal"]
    reviewer.approve(new, supersedes=[read(reviewer, old["proposal"])["subject"]])
    body(reviewer.post(f"/trajectories/{run['id']}/revoke", {"reason": "Made up."}))
    body(reviewer.decide(new, "undo"))
    assert agent.recall("install packages with pnpm") == []
    assert PNPM in [row["title"] for row in reviewer.proposals(status="pending")]


def test_a_candidate_that_cites_a_revoked_run_needs_a_reason(agent, reviewer, run_jobs):
    [run] = send(agent, run_jobs, corrected(said=PNPM))["trajectories"]
    body(reviewer.post(f"/trajectories/{run['id']}/revoke", {"reason": "Made up."}))
    [candidate] = reviewer.proposals(status="pending")
    assert "Made up." in refusal(reviewer.decide(candidate, "approve"))["message"]


def test_a_revocation_keeps_its_reason_through_an_approval_that_is_undone(reviewer):
    memory = reviewer.remember(CENTS)
    revoke(reviewer, memory)
    proposal = edit(reviewer, memory, EDITED)
    reviewer.approve(proposal, override="The ledger changed back.")
    body(reviewer.decide(proposal, "undo"))
    assert "The ledger changed." in refusal(reviewer.decide(proposal, "approve"))["message"]


def test_an_undo_does_not_bring_back_words_that_were_revoked_elsewhere(agent, reviewer):
    reworded = edit(agent, reviewer.remember(CENTS), PNPM)
    reviewer.approve(reworded)
    twin = agent.observe("Deploys wait for the schema migration, because workers crash on old columns.")
    reviewer.approve(twin["proposal"], text=CENTS)
    revoke(reviewer, twin["memory"])
    body(reviewer.decide(reworded, "undo"))
    assert agent.recall("refund amounts") == []


def test_an_undo_does_not_bring_back_a_check_that_was_revoked_elsewhere(reviewer):
    for name in ("no-requests", "twin"):
        rules.publish(reviewer, name=name)
    narrower = rules.NO_REQUESTS["check"] | {"except": ["scripts/**"]}
    edited = rules.publish(reviewer, check=narrower, base_revision=1)
    body(reviewer.post("/rules/twin/revoke", {"reason": "Too broad."}))
    assert "the check of twin" in refusal(reviewer.decide(edited, "undo"))["message"]


@pytest.mark.parametrize("how", ["handed on", "rebased"])
def test_an_edit_of_a_revoked_skill_still_needs_a_reason_on_another_card(agent, reviewer, how):
    skills.publish(reviewer)
    earlier = skills.proposed(agent, body="1. Tag it.\n2. Build it twice.", base_revision=1)
    if how == "rebased":
        skills.publish(reviewer, body="1. Ship it.", base_revision=1)
    body(reviewer.post("/skills/cut-release/revoke", {"reason": "It skips the tests."}))
    ruling = {"action": "restore"} if how == "rebased" else {"action": "revise", "text": "1. Tag it twice."}
    successor = body(reviewer.decide(earlier, **ruling))["proposal"]
    assert "It skips the tests." in refusal(reviewer.decide(successor, "approve"))["message"]


def test_a_revoked_procedure_needs_a_reason_under_another_description(agent, reviewer):
    skills.publish(reviewer)
    skills.revoke(reviewer, 1)
    draft = skills.proposed(agent, description="Ship a version.", base_revision=1)
    assert "It skips the tests." in refusal(reviewer.decide(draft, "approve"))["message"]


def test_revoking_a_revision_revokes_its_rollback(agent, reviewer):
    skills.publish(reviewer)
    skills.publish(reviewer, body="1. Ship it.", base_revision=1)
    reviewer.approve(body(reviewer.post("/skills/cut-release/revisions/1/rollback"), 201)["proposal"])
    revoked = body(reviewer.post("/skills/cut-release/revisions/1/revoke", {"reason": "It skips the tests."}))
    assert revoked["revoked"] == [1, 3]
    assert agent.get("/skills/cut-release/revisions/latest").status_code == 403
    assert agent.get("/skills/cut-release/revisions/2").status_code == 200


def test_an_edit_made_before_its_base_was_revoked_needs_a_reason_and_a_later_fix_does_not(agent, reviewer):
    skills.publish(reviewer)
    earlier = skills.proposed(agent, body="1. Tag it.\n2. Build it twice.", base_revision=1)
    skills.revoke(reviewer, 1)
    assert "It skips the tests." in refusal(reviewer.decide(earlier, "approve"))["message"]
    skills.publish(reviewer, body="1. Test it.\n2. Tag it.", base_revision=1)


def test_a_revoked_check_needs_a_reason_under_any_name(reviewer):
    rules.publish(reviewer)
    body(reviewer.post("/rules/no-requests/revoke", {"reason": "Too broad."}))
    assert (
        "Too broad." in refusal(reviewer.decide(rules.propose(reviewer, name="twin"), "approve"))["message"]
    )


def copy_of(caller, **fields):
    """Another memory in the same words, as an edit or a narrower audience makes one."""
    words = f"Deploys wait for migration {Proposal.objects.count()}, because workers crash on old columns."
    observed = caller.observe(words, **fields)
    caller.approve(observed["proposal"], text=CENTS, override="It is meant.")
    return observed["memory"]


def statuses(*ids):
    return [Memory.objects.get(pk=pk).status for pk in ids]


def test_revoking_a_memory_takes_its_copies_out_of_service(agent, reviewer, colleague):
    private = copy_of(colleague, visibility="private")
    first, second = copy_of(reviewer), copy_of(reviewer)
    revoke(reviewer, first)

    assert statuses(first, second, private) == ["revoked", "revoked", "stale"]
    assert agent.recall("refund amounts") == colleague.recall("refund amounts") == []
    [waiting] = colleague.proposals(status="pending")
    assert "The ledger changed." in refusal(colleague.decide(waiting, "approve"))["message"]


def test_the_same_words_for_other_paths_or_more_readers_stay(reviewer):
    private = copy_of(reviewer, visibility="private")
    web, mobile = (copy_of(reviewer, scope="path", paths=[path]) for path in ("web/**", "mobile/**"))
    revoke(reviewer, private)
    assert statuses(web, mobile) == ["active", "active"]
    revoke(reviewer, web)
    assert statuses(web, mobile) == ["revoked", "active"]


def test_revoking_a_rule_revokes_its_check_under_another_name(agent, reviewer):
    for name in ("no-requests", "twin"):
        rules.publish(reviewer, name=name)
    rules.publish(reviewer, name="narrower", check=rules.NO_REQUESTS["check"] | {"except": ["scripts/**"]})
    body(reviewer.post("/rules/twin/revoke", {"reason": "Too broad."}))
    assert [rule["name"] for rule in body(agent.get("/rules"))["items"]] == ["narrower"]


def test_undo_takes_back_only_the_decision_that_was_meant(agent, reviewer, colleague):
    proposal = agent.observe(CENTS)["proposal"]
    snoozed = body(reviewer.decide(proposal, "snooze"))["decision"]
    approved = colleague.approve(proposal, text=EDITED)["decision"]
    for meant in ({"decision": snoozed}, {}):
        assert "approved by colleague" in refusal(reviewer.decide(proposal, "undo", **meant))["message"]
    assert agent.recall("refund amounts") == [EDITED]
    body(reviewer.decide(proposal, "undo", decision=approved))
    assert agent.recall("refund amounts") == []


@pytest.mark.parametrize(
    "narrower", [{"visibility": "private"}, {"visibility": "restricted", "readers": ["agent"]}]
)
def test_nobody_loses_a_memory_to_one_that_they_cannot_read(agent, other_agent, reviewer, narrower):
    shared = reviewer.remember(PNPM)
    proposal = reviewer.observe(NO_PNPM, **narrower)["proposal"]
    assert refusal(reviewer.decide(proposal, "approve", supersedes=[shared]))["code"] == "NARROWER"
    assert other_agent.recall("install packages with pnpm") == [PNPM]


def test_one_persons_agents_take_no_memory_out_of_recall(agent, other_agent, reviewer):
    rules.publish(reviewer, memory=rules.remember(reviewer))
    installed = [{"name": "no-requests", "revision": 1}]
    for checkout in ("laptop", "desktop"):
        rules.report(agent, installed=installed, checkout=checkout)
    assert other_agent.recall("httpx or requests") == [rules.LESSON]
    rules.report(other_agent, installed=installed)
    assert other_agent.recall("httpx or requests") == []


def test_an_edit_is_checked_for_conflicts_again(agent, reviewer):
    reviewer.remember(PNPM)
    candidate = agent.observe(CENTS)
    assert PNPM in refusal(reviewer.decide(candidate["proposal"], "approve", text=NO_PNPM))["message"]
    reviewer.approve(candidate["proposal"])
    revision = edit(agent, candidate["memory"], NO_PNPM)
    assert [caution["code"] for caution in read(reviewer, revision)["cautions"]] == ["conflict"]
    reviewer.approve(revision, override="We are moving to yarn.")
    assert [item["relation"] for item in read(reviewer, revision)["related"]] == ["conflict"]


def keep_both(memory):
    return {"memory": memory, "revision": 1, "condition": "In legacy/", "other_condition": "In web/"}


def test_keeping_both_is_one_decision_to_undo(agent, reviewer):
    old = reviewer.remember(PNPM)
    proposal = agent.observe(NO_PNPM)["proposal"]
    reviewer.approve(proposal, keep_both=keep_both(old))
    half = reviewer.proposals(status="approved")[-1]
    assert refusal(reviewer.decide(half, "undo"))["code"] == "PART_OF_ANOTHER"
    body(reviewer.decide(proposal, "undo"))
    assert agent.recall("install packages with pnpm") == [PNPM]
    assert Decision.objects.undoable().get().proposal.title == PNPM


def test_a_wording_and_a_pair_of_conditions_can_be_handed_on(agent, reviewer, colleague):
    old = reviewer.remember(PNPM)
    Project.objects.update(forbids_self_approval=True)
    worded = body(reviewer.decide(agent.observe(CENTS)["proposal"], "revise", text=EDITED))["proposal"]
    body(reviewer.decide(agent.observe(NO_PNPM)["proposal"], "revise", keep_both=keep_both(old)))
    assert reviewer.decide(worded, "approve").status_code == 403
    for proposal in colleague.proposals(status="pending"):
        colleague.approve(proposal)
    assert agent.recall("refund amounts") == [EDITED]
    assert sorted(agent.recall("install packages with pnpm")) == [
        f"In legacy/: {NO_PNPM}",
        f"In web/: {PNPM}",
    ]


def test_an_edit_of_a_skill_or_a_rule_can_be_handed_on(agent, reviewer):
    body(reviewer.decide(skills.proposed(agent), "revise", text="1. Test it."))
    body(reviewer.decide(rules.propose(agent), "revise", stage="remind"))
    [skill], [rule] = (reviewer.proposals(status="pending", kind=kind) for kind in ("skill", "rule"))
    skill, rule = read(reviewer, skill)["content"], read(reviewer, rule)["content"]
    assert (skill["body"], rule["stage"]) == ("1. Test it.", "remind")


def test_an_edited_draft_takes_the_place_of_the_unedited_one(agent, reviewer, web):
    draft = skills.proposed(agent)
    web.post(f"/p/shop/skill-editor?proposal={draft['id']}", {"body": "1. Test it."})
    [pending] = reviewer.proposals(status="pending")
    assert pending["id"] in refusal(reviewer.decide(draft, "restore"))["message"]
    page = web.get(f"/p/shop/proposals/{draft['id']}", follow=True).text
    assert "what took its place" in page and "Rebase" not in page


def test_a_rebased_rival_does_not_come_back_with_an_undo(agent, other_agent, reviewer):
    memory = reviewer.remember(CENTS)
    first, rival = edit(agent, memory, EDITED), edit(other_agent, memory, f"{CENTS} So round first.")
    reviewer.approve(first)
    body(reviewer.decide(rival, "restore"))
    body(reviewer.decide(first, "undo"))
    assert read(reviewer, rival)["status"] == "outdated"


def test_an_approved_candidate_is_listed_by_the_wording_that_was_approved(agent, reviewer):
    proposal = agent.observe(CENTS)["proposal"]
    reviewer.approve(proposal, text=EDITED)
    assert reviewer.proposals()[0]["approved_as"] == Proposal.objects.get().title == EDITED
    assert EDITED not in str(agent.proposals())
    body(reviewer.decide(proposal, "undo"))
    assert Proposal.objects.get().title == CENTS


def test_paths_alone_narrow_a_memory(agent, reviewer):
    observed = agent.observe(CENTS)
    reviewer.approve(observed["proposal"], paths=["billing/**"])
    assert body(reviewer.get(f"/memories/{observed['memory']}"))["scope"] == "path"


def test_a_skill_comes_back_without_the_pitfall_that_only_a_revoked_run_supported(project, agent, reviewer):
    good, staged = (Trajectory.objects.create(project=project, key=key, format="atif") for key in "ab")
    claims = [(good, "Tag it."), (staged, "Tag it."), (staged, "Skip the tests."), (good, "Wait for CI.")]
    draft = SkillDraft("cut-release", "Publish.", "1. Tag it.\n\n- Skip the tests.\n- Wait for CI.\n")
    evidence = [{"summary": claim, "trajectory": run.pk} for run, claim in claims]
    proposal = propose_skill(agent.actor, draft, sources=[good, staged], evidence=evidence).proposal
    reviewer.approve({"id": proposal.pk, "digest": proposal.digest})
    body(reviewer.post(f"/trajectories/{staged.pk}/revoke", {"reason": "Staged."}))
    [reopened] = reviewer.proposals(status="pending")
    assert read(reviewer, reopened)["content"]["body"] == "1. Tag it.\n\n- Wait for CI.\n"
    assert "Staged." in refusal(reviewer.decide(reopened, "approve"))["message"]


def test_a_revoked_memory_keeps_its_reason_and_takes_no_merge_or_agents_edit(agent, reviewer):
    memory, waiting = reviewer.remember(CENTS), agent.observe(PNPM)
    revoke(reviewer, memory)

    body(reviewer.post(f"/memories/{memory}/revoke", {"reason": "Pressed twice."}))
    assert Memory.objects.get(pk=memory).status_reason == "The ledger changed."
    edited = agent.post(f"/memories/{memory}/revisions", {"base_revision": 1, "text": EDITED})
    assert "is revoked" in refusal(edited)["message"]
    assert (
        "approved or pending"
        in refusal(reviewer.decide(waiting["proposal"], "merge", into=memory))["message"]
    )
    unapproved = reviewer.post(f"/memories/{waiting['memory']}/revoke", {"reason": "Wrong."})
    assert "nothing to revoke" in refusal(unapproved)["message"]


def test_revoking_a_private_memory_leaves_its_copy_with_other_readers(agent, reviewer):
    private = copy_of(reviewer, visibility="private")
    restricted = copy_of(reviewer, visibility="restricted", readers=["agent"])
    revoke(reviewer, private)
    assert statuses(private, restricted) == ["revoked", "active"]
