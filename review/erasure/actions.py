"""Who may erase what, and the order of an erasure's stages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from memgate.core import jobs
from memgate.core.access import Actor, role_of
from memgate.core.models import Job, Project, Proposal, Role, Visibility
from memgate.core.transactions import changing
from memgate.errors import Forbidden, NotFound
from memgate.intake.submitting import lock_receipts
from memgate.memory.models import Evidence, Memory
from memgate.rules.actions import find_rule
from memgate.trajectories.actions import find_trajectory
from memgate.trajectories.models import Step
from memgate.trajectories.store import lock_trajectories
from review.audit.events import Filters, readable
from review.erasure import memories, rules, skills, traces, trajectories
from review.erasure.ledger import Ledger
from skills.models import Draft

SHORTEST_QUOTATION = 20  # characters; a shorter text turns up by chance
# Mildest first: an item is reported with the worst that befell it.
EFFECTS = {
    "stale": "withheld",
    "withheld": "withheld",
    "revoked": "withheld",
    "words_erased": "words_erased",
    "erased": "erased",
}


@dataclass(frozen=True)
class Affected:
    kind: str
    id: str
    effect: str


@dataclass(frozen=True)
class Erased:
    steps: int
    affected: list[Affected]  # those that the actor may know of, the item itself among them


def erase(actor: Actor, kind: str, id: str) -> Erased:
    """`id` is a name for a skill or rule. Erasing something again changes nothing."""
    with _alone(actor.project):
        head = actor.project.audit_events.latest("number").number
        ledger = Ledger(actor)
        _STARTS[kind](ledger, id)
        return Erased(_finish(ledger), _affected(actor, after=head))


def preview(actor: Actor, kind: str, id: str) -> Erased:
    """Erases and rolls back, so that what a person confirms is what will happen."""
    with transaction.atomic():
        erased = erase(actor, kind, id)
        transaction.set_rollback(True)
    return erased


def erase_expired(job: Job) -> dict[str, int]:
    """Erases sensitive memories whose date has passed, whether or not anyone approved them."""
    actor, now = jobs.actor_of(job), timezone.now()
    sensitive = job.project.memories.filter(sensitive=True).exclude(status=Memory.Status.ERASED)

    def ended(memory: Memory) -> bool:
        return (memory.expires_at or memory.content().expiry(now) or now) <= now

    due = [memory.pk for memory in sensitive if ended(memory)]
    for pk in due:
        with _alone(job.project):
            if (memory := sensitive.filter(pk=pk).first()) and ended(memory):
                ledger = Ledger(actor)
                vouched_for = memory.revision is not None and memory.visibility != Visibility.PRIVATE
                _erase_memory(ledger, memory, everywhere=vouched_for, own_runs=memory.revision is not None)
                _finish(ledger)
    return {"erased": len(due)}


@contextmanager
def _alone(project: Project) -> Iterator[None]:
    """Also waits for imports, which take their own locks before the project's."""
    with transaction.atomic():
        lock_trajectories(project)
        lock_receipts(project)
        with changing(project):
            yield


def _is_admin(actor: Actor) -> bool:
    """No token has the admin role, so an admin's reviewer token stands in."""
    by_token = actor.can_review and actor.user and role_of(actor.user, actor.project) == Role.ADMIN
    return actor.is_admin or bool(by_token)


def _require_admin(actor: Actor, scope: str = "repository") -> None:
    if not _is_admin(actor):
        raise Forbidden("Erasing needs the admin role, or a reviewer token that an admin owns.")
    if actor.user:
        actor.require_reviewer_of(scope)


def _start_memory(ledger: Ledger, id: str) -> None:
    actor = ledger.actor
    # A command on the server reaches private items too, since it shows none of their words.
    found = actor.project.memories.filter(actor.audience() if actor.user else Q())
    if not (memory := found.filter(pk=id).first()):
        raise NotFound(f"There is no memory {id[:64]} in this project.")
    own_private = memory.visibility == Visibility.PRIVATE and actor.user and not actor.is_agent
    if not own_private:
        _require_admin(actor, memory.scope if memory.revision else "repository")
    if memory.status != Memory.Status.ERASED:
        _erase_memory(ledger, memory, everywhere=_is_admin(actor), own_runs=True)


def _erase_memory(ledger: Ledger, memory: Memory, *, everywhere: bool, own_runs: bool) -> None:
    """Anyone can cite a step or repeat a sentence, so only a reviewer's word reaches other people's text."""
    steps: QuerySet[Step] = Step.objects.filter(trajectory__project=memory.project)
    family = memories.with_merged(memory)
    if not everywhere:
        steps = _nobody_elses(steps, family) if own_runs else steps.none()
    texts = {
        text for each in family for text in memories.wordings_of(each) if len(text) >= SHORTEST_QUOTATION
    }
    ledger.take_steps(traces.containing(steps, ["text", "arguments", "command"], texts))
    for each in family:
        ledger.take_steps(steps.filter(citations__in=memories.evidence_of(each)))
    for each in family:
        memories.erase(ledger, each)
    if everywhere:
        traces.erase_quotations(ledger, texts)


def _nobody_elses(steps: QuerySet[Step], family: list[Memory]) -> QuerySet[Step]:
    """Steps of the owner's own runs on which no other memory, and no skill, rests."""
    memory = family[0]
    others = Evidence.objects.exclude(observation__memory__in=family).exclude(step=None)
    sources = Draft.objects.filter(skill__project=memory.project).values_list("sources", flat=True)
    own = steps.filter(trajectory__owner=memory.owner_id or "", trajectory__nominated=None)
    return own.exclude(pk__in=others.values("step")).exclude(trajectory__in=set(chain(*sources)))


def _start_trajectory(ledger: Ledger, id: str) -> None:
    run = find_trajectory(ledger.actor, id)
    _require_admin(ledger.actor)
    if not run.erased_at:
        trajectories.erase(ledger, run)


def _start_skill(ledger: Ledger, name: str) -> None:
    actor = ledger.actor
    skill = actor.project.skills.filter(name=name).first()
    seen = Q(proposal__in=Proposal.objects.visible_to(actor)) if actor.user else Q()
    if actor.is_agent:
        _require_admin(actor)
    if not skill or not (drafts := skill.drafts.filter(seen)).exists():
        raise NotFound(f"There is no skill named {name[:80]} in this project.")
    if drafts.exclude(proposal__visibility=Visibility.PRIVATE).exists():
        _require_admin(actor, skill.latest.scope if skill.latest else "repository")
    if drafts.exclude(fingerprint="").exists():
        skills.erase(ledger, skill, drafts, everywhere=_is_admin(actor))


def _start_rule(ledger: Ledger, name: str) -> None:
    _require_admin(ledger.actor)
    rule = find_rule(ledger.actor, name)
    if rule.drafts.exclude(proposal__content={}).exists():
        rules.erase(ledger, rule)


_STARTS: dict[str, Callable[[Ledger, str], None]] = {
    "memory": _start_memory,
    "trajectory": _start_trajectory,
    "skill": _start_skill,
    "rule": _start_rule,
}


def _finish(ledger: Ledger) -> int:
    rules.erase_copies(ledger)
    skills.erase_copies(ledger)
    trajectories.erase_copies(ledger)
    traces.erase_repeated_notes(ledger)
    traces.erase_job_results(ledger)
    traces.erase_stored_replies(ledger)
    return trajectories.blank_steps(ledger)


def _affected(actor: Actor, *, after: int) -> list[Affected]:
    reader = Actor(actor.project, Role.REVIEWER, actor.user)  # a viewer may erase a private memory
    events = list(readable(reader, Filters()).filter(number__gt=after).values_list("action", "subject"))
    worst = {
        subject: Affected(action.partition(".")[0], subject, effect)
        for verb, effect in EFFECTS.items()
        for action, subject in events
        if action.endswith(f".{verb}")
    }
    return sorted(worst.values(), key=lambda each: (each.effect, each.id))
