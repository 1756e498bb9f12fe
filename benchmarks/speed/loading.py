"""Fills a project with approved memories, in bulk, because observing and approving each would take hours.

A test holds these rows equal to the product's own. What is left out is the comparison with earlier memories:
no neighbour links are made, which recall never reads.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from django.db import connection, transaction
from django.db.models import Max, Model

from benchmarks.speed.corpus import Lesson
from memgate.core import audit
from memgate.core.access import Actor
from memgate.core.models import AuditEvent, Decision, Proposal
from memgate.core.proposals import salted_digest
from memgate.gate.judge import judge
from memgate.gate.types import Submission
from memgate.memory import candidates, flags, index
from memgate.memory.models import Candidate, Memory, MemoryRevision, Observation, Wording, session_key
from memgate.memory.schemas import MemoryContent, ObservationIn

BATCH = 2000
OVERRIDE = "Benchmark data."


def load_approved(
    agent: Actor, reviewer: Actor, lessons: Sequence[Lesson], embedded: Sequence[index.Embedded], at: datetime
) -> None:
    last = agent.project.audit_events.last()
    assert last
    revision = MemoryRevision.objects.aggregate(last=Max("pk", default=0))["last"]
    for start in range(0, len(lessons), BATCH):
        rows: list[Model] = []
        for lesson, text in zip(lessons[start : start + BATCH], embedded[start : start + BATCH], strict=True):
            revision += 1
            rows += _rows(agent, reviewer, lesson, text, revision, at)
        for event in (row for row in rows if isinstance(row, AuditEvent)):
            event.number = last.number + 1
            event.hash = audit._hash(event, last.hash)
            last = event
        with transaction.atomic():
            for model in dict.fromkeys(map(type, rows)):
                _copy([row for row in rows if type(row) is model])
    with connection.cursor() as cursor:
        table = MemoryRevision._meta.db_table
        cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, revision])


def _rows(
    agent: Actor, reviewer: Actor, lesson: Lesson, embedded: index.Embedded, revision_id: int, at: datetime
) -> Iterator[Model]:
    project, text = agent.project, lesson.text
    verdict = judge(Submission(text=text, scope="repository"), vector=embedded.gate_vector)
    observed = ObservationIn(text=text, scope="repository", tags=[lesson.tag])
    content = MemoryContent(**observed.model_dump(), lifetime=verdict.lifetime)
    fields = content.model_dump()
    memory = Memory(project=project, owner=agent.user, status=Memory.Status.ACTIVE, occurrences=1, **fields)
    memory.revision_id, memory.expires_at = revision_id, content.expiry(at)
    memory.created_at = memory.used_at = at
    submitted = {"project": project, "owner": agent.user, "token": agent.token, "visibility": "shared"}
    place = candidates._place(verdict, memory, [])
    proposal = Proposal(
        kind=Proposal.Kind.MEMORY,
        status=Proposal.Status.APPROVED,
        title=text,
        content=fields,
        digest=audit.digest_of([Proposal.Kind.MEMORY, fields, None]),
        flags=flags.for_text(f"{text}\n{lesson.tag}"),
        band=place.band,
        why=place.why,
        created_at=at,
        queued_at=at,
        **submitted,
    )
    proposal.group = proposal.pk
    decision = Decision(
        proposal=proposal,
        action=Decision.Action.APPROVE,
        user=reviewer.user,
        token=reviewer.token,
        digest=proposal.digest,
        previous_status=place.status,
        override=OVERRIDE,
        effects={"before": {memory.pk: _UNAPPROVED}, "outdated": {}},
        created_at=at,
    )
    yield from (memory, proposal, decision, index.wording_of(memory, embedded, approved=True))
    yield Observation(
        memory=memory, text=text, session=session_key(agent, None), outcome="new", created_at=at, **submitted
    )
    yield Candidate(proposal=proposal, memory=memory, verdict=verdict.model_dump())
    yield MemoryRevision(pk=revision_id, memory=memory, number=1, content=fields, decision=decision)
    for actor, action, details in (
        (agent, "memory.proposed", {"status": place.status}),
        (reviewer, "memory.approved", {"decision": decision.pk, "overridden": True, "batch": None}),
    ):
        yield AuditEvent(
            project=project,
            at=at,
            action=action,
            user_id=actor.user_id,
            token_id=actor.token_id,
            subject=proposal.pk,
            details=details | {"digest": salted_digest(proposal)},
        )


_UNAPPROVED = {"status": Memory.Status.CANDIDATE, "revision": None, "superseded_by": None, "expires_at": None}


def _copy(rows: Sequence[Model]) -> None:
    meta, database = rows[0]._meta, transaction.get_connection()
    fields = [field for field in meta.concrete_fields if not field.primary_key or rows[0].pk is not None]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    with database.cursor() as cursor, cursor.copy(f"COPY {meta.db_table} ({columns}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(
                [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
            )


@contextmanager
def search_indexes_built_last() -> Iterator[None]:
    with connection.schema_editor() as editor:
        for each in Wording._meta.indexes:
            editor.remove_index(Wording, each)
    yield
    with connection.schema_editor() as editor:
        editor.execute("SET LOCAL maintenance_work_mem = '1GB'")
        for each in Wording._meta.indexes:
            editor.add_index(Wording, each)
