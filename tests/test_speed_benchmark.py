"""The speed benchmark loads its memories in bulk. They must be the rows that the product would make."""

import json
import re

from django.apps import apps
from django.db import connection, transaction
from django.utils import timezone

from benchmarks.speed import corpus, loading
from memgate.core import audit
from memgate.memory import index
from memgate.memory.actions import observe
from memgate.memory.schemas import ObservationIn
from review.actions import decide
from review.ruling import Ruling

# What differs between any two runs: ids, times, salts, and the digests that cover them.
BY_CHANCE = re.compile(
    r"(?<=mem_|prp_|dec_|obs_)\w+|\d{4}-\d\d-\d\dT[^\"]+|(?<=\"salt\": \")\w+|(?<=\"hash\": \")\w+"
    r"|(?<=\"id\": )\d+|(?<=\"revision_id\": )\d+"
)


def rows_made_by(change):
    def everything():
        with connection.cursor() as cursor:
            for table in (model._meta.db_table for model in apps.get_models()):
                cursor.execute(f"SELECT to_json(stored) FROM {table} AS stored")
                yield from (f"{table} {json.dumps(row)}" for (row,) in cursor.fetchall())

    before = set(everything())
    change()
    made = [BY_CHANCE.sub("", row) for row in set(everything()) - before]
    return sorted(re.sub(r'"digest": "\w+"', "", row) if "auditevent" in row else row for row in made)


def test_loading_in_bulk_equals_observing_and_approving(project, agent, reviewer):
    proposer, decider, lessons = agent.actor, reviewer.actor, corpus.first_lessons(23)[-2:]

    def by_the_product():
        for lesson in lessons:
            proposal = observe(proposer, ObservationIn(text=lesson.text, tags=[lesson.tag])).proposal
            ruling = Ruling(action="approve", digest=proposal.digest, override=loading.OVERRIDE)
            decide(decider, proposal.pk, ruling)

    def in_bulk():
        embedded = index.embed([lesson.text for lesson in lessons])
        loading.load_approved(proposer, decider, lessons, embedded, timezone.now())

    with transaction.atomic():
        expected = rows_made_by(by_the_product)
        transaction.set_rollback(True)

    assert rows_made_by(in_bulk) == expected != []
    assert audit.first_broken_event(project) is None
