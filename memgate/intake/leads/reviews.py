"""Stored review threads: what a lesson may cite of one, and what a later reply or edit takes back."""

from collections.abc import Iterable

from memgate.core.access import Actor
from memgate.core.transactions import changing
from memgate.intake.leads.checking import Unfounded
from memgate.intake.leads.citing import Cited
from memgate.intake.lessons.threads import Thread, threads
from memgate.memory import actions, flags
from memgate.memory.models import Evidence, Memory
from memgate.trajectories.models import Step, Trajectory

TAKEN_BACK = "review_taken_back"
_AGREEMENT_CHARACTERS = 300


def thread_of(step: Step) -> Thread | None:
    if not (step.answers and step.trajectory.is_review):
        return None
    run = step.trajectory.steps
    own = run.filter(answers=step.answers) | run.filter(key=step.answers)
    return next(iter(threads(each.plain() for each in own)), None)


def backing(step: Step) -> list[Cited]:
    """The agreement that a bot's or an outsider's comment needs. Refuses one that may not teach."""
    if not step.trajectory.is_review:
        return []
    thread = thread_of(step)
    remark = thread and thread.remark(step.key)
    if thread and remark in thread.lost:
        raise Unfounded(f"The comment in line {step.pk} was argued down.")
    if not thread or not remark or remark not in thread.teaching:
        raise Unfounded(f"Line {step.pk} is not a member's comment, and no member agreed with it.")
    if remark.by_member or not (seconder := thread.seconders.get(remark)):
        return []
    agreed = step.trajectory.steps.get(key=seconder.step.key)
    return [Cited(agreed, agreed.text[:_AGREEMENT_CHARACTERS])]


def take_back(actor: Actor, pull: Trajectory) -> None:
    """Marks the comments that have been edited, and warns of lessons that rest on those or on lost points."""
    found = threads(step.plain() for step in pull.steps.all())
    edited = [step.key for thread in found for step in thread.replaced]
    pull.steps.filter(key__in=edited, rewound=False).update(rewound=True)
    said = {remark.step.text for thread in found for remark in thread.teaching}
    cited = Evidence.objects.filter(step__trajectory=pull).select_related("step", "observation__memory")
    lost = {remark.step.key.partition(":")[0] for thread in found for remark in thread.lost}
    for item in cited.filter(observation__created_at__lt=pull.grown_at):
        assert item.step
        if item.step.key.partition(":")[0] in lost:
            _warn(actor, item.observation.memory, "A review comment that it cites has been argued down.")
        elif item.step.key in edited and not _holds(said, item.quote):
            _warn(actor, item.observation.memory, "The words that it cites are no longer a member's comment.")


def _holds(texts: Iterable[str], quote: str) -> bool:
    return any(all(part in " ".join(text.split()) for part in quote.split(" … ")) for text in texts)


def _warn(actor: Actor, memory: Memory, message: str) -> None:
    """A reviewer is asked once."""
    flag = flags.Flag(code=TAKEN_BACK, message=message)
    with changing(actor.project):
        memory.refresh_from_db()
        if memory.candidates.filter(proposal__flags__contains=[{"code": TAKEN_BACK}]).exists():
            return
        if memory.is_approved:
            actions.review_again(Actor.system(actor.project), memory, flag)
        elif (proposal := memory.latest_candidate().proposal).is_open:
            proposal.flags = flags.combined(proposal.flags, [flag])
            proposal.save(update_fields=["flags"])
