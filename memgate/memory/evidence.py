"""Evidence is a claim until it is found in a stored step, or a reviewer gives it."""

import json

from memgate.core.access import Actor
from memgate.errors import Invalid
from memgate.gate.types import Origin
from memgate.memory.models import Evidence
from memgate.memory.schemas import EvidenceIn
from memgate.text.redact import redact
from memgate.trajectories.models import Step, Trajectory
from memgate.trajectories.steps import Effect, Kind

TEXT_FIELDS = ("summary", "quote", "repository", "commit", "path")


def prepare(actor: Actor, claim: EvidenceIn, redacted: set[str]) -> Evidence:
    """An unsaved, redacted row. The kinds of secret that it held are added to `redacted`."""
    evidence = Evidence(kind=claim.kind, line=claim.line, origin="agent")
    for name in TEXT_FIELDS:
        redaction = redact(getattr(claim, name) or "")
        setattr(evidence, name, redaction.text)
        redacted.update(redaction.kinds)
    if claim.trajectory:
        step = evidence.step = _cited_step(actor, claim)
        evidence.line = step.line
        if _says(step, evidence.quote):
            evidence.origin = _origin(step)
            evidence.checked = step.kind in (Kind.HUMAN, Kind.RESULT)
    elif actor.can_review and actor.user and claim.kind == "human":
        evidence.origin, evidence.checked = "person", True
    elif claim.kind == "doc" and evidence.path.startswith(("http://", "https://")):
        evidence.origin = "web"
    return evidence


def identity(evidence: Evidence) -> tuple[object, ...]:
    if evidence.step_id:
        return (evidence.step_id,)
    return (evidence.kind, *(getattr(evidence, name) for name in TEXT_FIELDS))


def _cited_step(actor: Actor, claim: EvidenceIn) -> Step:
    if not claim.step:
        raise Invalid("Evidence that names a trajectory needs the number of a step.")
    trajectories = Trajectory.objects.visible_to(actor).filter(pk=claim.trajectory)
    step = Step.objects.filter(trajectory__in=trajectories, number=claim.step).first()
    if not step:
        raise Invalid(f"Evidence cites step {claim.step} of {claim.trajectory}, and there is no such step.")
    if trajectories.exclude(erased_at=None).exists():
        raise Invalid(f"Evidence cites {claim.trajectory}, which was erased.")
    return step


def _says(step: Step, quote: str) -> bool:
    arguments = json.dumps(step.arguments, ensure_ascii=False)
    source = " ".join(f"{step.text} {step.command} {arguments}".split())
    return all(" ".join(part.split()) in source for part in quote.split("…"))


def _origin(step: Step) -> Origin:
    if step.kind == Kind.HUMAN:
        return "person"
    if step.kind != Kind.RESULT:
        return "agent"
    call = Step.objects.filter(trajectory=step.trajectory_id, key=step.answers)
    return "web" if call.filter(effect=Effect.WEB).exists() else "tool"
