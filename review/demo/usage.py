"""What the sample agents did with the approved memories."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.memory import citations, feedback
from memgate.memory.recall import recall
from memgate.rules.reports import HitIn, Report, receive
from review.citations import take_report
from review.demo import story


def recall_and_rate(agents: Sequence[Actor]) -> None:
    """Each day's recalls run now, and their count is then moved to its day."""
    project, today, number = agents[0].project, timezone.now().date(), 0
    if project.recall_days.exists():
        return
    for ago, tasks in story.read("usage.yaml")["recalls_by_days_ago"].items():
        for task in tasks:
            number += 1
            agent, session = agents[number % len(agents)], f"sample-task-{number}"
            found = recall(agent, task["task"], session=session).memories
            if "rating" in task and (ranked := [item.memory for item in found if item.fit]):
                feedback.report(agent, ranked[0].pk, task["rating"], task.get("note", ""), session)
        project.recall_days.filter(day=today).update(day=today - timedelta(ago))


def report_citations(agent: Actor) -> None:
    """As a checkout of the default branch would."""
    states = story.read("usage.yaml")["citations"]
    results = [
        citations.Result(id=cited.id, revision=cited.revision, state=states.get(cited.path, "valid"))
        for cited in citations.standing(agent, citations.memory_subjects(agent)).values()
    ]
    take_report(agent, citations.CitationReport(checkout="sample", default_branch=True, results=results))


def enforce_rule(reviewer: Actor, agent: Actor) -> None:
    """A rule in force, with the hits that hooks have reported over a fortnight."""
    rule = story.read("usage.yaml")["rule"]
    draft = story.proposal_about(agent.project, Proposal.Kind.RULE, rule["about"])
    story.approve(reviewer, draft, stage="block")
    hit = {"rule": draft.content["name"], "revision": 1, "action": "block", "subject": rule["subject"]}
    hits = [
        HitIn(
            **hit,
            id=f"sample-{number}",
            session=f"sample-hit-{number % 2}",
            at=timezone.now() - timedelta(days=ago),
        )
        for number, ago in enumerate(rule["hits_days_ago"])
    ]
    receive(agent, Report(hits=hits))
