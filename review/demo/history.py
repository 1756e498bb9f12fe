"""The tutorial's history, and what happened after its lessons were approved."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.utils import timezone

from memgate.adherence.actions import keep_up_soon
from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.errors import NotFound
from memgate.memory.recall import recall
from memgate.memory.schemas import ActionIn
from memgate.repeats import replay
from memgate.writing import actions as assignments
from memgate.writing.kinds import Budget
from review import sample
from review.demo.story import approve, finish_jobs, import_files, proposal_about, read
from review.sample import writer
from review.sample.transcripts import session_id, transcript
from skills.actions import latest_revision, propose_skill

Kind = Proposal.Kind
PULL_REQUESTS = "https://github.example.test/sample/payments/pull"


def learn(reviewer: Actor, agent: Actor) -> None:
    _import(agent, "sample-history", sample.read("history.yaml"))
    _reflect(agent, "lessons")
    for words in read("sequel.yaml")["approved"]:
        approve(reviewer, proposal_about(agent.project, Kind.MEMORY, words))


def carry_on(agent: Actor) -> None:
    """Each session is served what its hooks would have asked for."""
    sessions = read("sequel.yaml")["sessions"]
    for session in sessions:
        for turn in session["turns"]:
            action = ActionIn(command=turn.get("run", ""), paths=[turn["edit"]] if "edit" in turn else [])
            recall(agent, "", session=session_id(session), action=action, automatic=True)
        if "recalls" in session:
            recall(agent, session["recalls"], session=session_id(session))
    _import(agent, "sample-sequel", sessions)
    _reflect(agent, "lessons")


def draw_conclusions(reviewer: Actor, agent: Actor) -> None:
    keep_up_soon(agent.project)
    _reflect(agent, "adherence")
    _reflect(agent, "rules")
    replay.start(reviewer)


def publish_and_edit_skill(reviewer: Actor, agent: Actor) -> None:
    name = sample.read("answers.yaml")["runbook"]["name"]
    approve(reviewer, proposal_about(agent.project, Kind.TRAJECTORY, "webhook"))
    _reflect(agent, "runbook")
    approve(reviewer, proposal_about(agent.project, Kind.SKILL, name))
    published = latest_revision(reviewer, name)
    assert published
    draft = published.read()
    edited = replace(draft, body=draft.body.replace(*read("sequel.yaml")["skill_edit"]))
    propose_skill(agent, edited, base_revision=published.number)


def import_reviews(agent: Actor) -> None:
    """No writer reads these, so they stay as leads."""
    comments = [
        {
            "id": number,
            "html_url": f"{PULL_REQUESTS}/{number}",
            "user": {"login": "sample-reviewer"},
            "author_association": "MEMBER",
            "created_at": timezone.now().isoformat(),
            "path": comment["path"],
            "diff_hunk": f"@@ -0,0 +1 @@\n+{comment['code']}",
            "body": comment["body"],
        }
        for number, comment in enumerate(read("sequel.yaml")["reviews"], 1)
    ]
    import_files(agent, "sample-reviews", {"reviews.json": json.dumps(comments).encode()})


def _import(agent: Actor, name: str, sessions: Sequence[dict[str, Any]]) -> None:
    import_files(agent, name, {f"{each['name']}.jsonl": transcript(each) for each in sessions})


def _reflect(agent: Actor, kind: str) -> None:
    """As `memgate reflect --all` does. What has no prepared answer is left waiting."""
    finish_jobs(agent.project)
    unanswered = []
    while claims := assignments.claim(agent, writer=writer.NAME, budget=Budget.NONE, of_kind=kind):
        try:
            given = writer.answer(claims[0].prompt)
        except NotFound:
            unanswered.append(claims[0].id)
        else:
            assignments.answer(agent, claims[0].id, given)
    for assignment in unanswered:
        assignments.release(agent, assignment, tried=False)
