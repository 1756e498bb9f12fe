"""Stores one run's new sightings, each in the lead that it resembles, with a few statements for them all."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pgvector import HalfVector

from memgate.core.models import Project
from memgate.core.prepared import execute
from memgate.intake.leads.models import TURNS, Lead, Sighting
from memgate.intake.lessons.types import Sight
from memgate.memory.index import Embedded, Vector
from memgate.runtime.sessions import Encoded

ALIKE_TURNS = 0.7
ALIKE_FINDINGS = 0.8  # an agent's explanations all sound somewhat alike
_AT_ONCE = 200
_LEAST_COVERAGE = 0.5  # texts that the model cannot read all get much the same vector


class _Likeness(NamedTuple):
    """To the first sighting of a lead, which is of this kind."""

    cosine: float
    kind: str
    lead: str


def join(project: Project, new: Sequence[tuple[Sighting, Embedded | None]]) -> None:
    """In order, so that a sighting can join a lead that an earlier one began."""
    for start in range(0, len(new), _AT_ONCE):
        _join(project, new[start : start + _AT_ONCE])


def _join(project: Project, new: Sequence[tuple[Sighting, Embedded | None]]) -> None:
    rows = [row for row, _ in new]
    named = project.sightings.filter(name__in={row.name for row in rows if row.name})
    by_name = dict(named.order_by("name", "pk").distinct("name").values_list("name", "lead"))
    # A lead shows one sighting of a session, and each review thread is to be read.
    reviewed = project.sightings.filter(session__in={row.session for row in rows if row.kind == Sight.REVIEW})
    in_session = set(reviewed.values_list("lead", flat=True))
    stored = _stored_likenesses(project, [embedded for _, embedded in new])
    leads: list[Lead] = []
    firsts: list[Sighting] = []
    vectors: list[Vector] = []
    for place, (row, embedded) in enumerate(new):
        vector = None if embedded is None or embedded.vector is None else _as_stored(embedded.vector)
        likenesses = stored[place]
        if firsts and vector is not None and _is_comparable(embedded):
            cosines = (np.array(vectors) @ vector).tolist()
            likenesses += [_Likeness(c, f.kind, f.lead_id) for c, f in zip(cosines, firsts, strict=True)]
        if lead := by_name.get(row.name) or _most_alike(row, likenesses, in_session):
            row.lead_id = lead
        else:
            row.lead = Lead(project=project)
            leads.append(row.lead)
            if embedded and vector is not None:
                row.vector, row.embedder = vector, embedded.embedder
                firsts.append(row)
                vectors.append(vector)
        in_session.add(row.lead_id)
        if row.name:
            by_name[row.name] = row.lead_id
    Lead.objects.bulk_create(leads)
    Sighting.objects.bulk_create(rows)


def _most_alike(row: Sighting, likenesses: Sequence[_Likeness], in_session: set[str]) -> str | None:
    kinds, least = (TURNS, ALIKE_TURNS) if row.kind in TURNS else ((row.kind,), ALIKE_FINDINGS)
    alike = [each for each in likenesses if each.cosine >= least and each.kind in kinds]
    if row.kind == Sight.REVIEW:
        alike = [each for each in alike if each.lead not in in_session]
    return max(alike, key=lambda each: each.cosine).lead if alike else None


def _is_comparable(embedded: Embedded | None) -> bool:
    return embedded is not None and embedded.coverage >= _LEAST_COVERAGE


def _as_stored(vector: Vector) -> Vector:
    return vector.astype(np.float16).astype(np.float32)


def _stored_likenesses(project: Project, texts: Sequence[Embedded | None]) -> dict[int, list[_Likeness]]:
    """Those that may be close enough, by each text's place. One model has embedded all of the texts."""
    found: dict[int, list[_Likeness]] = defaultdict(list)
    values: dict[str, object] = {"project": project.pk, "least": min(ALIKE_TURNS, ALIKE_FINDINGS)}
    asked = []
    for place, text in enumerate(texts):
        if text and text.vector is not None and _is_comparable(text):
            values |= {"embedder": text.embedder, str(place): Encoded(HalfVector(text.vector).to_binary())}
            asked.append(f"({place}, %({place})s::halfvec)")
    if asked:
        # Set apart first, since another model's vectors may have another length.
        statement = f"""
            WITH first AS MATERIALIZED (
                SELECT id, vector, kind, lead_id FROM leads_sighting
                WHERE project_id = %(project)s AND embedder = %(embedder)s
            )
            SELECT place, -(first.vector <#> asked.vector), kind, lead_id
            FROM first, (VALUES {", ".join(asked)}) AS asked (place, vector)
            WHERE -(first.vector <#> asked.vector) >= %(least)s ORDER BY id
        """
        for place, *likeness in execute(statement, values):
            found[place].append(_Likeness(*likeness))
    return found
