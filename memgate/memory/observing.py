"""What becomes of an observation: a new candidate, a merge into a known lesson, or an echo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Q
from django.utils import timezone

from memgate import limits
from memgate.core import audit
from memgate.core.access import Actor, role_of
from memgate.core.inserting import insert
from memgate.core.models import Decision, Proposal, User
from memgate.core.transactions import changing
from memgate.errors import Invalid
from memgate.gate.neighbours import read_ahead
from memgate.gate.types import Relation, Verdict
from memgate.memory import candidates, evidence, flags, index, lifecycle, matching, search, tags
from memgate.memory.candidates import DIRECT, Source
from memgate.memory.models import Candidate, Evidence, Memory, Observation, session_key
from memgate.memory.schemas import MemoryContent, ObservationIn
from memgate.text.redact import has_marker, marked_kinds, redact, redact_json
from memgate.trajectories.steps import Status


@dataclass(frozen=True)
class Observed:
    memory: Memory
    proposal: Proposal
    outcome: str
    verdict: Verdict
    flags: list[flags.Flag]
    related: list[matching.Related]


@dataclass(frozen=True)
class _Report:
    """An observation after redaction, screening and embedding: all that needs no lock."""

    content: MemoryContent
    embedded: index.Embedded
    evidence: list[Evidence]
    flags: list[flags.Flag]
    session: str
    confidence: float | None
    source: Source
    sharing_terms: list[search.Hit]


def observe(actor: Actor, observation: ObservationIn, source: Source = DIRECT) -> Observed:
    actor.require_contributor()
    report = _prepare(actor, observation, source)
    with changing(actor.project):
        matches = matching.find(actor, report.embedded, report.content, report.sharing_terms)
        target = matching.merge_target(matches, report.content, actor.project.pk)
        if target and not _has_lost_words(report):
            return _merge(actor, report, target)
        return _add(actor, report, matches)


def _has_lost_words(report: _Report) -> bool:
    """What redaction took out may be all that told it from another lesson.

    One that is drawn from stored steps is worded after redaction, and reported once for each session.
    """
    content, source = report.content, report.source
    is_from_steps = bool(source.batch or source.wording) and not source.apart
    return not is_from_steps and any(map(has_marker, (content.text, *content.paths, *content.tags)))


def _prepare(actor: Actor, observation: ObservationIn, source: Source) -> _Report:
    if observation.expires_at and observation.expires_at <= timezone.now():
        raise Invalid("expires_at is in the past.")
    if observation.visibility != "shared" and not actor.user:
        raise Invalid("Only a user, or a user's token, can submit something that is not shared.")
    redactions = [redact(text) for text in (observation.text, *observation.paths, *observation.tags)]
    secrets = {kind for redaction in redactions for kind in marked_kinds(redaction.text)}
    text, *labels = (redaction.text for redaction in redactions)
    claims = [evidence.prepare(actor, claim, text, secrets) for claim in observation.evidence]
    content = MemoryContent(
        text=text,
        kind=observation.kind,
        scope=observation.scope or ("path" if observation.paths else "repository"),
        paths=labels[: len(observation.paths)],
        tags=labels[len(observation.paths) :],
        visibility=observation.visibility,
        readers=reader_ids(actor, observation.readers) if observation.visibility == "restricted" else [],
        tier=observation.tier,
        sensitive=observation.sensitive,
        lifetime=observation.expires_at.isoformat() if observation.expires_at else "long_term",
        cues=redact_json({name: cues for name, cues in observation.cues.items() if cues}),
        loaded_from=source.loaded_from,
    )
    embedding = index.Embedding(content.text)
    hits = matching.sharing_terms(actor, content.text)
    read_ahead([content.text, *(hit.text for hit in hits)])
    found = [
        flags.for_text("\n".join([text, *labels])),
        flags.for_secrets(secrets),
        flags.for_evidence(claims),
    ]
    session = session_key(actor, observation.session)
    return _Report(
        content,
        embedding.result(),
        claims,
        flags.combined(*found),
        session,
        observation.confidence,
        source,
        hits,
    )


def reader_ids(actor: Actor, names: Sequence[str]) -> list[str]:
    if len(names) > limits.READERS:
        raise Invalid(f"A restricted memory has at most {limits.READERS} readers.")
    users = {name: User.objects.named(name) for name in names}
    members = {name: user.pk for name, user in users.items() if user and role_of(user, actor.project)}
    if unknown := [name for name in names if name not in members]:
        raise Invalid(f"These readers are not members of the project: {', '.join(unknown)}.")
    return sorted(set(members.values()))


def _add(actor: Actor, report: _Report, matches: Sequence[matching.Match]) -> Observed:
    rejections = [
        flag
        for match in matches
        if match.comparison.relation == Relation.DUPLICATE
        and matching.reaches(match.memory, report.content)
        and (flag := _rejection(match.memory, "A lesson like this"))
    ]
    verdict = candidates.score(
        actor.project,
        report.embedded,
        report.content,
        report.evidence,
        needs_wording=report.source.needs_wording,
        confidence=report.confidence,
        rejections=len(rejections),
    )
    content = report.content.model_copy(update={"lifetime": _lifetime(report, verdict)})
    memory = Memory(project=actor.project, owner=actor.user, occurrences=1, verified=verdict.verified)
    memory.mirror(content)
    observation = _observation(actor, report, memory, "new", report.evidence)
    wording, neighbours = index.wording_of(memory, report.embedded), matching.neighbours(memory, matches)
    rows = [memory, wording, observation, *neighbours, *report.evidence]
    matches = [candidates.requeue_contradicted(actor, memory, verdict, match) for match in matches]
    found, related = flags.combined(report.flags, rejections), matching.related_among(matches)
    candidate = candidates.open_candidate(
        actor, memory, content, verdict, flags=found, source=report.source, related=related, unsaved=rows
    )
    return Observed(memory, candidate.proposal, "new", verdict, candidate.proposal.flags, related)


def _merge(actor: Actor, report: _Report, memory: Memory) -> Observed:
    known = list(Evidence.objects.of(memory))
    seen = {evidence.identity(item) for item in known}
    fresh = [item for item in report.evidence if evidence.identity(item) not in seen]
    served = _was_served(actor, memory, report.session)
    relapse = served and any(_shows_a_slip(item) for item in fresh)
    outcome = "echo" if served and not relapse else "merged"
    counted_before = memory.occurrences
    new_session = not memory.observations.filter(session=report.session).exists()
    observation = _observation(actor, report, memory, outcome, fresh, relapse=relapse)
    insert(observation, *fresh)
    lifecycle.recount(memory)
    if outcome != "echo" and matching.reaches(report.content, memory):
        tags.widen(memory, report.content.tags)
    candidate = memory.latest_candidate()
    rejection = _rejection(memory, "This lesson")
    news = outcome != "echo" and (new_session or bool(fresh))

    if memory.current_status in (Memory.Status.ACTIVE, Memory.Status.ENFORCED):
        assert memory.revision
        candidate = memory.revision.decision.proposal.candidate
        if memory.occurrences > counted_before or (news and any(item.checked for item in fresh)):
            lifecycle.confirm(memory)
    elif candidate.proposal.is_open:
        if news:
            verdict = candidates.score_again(
                memory, _as_worded(memory, report), needs_wording=candidate.needs_wording
            )
            quotable = fresh if matching.reaches(report.content, memory) else []
            candidates.reconsider(actor, candidate, verdict, flags.for_evidence(quotable))
    elif (outcome != "echo" and _reopens(fresh, known)) if rejection else news:
        candidate = _reopen(actor, report, candidate, rejection)
    audit.record(actor, "memory.observed", memory.pk, observation=observation.pk, outcome=outcome)
    found = flags.combined(report.flags, [rejection] if rejection else [])
    verdict, related = Verdict.model_validate(candidate.verdict), matching.related(actor, memory)
    return Observed(candidate.memory, candidate.proposal, outcome, verdict, found, related)


def _reopen(actor: Actor, report: _Report, last: Candidate, rejection: flags.Flag | None) -> Candidate:
    memory = last.memory
    unworded = last.needs_wording and not memory.revision
    verdict = candidates.score_again(memory, _as_worded(memory, report), needs_wording=unworded)
    lifetime = _lifetime(report, verdict)
    content = memory.content().model_copy(update={} if memory.sensitive else {"lifetime": lifetime})
    if report.content.sensitive:
        content.lifetime = lifetime
    if rejection:
        content.text = report.content.text  # the submitter can read this proposal, but not withdrawn text
    found = flags.combined([rejection] if rejection else [], flags.for_text(content.text), report.flags)
    source = replace(report.source, needs_wording=unworded)
    why = "It was turned down before, and has come back with new evidence." if rejection else ""
    return candidates.open_candidate(actor, memory, content, verdict, flags=found, source=source, why=why)


def _lifetime(report: _Report, verdict: Verdict) -> str:
    dated = report.content.lifetime != "long_term"
    return report.content.lifetime if dated else report.source.lifetime or verdict.lifetime


def _as_worded(memory: Memory, report: _Report) -> index.Embedded:
    return report.embedded if memory.text == report.content.text else index.embed([memory.text])[0]


def _was_served(actor: Actor, memory: Memory, session: str) -> bool:
    same_session = Q(session=session)
    if actor.token and session == session_key(actor, None):
        same_session |= Q(token=actor.token)
    return memory.servings.filter(same_session).exists()


def _shows_a_slip(item: Evidence) -> bool:
    failed = item.step is not None and item.step.status == Status.ERROR
    return item.checked and (item.origin == "person" or failed)


def _reopens(fresh: Sequence[Evidence], known: Sequence[Evidence]) -> bool:
    """More steps from a run that the reviewer has already judged are not new evidence."""
    judged = {item.step.trajectory_id for item in known if item.step}
    return any(
        item.step.trajectory_id not in judged if item.step else bool(item.summary or item.quote or item.path)
        for item in fresh
    )


def _rejection(memory: Memory, subject: str) -> flags.Flag | None:
    if memory.status == Memory.Status.REVOKED:
        return flags.turned_down(f"{subject} was revoked: {memory.status_reason}")
    if memory.status == Memory.Status.SUPERSEDED:
        return flags.turned_down(f"{subject} was superseded by {memory.superseded_by_id}.")
    if memory.is_approved:
        return None
    proposal = memory.latest_candidate().proposal
    if proposal.status != Proposal.Status.REJECTED:
        return None
    decision = proposal.decisions.filter(action=Decision.Action.REJECT).last()
    return flags.turned_down(f"{subject} was rejected. {decision.reason if decision else ''}".strip())


def _observation(
    actor: Actor,
    report: _Report,
    memory: Memory,
    outcome: str,
    claims: list[Evidence],
    *,
    relapse: bool = False,
) -> Observation:
    """Not yet saved, and nor are the claims, which become its evidence."""
    observation = Observation(
        project=actor.project,
        memory=memory,
        owner=actor.user,
        token=actor.token,
        visibility=report.content.visibility,
        readers=report.content.readers,
        text=report.content.text,
        session=evidence.session_shown(report.evidence, report.session),
        confidence=report.confidence,
        outcome=outcome,
        relapse=relapse,
        by_writer=report.source.by_writer,
    )
    for claim in claims:
        claim.observation = observation
    return observation
