"""Planning a `runbook` assignment, its prompt, and what becomes of its answer."""

import json
from dataclasses import astuple
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Left

from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.transactions import changing
from memgate.errors import Conflict, Invalid
from memgate.protocol.skill_paths import check_name
from memgate.text.redact import redact_json
from memgate.trajectories.models import Step
from memgate.trajectories.steps import Kind as StepKind
from memgate.writing import prompts
from memgate.writing.kinds import Budget, Kind, Outcome
from memgate.writing.models import Assignment
from skills.actions import latest_revision
from skills.distil import Source
from skills.distil.outline import episodes_of
from skills.distil.runbook import contrasted
from skills.distil.vetting import Record
from skills.distil.words import overlap, terms
from skills.nominations import linking
from skills.nominations.distilling import propose_draft
from skills.nominations.models import Member, Nomination
from skills.nominations.runs import nominated_runs
from skills.nominations.writer.answers import Answer, Checker
from skills.nominations.writer.showing import Showing

ROUNDS = 3
_FIRST = 1_000  # a reviewer is waiting for it
_OTHER_REQUESTS = 10
_EARLIER_BYTES = 9_000


def wanted(actor: Actor) -> QuerySet[Nomination]:
    """Not once a reviewer has approved or edited the template's draft, or a run has been withdrawn."""
    gone = Q(
        trajectory__erased_at=None, trajectory__trimmed_at=None, trajectory__revocation=None, _negated=True
    )
    open_draft = Q(draft=None) | Q(draft__status__in=[*Proposal.OPEN, Proposal.Status.REJECTED])
    return Nomination.objects.filter(
        open_draft, awaits_writer=True, proposal__project=actor.project, job__isnull=False
    ).exclude(pk__in=Member.objects.filter(gone).values("nomination"))


class Runbooks(Kind[Answer]):
    name = "runbook"
    answer = Answer

    def plan(self, actor: Actor, budget: Budget) -> int:
        """A reviewer approved each, so no budget holds it back."""
        made = self.made(actor).unanswered()
        waiting = {nomination.pk: nomination for nomination in wanted(actor)}
        for assignment in made:
            if not waiting.pop(assignment.material["nomination"], None):
                made.filter(pk=assignment.pk).exclude(status=Assignment.Status.LEASED).delete()
        for nomination in waiting.values():
            owners = set(nomination.members.values_list("trajectory__owner", flat=True))
            Assignment.objects.create(
                project=actor.project,
                kind=self.name,
                owner_id=owners.pop() if len(owners) == 1 else None,
                promise=_FIRST + nomination.rounds,
                tokens=prompts.tokens(prompts.PROMPT_BYTES),
                material={"nomination": nomination.pk},
            )
        return 0

    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        nomination = wanted(actor).filter(pk=assignment.material["nomination"]).first()
        if not nomination:
            return ""
        runs = nominated_runs(nomination)
        showing = Showing(Record(episodes_of(runs)))
        memories = linking.related(nomination, showing.rows)
        settled = [claim.text for claims in contrasted(runs).values() for claim in claims]
        context = "\n".join(
            f"{heading}\n{prompts.data(chr(10).join(lines))}\n"
            for heading, lines in {
                "The name must be:": [nomination.name] if nomination.name else [],
                "Code will add these to your runbook, so do not repeat them:": [
                    prompts.one_line(text, 700 if at == 0 else 200) for at, text in enumerate(settled[:8])
                ],
                "What a command or a skill told the agents in several episodes:": showing.instructions(),
                "Approved memories:": [
                    f"{number}. {prompts.one_line(each.text, 240)}" for number, each in enumerate(memories, 1)
                ],
                "Other requests in the same sessions:": _other_requests(nomination, showing.record),
            }.items()
            if lines
        )
        empty = prompts.fill(__package__, "runbook.txt", rounds="", outline="", episodes="", context=context)
        room = prompts.PROMPT_BYTES - prompts.size(empty + prompts.closing(self.answer)) - 300
        earlier = _earlier(nomination, room)
        room -= prompts.size(earlier)
        outline = showing.commands(room * 2 // 5)
        episodes = showing.episodes(room - prompts.size(outline))
        assignment.material = {
            "nomination": nomination.pk,
            "turn": [nomination.job_id, nomination.rounds],
            "cited": [astuple(source) for source in showing.cited],
            "memories": [memory.pk for memory in memories],
        }
        parts = {
            "outline": prompts.data(outline),
            "episodes": prompts.data(episodes),
            "context": context + earlier,
        }
        return prompts.fill(__package__, "runbook.txt", rounds=str(ROUNDS), **parts)

    def take(self, actor: Actor, assignment: Assignment, answer: Answer) -> Outcome:
        material = assignment.material
        job, rounds = material["turn"]
        current = wanted(actor).filter(pk=material["nomination"], job=job, rounds=rounds)
        if not (nomination := current.first()):
            return Outcome(dropped=["The nomination no longer waits for this answer."])
        if answer.verdict == "none":
            current.update(
                awaits_writer=False, attempt=redact_json({"why": answer.why or "It gave no reason."})
            )
            return Outcome()
        runs = nominated_runs(nomination)
        shown = linking.approved(actor.project).in_bulk(material["memories"])
        memories = [
            shown[pk]
            for at, pk in enumerate(material["memories"], 1)
            if at in answer.memories and pk in shown
        ]
        record = Record(episodes_of(runs), vouched=(memory.text for memory in memories))
        cited = [Source(*source) for source in material["cited"]]
        checker = Checker(record, cited, _other_requests(nomination, record))
        checked = checker.check(answer, nomination.name or answer.name, contrasted(runs))
        faults = checked.faults + _name_faults(nomination, answer.name)
        is_last = rounds + 1 >= ROUNDS
        if faults or (checked.flaws and not is_last):
            faults += checked.flaws
            attempt: dict[str, Any] = {"faults": faults}
            if not is_last:
                attempt |= {"answer": _without_cites(answer), "memories": material["memories"]}
            with changing(actor.project):
                current.update(rounds=rounds + 1, awaits_writer=not is_last, attempt=redact_json(attempt))
            ending = "That was the last round." if is_last else "It comes back in another assignment."
            return Outcome(dropped=[*faults[:-1], f"{faults[-1]} {ending}"])
        why = f"Worded by {assignment.writer or 'the writer'}, and checked against the episodes."
        done = {"awaits_writer": False, "attempt": {}, "rounds": rounds + 1}
        if not propose_draft(current, checked.draft, memories, why=why, tests_examples=True, **done):
            return Outcome(dropped=["The nomination or one of its memories has just been withdrawn."])
        return Outcome(kept=1, dropped=checked.flaws)


def _name_faults(nomination: Nomination, name: str) -> list[str]:
    """Only a reviewer's choice of a name proposes a revision of a published skill."""
    try:
        if not nomination.name:
            check_name(name)
        if (
            latest_revision(Actor.system(nomination.proposal.project), nomination.name or name)
            and not nomination.name
        ):
            return ["name: A skill has that name already. Choose another."]
    except (Invalid, Conflict) as error:
        return [f"name: {error.message}"]
    return []


def _without_cites(answer: Answer) -> dict[str, Any]:
    """The next prompt numbers its lines anew."""
    stored = answer.model_dump()
    for item in (*stored["steps"], *stored["checks"], *stored["pitfalls"]):
        del item["cites"]
    return stored


def _earlier(nomination: Nomination, room: int) -> str:
    if "answer" not in nomination.attempt:
        return ""
    faults = "\n".join(prompts.one_line(fault, 480) for fault in nomination.attempt["faults"][:10])
    answer = json.dumps(nomination.attempt["answer"], ensure_ascii=False, separators=(",", ":"))
    fits = prompts.size(answer + faults) <= min(_EARLIER_BYTES, room * 3 // 5)
    return (
        f"\nThis is round {nomination.rounds + 1}. The lines above are numbered anew. "
        f"Send the whole runbook again, with these faults mended:\n{prompts.data(faults)}\n"
    ) + f"The last one, without its cites:\n{prompts.data(answer)}\n" * fits


def _other_requests(nomination: Nomination, record: Record) -> list[str]:
    """What people asked outside the episodes, in words most like those that they used in them."""
    members = list(nomination.members.all())
    turns = Step.objects.filter(
        trajectory__in=[member.trajectory_id for member in members],
        kind=StepKind.HUMAN,
        answers="",
        rewound=False,
    )
    for member in members:
        turns = turns.exclude(
            trajectory=member.trajectory_id, number__range=(member.first_step, member.last_step)
        )
    asked = frozenset().union(*(terms(episode.request[:300]) for episode in record.attempts))
    openings = turns.order_by("pk").annotate(opening=Left("text", 121)).values_list("opening", flat=True)
    short = dict.fromkeys(
        " ".join(text.split()) for text in openings if len(text) <= 120 and len(terms(text)) > 2
    )
    return sorted(short, key=lambda text: -overlap(asked, terms(text)))[:_OTHER_REQUESTS]
