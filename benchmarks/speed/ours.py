"""memgate's side. Timed calls are the routes' own functions, from the parsed request to the reply."""

from functools import cache, cached_property
from itertools import cycle
from types import SimpleNamespace
from typing import Any

from benchmarks.speed import corpus, sides
from memgate.runtime.startup import installation, setup_django

setup_django()

from django.conf import settings
from django.test import Client

from benchmarks.speed import accuracy
from memgate.core import jobs
from memgate.core.access import Actor, authenticate
from memgate.core.actions import add_token
from memgate.core.models import Project, Proposal, Role
from memgate.core.models.base import new_id
from memgate.memory import api
from memgate.memory.schemas import ObservationIn
from review.actions import decide
from review.ruling import Ruling
from skills.actions import propose_skill
from skills.format.draft import SkillDraft

AGENTS = 64

_lessons = cache(corpus.lessons)  # a series goes on from where it was left


class Ours:
    def recall(self, task: str, tags: tuple[str, ...] = ()) -> int:
        query = api.RecallIn(task=task, tags=tags, session=new_id("ses"))
        return len(api.recall_memories(self._requests[0], query)["memories"])

    def observe(self, text: str) -> str:
        return api.observe(next(self._turns), ObservationIn(text=text, session=new_id("ses"))).value.outcome

    def accuracy(self, tasks: list[str], tags: list[str | None]) -> dict[str, float]:
        """How much of what exact search finds, the indexed searches find too."""
        return accuracy.measure(self._requests[0].auth, tasks, tags)

    def session(self) -> str:
        """A new reviewer's session cookie."""
        browser = Client()
        browser.force_login(authenticate(self.token(Role.REVIEWER)).user)
        return browser.cookies[settings.SESSION_COOKIE_NAME].value

    def pending(self) -> int:
        return Proposal.objects.filter(status=Proposal.Status.PENDING).count()

    def publish_skill(self, name: str) -> None:
        reviewer = authenticate(self.token(Role.REVIEWER))
        steps = "\n".join(f"1. {lesson.text}" for lesson in corpus.first_lessons(20, "skill"))
        draft = SkillDraft(name, "Release the service. Use when asked to cut a release.", steps)
        proposal = propose_skill(self._requests[0].auth, draft, base_revision=None).proposal
        ruling = Ruling(action="approve", digest=proposal.digest, override="Benchmark data.")
        decide(reviewer, proposal.pk, ruling)

    def fill_queue(self, pending: int, series: str) -> None:
        lessons = _lessons(series)
        while (missing := pending - self.pending()) > 0:
            for _ in range(missing):
                self.observe(next(lessons).text)

    def token(self, role: str) -> str:
        """Each has an owner of its own."""
        return add_token(Actor.system(Project.objects.get()), new_id(role), Role(role))

    @cached_property
    def _requests(self) -> list[Any]:
        system = Actor.system(Project.objects.get())
        secrets = [
            add_token(system, new_id("agent"), Role.AGENT, owner=f"person-{n % 8}") for n in range(AGENTS)
        ]
        return [SimpleNamespace(auth=authenticate(secret)) for secret in secrets]

    @cached_property
    def _turns(self) -> Any:
        """Agents take turns, so that none reaches its limit of pending observations."""
        return cycle(self._requests)


if __name__ == "__main__":
    jobs.send = lambda job: None  # there is no worker, and nothing that is timed waits for one
    with installation():
        sides.answer_calls(Ours())
