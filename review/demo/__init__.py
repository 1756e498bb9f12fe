"""The sample project. Its story goes through the same actions and jobs as anyone's data."""

import time
from dataclasses import replace
from datetime import timedelta
from importlib.resources import files
from typing import Any

import yaml
from django.core.files.base import ContentFile
from django.utils import timezone

from memgate.core import actions as accounts
from memgate.core import audit, jobs
from memgate.core.access import Actor, actor_for_token, actor_for_user
from memgate.core.bootstrap import first_admin
from memgate.core.models import Job, Project, Proposal, Role
from memgate.errors import Unavailable
from memgate.intake.actions import start_import
from memgate.memory.actions import observe
from memgate.memory.recall import recall
from memgate.memory.schemas import ObservationIn
from memgate.rules.actions import propose_rule
from memgate.rules.reports import HitIn, Report, receive
from memgate.trajectories.models import Trajectory
from review.actions import decide
from review.demo.transcripts import session_id, transcript
from review.ruling import Ruling
from skills.actions import latest_revision, propose_skill
from skills.format.draft import SkillDraft, Triggers
from skills.nominations.actions import nominate

SLUG = "payments"
LOADED = "demo.loaded"
AGENTS = ("claude-code", "codex", "cursor")
JOB_SECONDS = 300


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
        _import_sessions(reviewer, agents[0])
        _report_observations(reviewer, agents)
        _publish_and_edit_skill(reviewer, agents[1])
        _enforce_rule(reviewer, agents[2])
        _finish_jobs(project)
        audit.record(Actor.system(project), LOADED, project.pk)
    return f"{accounts.make_sign_in_path(admin)}?project={SLUG}"


def _read(name: str) -> Any:
    return yaml.safe_load((files(__package__) / name).read_text(encoding="utf-8"))


def _agent(project: Project, name: str) -> Actor:
    if not project.tokens.filter(name=name).exists():
        accounts.add_token(Actor.system(project), name, Role.AGENT, owner="sample-developer")
    return actor_for_token(project.tokens.filter(name=name).earliest("pk"))


def _approve(reviewer: Actor, proposal: Proposal) -> None:
    if proposal.is_open:
        override = "Sample data." if proposal.blocking_flags else None
        decide(reviewer, proposal.pk, Ruling(action="approve", digest=proposal.digest, override=override))


def _report_observations(reviewer: Actor, agents: list[Actor]) -> None:
    story = _read("observations.yaml")
    for number, report in enumerate(story["approved"] + story["waiting"]):
        for repeat in range(report.get("sessions", 1)):
            observation = ObservationIn(**report, session=f"sample-{number}-{repeat}")
            observed = observe(agents[(number + repeat) % len(agents)], observation)
        if report in story["approved"]:
            _approve(reviewer, observed.proposal)
    for number, task in enumerate(story["tasks"]):
        recall(agents[number % len(agents)], task, session=f"sample-task-{number}")


def _publish_and_edit_skill(reviewer: Actor, agent: Actor) -> None:
    story = _read("skill.yaml")
    draft = SkillDraft(
        story["name"], story["description"], story["body"], triggers=Triggers.from_json(story["triggers"])
    )
    if not latest_revision(reviewer, draft.name):
        _approve(reviewer, propose_skill(reviewer, draft).proposal)
    for old, new in story["edits"]:
        draft = replace(draft, body=draft.body.replace(old, new))
    propose_skill(agent, draft, base_revision=1)


def _import_sessions(reviewer: Actor, agent: Actor) -> None:
    sessions, batch = _read("sessions.yaml"), ""
    for session in sessions:
        file = ContentFile(transcript(session), name=f"{session['name']}.jsonl")
        batch = start_import(agent, file, batch=batch).batch
    _finish_jobs(agent.project)
    procedure = [session_id(session) for session in sessions if session.get("procedure")]
    runs = Trajectory.objects.visible_to(agent).filter(session__in=procedure).values_list("pk", flat=True)
    _approve(reviewer, nominate(agent, list(runs), "handle-webhook-event"))


def _enforce_rule(reviewer: Actor, agent: Actor) -> None:
    """A rule at `block`, with the hits that the agents' hooks have reported over a fortnight."""
    story = _read("rule.yaml")
    if agent.project.rules.filter(name=story["name"], revision__isnull=False).exists():
        return
    memory = agent.project.memories.get(text__contains=story.pop("memory_about"))
    days = story.pop("hits_days_ago")
    _approve(reviewer, propose_rule(reviewer, story | {"message": memory.text, "memory": memory.pk}))
    hit = {"rule": story["name"], "revision": 1, "action": "block", "subject": "api/reconcile/report.py"}
    hits = [
        HitIn(
            **hit,
            id=f"sample-{number}",
            session=f"sample-hit-{number % 2}",
            at=timezone.now() - timedelta(days=ago),
        )
        for number, ago in enumerate(days)
    ]
    receive(agent, Report(hits=hits))


def _finish_jobs(project: Project) -> None:
    deadline = time.monotonic() + JOB_SECONDS
    while project.jobs.filter(state__in=jobs.UNFINISHED).exists():
        if time.monotonic() > deadline:
            raise Unavailable("The worker has not finished the sample project's jobs. Run `memgate doctor`.")
        time.sleep(0.1)
    if failed := project.jobs.filter(state=Job.State.FAILED).first():
        raise Unavailable(f"The sample project's job {failed.task} failed: {failed.error}")
