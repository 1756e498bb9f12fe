from tests.support.callers import body
from tests.support.procedures import release
from tests.support.trajectories import stored


def test_agents_read_only_their_own_trajectories(agent, other_agent, reviewer, outsider):
    trajectory = stored(agent, release("1.0.0").run)
    for caller, sees in ((agent, True), (reviewer, True), (other_agent, False), (outsider, False)):
        assert [item["id"] for item in body(caller.get("/trajectories"))["items"]] == [trajectory] * sees
        for path in (f"/trajectories/{trajectory}", f"/trajectories/{trajectory}/steps"):
            assert caller.get(path).status_code == (200 if sees else 404)


def test_steps_come_in_pages(agent):
    run = release("1.0.0").run
    path = f"/trajectories/{stored(agent, run)}/steps"
    first = body(agent.get(path, limit=10))
    rest = body(agent.get(path, cursor=first["next"]))
    assert [step["key"] for step in first["items"] + rest["items"]] == [step.key for step in run.steps]
    assert rest["next"] is None
    assert agent.get(path, cursor="x").status_code == 422


def test_only_a_reviewer_sets_the_outcome(agent, reviewer, project):
    path = f"/trajectories/{stored(agent, release('1.0.0').run)}/outcome"
    assert agent.post(path, {"outcome": "failure"}).status_code == 403
    assert reviewer.post(path, {"outcome": "great"}).status_code == 422
    assert body(reviewer.post(path, {"outcome": "failure"}))["outcome"] == "failure"
    assert project.audit_events.last().action == "trajectory.outcome_set"
