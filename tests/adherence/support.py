"""Sessions at set times, and a scripted writer that judges from the prompt."""

import re
from datetime import timedelta

from django.utils import timezone

from memgate.adherence import actions
from memgate.core import jobs
from memgate.core.access import Actor
from memgate.memory.models import Memory
from memgate.memory.usage import record_servings
from memgate.trajectories.formats import load_runs
from memgate.trajectories.store import save_run
from tests.support.callers import body
from tests.trajectories.logs import ClaudeLog

DRAFTS = "Open every pull request as a draft, so that reviewers are not paged too early."
READY, DRAFT = "gh pr create --fill", "gh pr create --draft"
CUED = {"commands": ["gh pr create"]}


def session(name, *commands, hours=1):
    """It happens that many hours from now, so 1 is after an approval or a serving, and -1 before."""
    log = ClaudeLog(name, timestamp=(timezone.now() + timedelta(hours=hours)).isoformat())
    log.say("Ship the basket change.")
    for command in commands:
        log.run(command)
    return log.reply("Done.")


class Team:
    def __init__(self, project, agent, reviewer, run_jobs, folder):
        self.folder = folder
        self.project, self.agent, self.reviewer, self.run_jobs = project, agent, reviewer, run_jobs

    def remember(self, text=DRAFTS, **edits):
        observed = self.reviewer.observe(text)
        self.reviewer.approve(observed["proposal"], scope="repository", lifetime="long_term", **edits)
        return Memory.objects.get(pk=observed["memory"])

    def serve(self, memory, *names):
        memory.refresh_from_db()
        for name in names:
            record_servings(self.agent.actor, [memory], name)

    def survey(self, *logs, by=None):
        """Stores the sessions first, and draws no leads from them. Gives the job's result."""
        actor = (by or self.agent).actor
        for log in logs:
            [run] = load_runs(log.write(self.folder / "session.jsonl"))
            save_run(actor, run.info, run.steps)
        self.run_jobs()
        job = jobs.enqueue(Actor.system(self.project), actions.keep_up)
        return next(each.result for each in self.run_jobs() if each == job)

    def claim(self, by=None):
        """The next assignment of this kind. Others are answered with nothing."""
        by = by or self.agent
        while items := body(by.post("/assignments/claims"))["items"]:
            if items[0]["kind"] == "adherence":
                return items[0]
            empty = {name: [] for name in items[0]["schema"]["properties"]}
            body(by.post(f"/assignments/{items[0]['id']}/answer", {"answer": empty}))
        return None

    def answer(self, assignment, *cases):
        reply = body(self.agent.post(f"/assignments/{assignment['id']}/answer", {"answer": {"cases": cases}}))
        self.run_jobs()
        return reply

    def judge(self, *logs, broken=READY, followed=DRAFT):
        self.survey(*logs)
        while assignment := self.claim():
            found = cases_in(assignment).items()
            self.answer(assignment, *(_judged(case, text, broken, followed) for case, text in found))

    def results(self, memory):
        rows = memory.judgements.trusted()
        return {row.session.removeprefix("session:"): row.result for row in rows}

    def cards(self, kind="memory"):
        listed = self.reviewer.proposals(kind=kind, status="pending")
        return [body(self.reviewer.get(f"/proposals/{each['id']}")) for each in listed]


def cases_in(assignment):
    found = re.findall(r"(?ms)^## Case (\d+)\n(.*?)(?=^#|^</memgate-data)", assignment["prompt"])
    return {int(case): text for case, text in found}


def step_with(text, words):
    found = re.search(rf"\[(\d+)\] .*{re.escape(words)}", text)
    return int(found[1]) if found else 0


def _judged(case, text, broken, followed):
    for result, words in (("broken", broken), ("followed", followed)):
        if step := step_with(text, words):
            return {"case": case, "result": result, "step": step}
    return {"case": case, "result": "did_not_come_up", "step": 0}
