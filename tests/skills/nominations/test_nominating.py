import pytest

from memgate.trajectories.models import Step
from tests.support.callers import body
from tests.support.procedures import Script, refund, release
from tests.support.trajectories import stored


@pytest.fixture
def releases(agent):
    return [stored(agent, release(f"1.{minor}.0").run) for minor in range(3)]


def nominate(caller, ids, **fields):
    return body(caller.post("/trajectories/nominations", {"trajectories": ids, **fields}), 201)["proposal"]


@pytest.fixture
def distilled(reviewer, run_jobs):
    def approve_and_run(nomination):
        job = reviewer.approve(nomination)["job"]
        run_jobs()
        return body(reviewer.get(f"/jobs/{job}"))["result"]

    return approve_and_run


def test_an_approved_nomination_becomes_a_draft_and_then_a_skill(agent, reviewer, releases, distilled):
    nomination = nominate(agent, releases, name="cut-release")
    assert (nomination["kind"], nomination["status"]) == ("trajectory", "pending")
    assert agent.decide(nomination, "approve").status_code == 403
    assert reviewer.proposals(kind="skill") == []

    draft = distilled(nomination)["proposal"]
    assert body(agent.get("/skills"))["items"] == []
    evidence = body(reviewer.get(f"/proposals/{draft['id']}"))["evidence"]
    tagging = [item for item in evidence if "git tag" in item["summary"]]
    commands = [
        Step.objects.get(trajectory=item["trajectory"], number=item["step"]).command for item in tagging
    ]
    assert commands == ["git tag v1.0.0", "git tag v1.1.0", "git tag v1.2.0"]

    reviewer.approve(draft)
    assert "`git tag v<version>`" in body(agent.get("/skills/cut-release/revisions/1"))["body"]
    assert body(agent.post("/skills/match", {"task": "Cut release 3.0.0 of widgets"}))["skills"]


def test_a_nomination_fixes_last_step_and_outcome(agent, reviewer, distilled):
    script = release("1.0.0")
    trajectory = stored(agent, script.run)
    nomination = nominate(agent, [trajectory], name="cut-release")
    stored(agent, script.shell("git push --force").run)
    body(reviewer.post(f"/trajectories/{trajectory}/outcome", {"outcome": "failure"}))
    text = body(reviewer.get(f"/proposals/{distilled(nomination)['proposal']['id']}"))["content"]["body"]
    assert "From a single run, which succeeded" in text
    assert "--force" not in text


def test_no_skill_gives_the_reason_and_the_lessons(agent, reviewer, distilled):
    runs = [
        Script("a", "Set up the site").stopped("npm install", "use pnpm").shell("pnpm install").run,
        Script("b", "Rename the logo").shell("git mv a.svg b.svg").run,
    ]
    result = distilled(nominate(agent, [stored(agent, run) for run in runs]))
    assert result["proposal"] is None
    assert "only 1 of 2" in result["reason"]
    [candidate] = result["candidates"]
    assert "use pnpm" in body(reviewer.get(f"/proposals/{candidate['id']}"))["content"]["text"]


def test_bad_nominations_name_their_cause(agent, other_agent, outsider, releases):
    def refused(caller, status, **fields):
        return body(caller.post("/trajectories/nominations", fields), status)["error"]["message"]

    assert "at least one" in refused(agent, 422, trajectories=[])
    assert "name" in refused(agent, 422, trajectories=releases, name="Not A Name")
    assert "limit is 100" in refused(agent, 413, trajectories=[str(n) for n in range(101)])
    assert "no trajectory" in refused(other_agent, 404, trajectories=releases)
    assert "no trajectory" in refused(outsider, 404, trajectories=releases)


def test_a_repeat_is_the_same_proposal_and_shows_an_earlier_rejection(agent, reviewer, releases):
    first = nominate(agent, releases)
    assert nominate(agent, releases[::-1] + releases) == first
    body(reviewer.decide(first, "reject"))
    again = body(reviewer.get(f"/proposals/{nominate(agent, releases)['id']}"))
    assert [flag["code"] for flag in again["flags"]] == ["rejected_before"]


def test_undo_stops_the_job_or_outdates_its_draft_until_the_skill_is_live(
    agent, reviewer, releases, distilled, run_jobs
):
    nomination = nominate(agent, releases)
    reviewer.approve(nomination)
    body(reviewer.decide(nomination, "undo"))
    run_jobs()
    assert reviewer.proposals(kind="skill") == []

    draft = distilled(nomination)["proposal"]
    body(reviewer.decide(nomination, "undo"))
    assert reviewer.decide(draft, "approve").status_code == 409
    flags = body(reviewer.get(f"/proposals/{draft['id']}"))["flags"]
    assert [flag["code"] for flag in flags] == ["source_withdrawn"]

    reviewer.approve(distilled(nomination)["proposal"])
    assert "is built on it" in body(reviewer.decide(nomination, "undo"), 409)["error"]["message"]


def test_a_taken_name_proposes_a_revision_and_neighbours_give_should_not(
    agent, reviewer, releases, distilled
):
    near = "Write the notes for a release of the docs site"
    for name, should in (("cut-release", []), ("release-notes", [near])):
        skill = {"name": name, "description": "Notes.", "body": "Do it.", "triggers": {"should": should}}
        reviewer.approve(body(agent.post("/skills", skill), 201)["proposal"], override="A fixture.")
    draft = distilled(nominate(agent, releases, name="cut-release"))["proposal"]
    details = body(reviewer.get(f"/proposals/{draft['id']}"))
    assert details["base_revision"] == 1
    assert details["content"]["triggers"]["should_not"] == [near]


def test_an_agent_can_take_the_outline_and_propose_its_own_wording(agent, reviewer):
    ids = [stored(agent, refund(number)) for number in (1, 2)]
    outline = body(agent.post("/trajectories/outline", {"trajectories": ids}))["outline"]
    assert reviewer.proposals() == []
    assert (
        body(agent.post("/skills", outline | {"description": "Refund an order."}), 201)["name"]
        == "refund-order"
    )
