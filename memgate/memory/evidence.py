"""Evidence is a claim until it is found in a stored step that bears on the lesson, or a reviewer gives it."""

import json
from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from memgate.core.access import Actor
from memgate.core.prepared import prepared
from memgate.errors import Invalid
from memgate.gate.bearing import bears_on, in_full_sentences
from memgate.gate.types import Origin
from memgate.memory.models import Evidence, Memory, Observation
from memgate.memory.schemas import EvidenceIn
from memgate.text.redact import redact
from memgate.trajectories.models import Step, Trajectory, request_of
from memgate.trajectories.steps import Effect, Kind

TEXT_FIELDS = ("summary", "quote", "repository", "commit", "path")
SUPPLIERS = ("observation__owner", "observation__token", "step__trajectory__owner", "step__trajectory__token")


def prepare(actor: Actor, claim: EvidenceIn, lesson: str, redacted: set[str]) -> Evidence:
    """An unsaved, redacted row. The kinds of secret that it held are added to `redacted`."""
    evidence = Evidence(kind=claim.kind, line=claim.line, origin="agent")
    for name in TEXT_FIELDS:
        redaction = redact(getattr(claim, name) or "")
        setattr(evidence, name, redaction.text)
        redacted.update(redaction.kinds)
    if claim.trajectory:
        step = evidence.step = _cited_step(actor, claim)
        evidence.line = step.line
        sentences = in_full_sentences(evidence.quote, _content(step))
        if sentences is not None:
            evidence.origin = _origin(step)
            not_the_agents = step.kind in (Kind.HUMAN, Kind.RESULT)
            evidence.checked = (
                not_the_agents and bears_on(evidence.quote, lesson) and bears_on(sentences, lesson)
            )
    elif claim.step:
        raise Invalid("Evidence that names a step needs its trajectory.")
    elif actor.can_review and actor.user and claim.kind == "human":
        evidence.origin, evidence.checked = "person", True
    elif claim.kind == "doc" and evidence.path.startswith(("http://", "https://")):
        evidence.origin = "web"
    return evidence


def verifies(evidence: Evidence, text: str) -> bool:
    """Evidence was checked against the words that it came with, and an edit may since have replaced them."""
    if not evidence.checked:
        return False
    if evidence.step_id:
        return bears_on(evidence.quote, text)
    vouched_for = evidence.observation.text if evidence.observation_id else text
    return vouched_for == text or bears_on(vouched_for, text)


def identity(evidence: Evidence) -> tuple[object, ...]:
    """A claim does not stand in the way of the same evidence, checked."""
    if evidence.step_id:
        return (evidence.step_id, evidence.checked)
    return (evidence.kind, evidence.checked, *(getattr(evidence, name) for name in TEXT_FIELDS))


def session_shown(evidence: Sequence[Evidence], claimed: str) -> str:
    """A report that cites a run comes from that run's session, whatever session it names."""
    runs = [item.step.trajectory for item in evidence if item.step]
    cited = [f"session:{run.session or run.pk}" for run in runs]
    return claimed if claimed in cited or not cited else cited[0]


def supplier(evidence: Evidence) -> Trajectory | Observation:
    """Its `owner` and `token` gave the evidence to memgate. For a stored step, they uploaded the run."""
    return evidence.step.trajectory if evidence.step else evidence.observation


def _cited_step(actor: Actor, claim: EvidenceIn) -> Step:
    if not claim.step:
        raise Invalid("Evidence that names a trajectory needs the number of a step.")
    trajectories = Trajectory.objects.visible_to(actor).filter(pk=claim.trajectory)
    steps = Step.objects.select_related("trajectory")
    step = steps.filter(trajectory__in=trajectories, number=claim.step).first()
    if not step:
        raise Invalid(f"Evidence cites step {claim.step} of {claim.trajectory}, and there is no such step.")
    if step.trajectory.erased_at:
        raise Invalid(f"Evidence cites {claim.trajectory}, which was erased.")
    return step


def _content(step: Step) -> str:
    arguments = json.dumps(step.arguments, ensure_ascii=False) if step.arguments else ""
    return f"{step.text}\n{step.command}\n{arguments}"


def _origin(step: Step) -> Origin:
    if step.kind == Kind.HUMAN:
        return "person"
    if step.kind != Kind.RESULT:
        return "agent"
    call = Step.objects.filter(trajectory=step.trajectory_id, key=step.answers)
    return "web" if call.filter(effect=Effect.WEB).exists() else "tool"


def evidence_in_order(actor: Actor, memory: Memory) -> list[Evidence]:
    """Report by report, and within one as it happened."""
    return _in_order(actor).all(memory=memory.pk, served=memory.served_evidence)


@prepared
def _in_order(actor: Actor) -> QuerySet[Evidence]:
    evidence = Evidence.objects.visible_by_slots(actor).select_related(*SUPPLIERS)
    evidence = evidence.annotate(request=request_of("step__trajectory"))
    return evidence.order_by("observation", "step__number", "pk")


def lessons_by_step(actor: Actor, steps: Sequence[Step]) -> dict[int, list[Memory]]:
    readable = actor.audience("observation__") & actor.audience("observation__memory__")
    evidence = Evidence.objects.filter(readable, step__in=steps).select_related("observation__memory")
    cited: dict[int, list[Memory]] = defaultdict(list)
    for item in evidence.order_by("pk"):
        memory = item.observation.memory
        if item.step_id and memory.text and memory not in cited[item.step_id]:
            cited[item.step_id].append(memory)
    return cited


def cited_numbers(run: Trajectory) -> set[int]:
    return set(Evidence.objects.filter(step__trajectory=run).values_list("step__number", flat=True))
