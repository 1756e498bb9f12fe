"""The sample project. Its story goes through the same actions and jobs as anyone's data."""

from datetime import timedelta

from django.utils import timezone

from memgate.core import actions as accounts
from memgate.core import audit
from memgate.core.access import Actor, actor_for_token, actor_for_user, authenticate
from memgate.core.bootstrap import first_admin
from memgate.core.models import Project, Proposal, Role
from memgate.memory.actions import observe
from memgate.memory.schemas import ObservationIn
from review.demo import history, tasks, usage
from review.demo.story import approve, finish_jobs, read

SLUG = "payments"
LOADED = "demo.loaded"
AGENTS = ("claude-code", "codex", "cursor")


def load() -> str:
    """Loads the story unless it is there, and gives a path that signs in to it. A worker must be running."""
    project = Project.objects.filter(slug=SLUG, team__slug="sample").first()
    project = project or accounts.add_project(SLUG, team="sample", name="Payments (sample)")
    admin = first_admin()
    assert admin
    if not project.audit_events.filter(action=LOADED).exists():
        reviewer = actor_for_user(
            accounts.add_member(Actor.system(project), "sample-reviewer", Role.REVIEWER), SLUG
        )
        agents = [_agent(project, name) for name in AGENTS]
        own_agent = _agent(project, "my-laptop", owner=admin.name)
        _report_observations(reviewer, agents, own_agent)
        usage.recall_and_rate(agents)
        history.learn(reviewer, agents[0])
        history.carry_on(agents[0])
        usage.enforce_rule(reviewer, agents[2])
        history.draw_conclusions(reviewer, agents[0])
        history.publish_and_edit_skill(reviewer, agents[0])
        history.import_reviews(agents[0])
        usage.report_citations(agents[1])
        tasks.keep_tasks(own_agent, agents[1])
        finish_jobs(project)
        audit.record(Actor.system(project), LOADED, project.pk)
    return f"{accounts.make_sign_in_path(admin)}?project={SLUG}"


def _agent(project: Project, name: str, owner: str = "sample-developer") -> Actor:
    if not project.tokens.filter(name=name).exists():
        return authenticate(accounts.add_token(Actor.system(project), name, Role.AGENT, owner=owner))
    return actor_for_token(project.tokens.filter(name=name).earliest("pk"))


def _report_observations(reviewer: Actor, agents: list[Actor], own_agent: Actor) -> None:
    story = read("observations.yaml")
    for number, report in enumerate(story["approved"] + story["waiting"]):
        for repeat in range(report.get("sessions", 1)):
            observation = ObservationIn(**report, session=f"sample-{number}-{repeat}")
            agent = own_agent if report.get("own") else agents[(number + repeat) % len(agents)]
            observed = observe(agent, observation)
        if report in story["approved"]:
            approve(reviewer, observed.proposal, **report.get("edits", {}))
        elif "days" in report:
            since = timezone.now() - timedelta(report["days"])
            Proposal.objects.filter(pk=observed.proposal.pk).update(queued_at=since)
