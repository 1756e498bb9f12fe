from tests.support.callers import body
from tests.support.tools import samples


def test_imported_cancellations_are_published_without_an_override(agent, reviewer, run_jobs):
    with (samples("trajectories") / "tau-bench/cancel-reservations.json").open("rb") as file:
        job = body(agent.upload("/imports", file), 202)["job"]
    run_jobs()
    ids = [item["id"] for item in body(agent.get(f"/jobs/{job}"))["result"]["trajectories"]]
    nomination = body(agent.post("/trajectories/nominations", {"trajectories": ids}), 201)["proposal"]
    job = reviewer.approve(nomination)["job"]
    run_jobs()
    reviewer.approve(body(reviewer.get(f"/jobs/{job}"))["result"]["proposal"])
    skill = body(agent.get("/skills/cancel-reservation/revisions/1"))
    assert "`cabin=basic_economy, insurance=no`: 2 failed runs" in skill["body"]
    assert "`cabin=business` (4 runs)" in skill["body"]
