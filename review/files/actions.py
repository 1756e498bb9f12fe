"""One decision for a file, and what a reviewer does about its findings."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from django.db.models import Min, QuerySet

from memgate.adherence.actions import keep_up_soon
from memgate.core import audit, idempotency
from memgate.core.access import Actor
from memgate.core.models import Decision, Proposal, Role
from memgate.core.transactions import changing, holding
from memgate.errors import Conflict, Invalid, MemgateError, NotFound
from memgate.gate.types import Relation
from memgate.intake.contradictions import DISMISSED
from memgate.intake.models import InstructionFile
from memgate.memory import lifecycle
from memgate.memory.models import Evidence, Neighbour
from review import actions, batches
from review.files.findings import Inspected, Line, inspect
from review.ruling import Ruling

Action = Literal["approve", "reject"]


@dataclass(frozen=True)
class Outcome:
    batch: str
    results: dict[str, actions.Decided | MemgateError]  # by proposal


def find_file(actor: Actor, file_id: str) -> Inspected:
    files = InstructionFile.objects.visible_to(actor).select_related("owner", "upload__job__token")
    if not (file := files.filter(pk=file_id).first()):
        raise NotFound(f"There is no instruction file {file_id[:64]} in this project.")
    return inspect(actor, [file])[0]


def decide(
    actor: Actor,
    file_id: str,
    action: Action,
    digest: str,
    *,
    approve: Collection[str] = (),
    reject: Collection[str] = (),
) -> Outcome:
    """`approve` and `reject` name the proposals of lines that the reviewer has singled out.

    Each line gets a decision of its own, with its own digest, in one batch that `undo_batch` takes back.
    """
    actor.require(Role.REVIEWER)
    if set(approve) & set(reject):
        raise Invalid("A line cannot be both approved and rejected.")
    chosen = dict.fromkeys(approve, "approve") | dict.fromkeys(reject, "reject")
    with holding(f"deciding {file_id}"):
        planned = idempotency.step(lambda: _plan(actor, file_id, action, digest, chosen))
        batch, results = batches.decide_many(actor, [(pk, Ruling(**ruling)) for pk, ruling in planned])
        if done := sum(isinstance(each, actions.Decided) for each in results):
            idempotency.step(lambda: _note(actor, file_id, batch, done))
    return Outcome(batch, dict(zip(dict(planned), results, strict=True)))


def _plan(
    actor: Actor, file_id: str, action: Action, digest: str, chosen: dict[str, str]
) -> list[tuple[str, dict[str, object]]]:
    inspected = find_file(actor, file_id)
    if digest != inspected.digest:
        raise Conflict("This file's lines have changed since. Look at it again.", code="DIGEST_MISMATCH")
    lines = {line.proposal.pk: line for line in inspected.lines if line.proposal and line.is_open}
    if unknown := chosen.keys() - lines.keys():
        raise Invalid(f"{min(unknown)[:64]} is no undecided line of this file.")
    # Turning one file down says nothing of a line that another holds too, until that is decided as well.
    others = actor.project.instruction_files.filter(decided="").exclude(pk=file_id)
    elsewhere = set(others.values_list("lines__memory", flat=True)) if action == "reject" else set()
    quoted = Evidence.objects.filter(
        observation__memory__in=[each.memory for each in lines.values()], kind="doc"
    )
    evidence = dict(quoted.values_list("observation__memory").annotate(Min("pk")).order_by())
    planned = []
    for pk, line in lines.items():
        assert line.proposal
        is_meant = line.is_clear if action == "approve" else line.goes_with_its_file
        if not (own := chosen.get(pk, action if is_meant and line.memory.pk not in elsewhere else "")):
            continue
        ruling: dict[str, object] = {"action": own, "digest": line.proposal.digest}
        if own == "approve":
            # The page shows the line, and not what sessions have added to its evidence.
            ruling["last_evidence"] = evidence.get(line.memory.pk, 0)
            ruling["shown"] = [] if pk in chosen else None
            if line.needs_its_card:
                raise Conflict(f"Line {line.row.number} is approved on its own card.", code="NOT_IN_BULK")
        planned.append((pk, ruling))
    if not planned:
        raise Conflict("That would decide no line. Single out those that you mean.", code="ALREADY_DECIDED")
    return planned


def _note(actor: Actor, file_id: str, batch: str, lines: int) -> str:
    with changing(actor.project):
        actor.project.instruction_files.filter(pk=file_id).update(decided=batch)
        audit.record(actor, "file.decided", file_id, batch=batch, lines=lines)
        keep_up_soon(actor.project)
    return batch


def last_decisions(actor: Actor, file: InstructionFile) -> QuerySet[Decision]:
    """Those of the file's last decision that still stand."""
    visible = Decision.objects.undoable().filter(proposal__in=Proposal.objects.visible_to(actor))
    return visible.filter(batch=file.decided).exclude(batch="").select_related("user")


def dismiss(actor: Actor, inspected: Inspected, link_id: str) -> None:
    """Neither code nor the writer calls the pair a conflict again, until one of the two is reworded."""
    actor.require(Role.REVIEWER)
    found = ((line, each) for line in inspected.lines for each in line.contradictions)
    if not (pair := next(((line, each) for line, each in found if str(each.link.pk) == link_id), None)):
        raise NotFound("That contradiction is no longer among this file's.")
    line, contradiction = pair
    with changing(actor.project):
        links = Neighbour.objects.between(line.memory, contradiction.other)
        links.update(relation=Relation.RELATED, why=DISMISSED, judged=True)
        audit.record(actor, "memory.conflict_dismissed", line.memory.pk)


def draft_rule(actor: Actor, inspected: Inspected, memory_id: str) -> Line:
    actor.require(Role.REVIEWER)
    line = next((each for each in inspected.lines if each.memory.pk == memory_id), None)
    if not line or not line.memory.is_approved:
        raise Conflict("Only a line that is approved becomes a rule.")
    with changing(actor.project):
        lifecycle.consider_rule(line.memory, asked_by=actor)
    return line
