"""Which stored memories an incoming lesson repeats, contradicts or touches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import JSONObject

from memgate.checks.overlap import can_overlap
from memgate.core.access import Actor
from memgate.core.models import Proposal, Visibility
from memgate.core.prepared import Slot, among, prepared
from memgate.gate.neighbours import compare
from memgate.gate.types import Comparison, Relation
from memgate.memory import index, search
from memgate.memory.models import Candidate, Memory, Neighbour
from memgate.memory.schemas import MemoryContent
from memgate.text.tokenise import query_terms

BY_VECTOR = 8
SEARCH_WIDTH = 40  # a duplicate or a conflict is very near, so a narrow search finds it
BY_TERMS = 4
ROWS_BY_TERMS = 120
ANY_STATUS = search.Among(recallable=False)
SHOWN = 5
SCOPE_WIDTH = {"path": 0, "repository": 1, "team": 2, "global": 3}
URGENCY: dict[str, int] = {Relation.CONFLICT: 0, Relation.DUPLICATE: 1, Relation.RELATED: 2}
SAME_WORDS = Comparison(Relation.DUPLICATE, mergeable=True, why="The same words.")


@dataclass(frozen=True)
class Match:
    memory: Memory
    comparison: Comparison
    current: bool  # with the memory's present text, not a wording from before an edit
    standing: bool  # the memory is pending or approved


def find(
    actor: Actor, embedded: index.Embedded, content: MemoryContent, early: Sequence[search.Hit] = ()
) -> list[Match]:
    """Call inside `changing`. Looks at every status that the actor may know of, identical wordings first.

    `early` is what `sharing_terms` gave before the lock was taken. It will do if the vector can stand in for
    whatever has arrived since.
    """
    identical, near = search.identical_and_nearest(actor, ANY_STATUS, embedded, BY_VECTOR, width=SEARCH_WIDTH)
    near += early if early and embedded.coverage > 0.5 else sharing_terms(actor, embedded.text)
    compared: dict[tuple[str, str], Comparison | None] = {
        (hit.memory_id, hit.text): SAME_WORDS for hit in identical
    }
    for hit in near:
        if (key := (hit.memory_id, hit.text)) not in compared:
            compared[key] = compare(embedded.text, hit.text, similarity=hit.similarity(embedded))
    found = [(pk, text, comparison) for (pk, text), comparison in compared.items() if comparison]
    rows = _with_standing(actor).all(ids=[pk for pk, *_ in found]) if found else []
    memories = {memory.pk: memory for memory in rows}
    return [
        Match(
            memory, _given_paths(comparison, memory, content), text == memory.text, vars(memory)["standing"]
        )
        for pk, text, comparison in found
        if (memory := memories.get(pk)) and memory.status != Memory.Status.ERASED
    ]


def for_other_paths(memory: Memory, other: Memory | MemoryContent) -> bool:
    return memory.scope == other.scope == "path" and not can_overlap(memory.paths, other.paths)


def _given_paths(comparison: Comparison, memory: Memory, content: MemoryContent) -> Comparison:
    if comparison.relation == Relation.CONFLICT and for_other_paths(memory, content):
        return replace(comparison, relation=Relation.RELATED, why="They differ, but are for different paths.")
    return comparison


def sharing_terms(actor: Actor, text: str) -> list[search.Hit]:
    vocabulary = search.survey(actor, ANY_STATUS).vocabulary
    terms = vocabulary.rarest_first(query_terms(text))
    groups = vocabulary.affordable(terms, ROWS_BY_TERMS)
    if terms and not groups:
        groups = [tuple(terms[:3])]
    return search.holding(actor, ANY_STATUS, groups, dict.fromkeys(terms, 1), BY_TERMS)


@prepared
def _with_standing(actor: Actor) -> QuerySet[Memory]:
    return Memory.objects.visible_to(actor).filter(among("pk", "ids")).annotate(standing=_standing())


def _standing() -> Q:
    # Given a join, PostgreSQL would read the whole queue whenever it last saw a short one.
    status = Subquery(Proposal.objects.filter(pk=OuterRef("proposal")).values("status"))
    own = Candidate.objects.filter(memory=OuterRef("pk")).alias(status=status)
    pending = Exists(own.filter(status=Proposal.Status.PENDING))
    return Q(status__in=[Memory.Status.ACTIVE, Memory.Status.ENFORCED]) | Q(pending)


def merge_target(matches: Sequence[Match], content: MemoryContent, project_id: str) -> Memory | None:
    same = [
        match.memory
        for match in matches
        if match.comparison.mergeable
        and covers(match.memory, content)
        and _may_join(match.memory, content, project_id)
    ]
    return min(same, key=lambda memory: not memory.is_approved, default=None)


def _may_join(memory: Memory, content: MemoryContent, project_id: str) -> bool:
    """A merge reopens a memory that is closed, which no other project and no narrower audience may do."""
    if memory.current_status in (Memory.Status.ACTIVE, Memory.Status.ENFORCED):
        return True
    if memory.project_id != project_id:
        return False
    return reaches(content, memory) or memory.latest_candidate().proposal.is_open


def reaches(wide: Memory | MemoryContent, narrow: Memory | MemoryContent) -> bool:
    """Whether everyone who may read `narrow` may read `wide`, given that one person may read both."""
    if wide.visibility == Visibility.SHARED or narrow.visibility == Visibility.PRIVATE:
        return True
    return wide.visibility == narrow.visibility and set(narrow.readers) <= set(wide.readers)


def covers(memory: Memory, content: MemoryContent) -> bool:
    """Whether the memory applies everywhere, and to everyone, that the content does. Tags aside."""
    return (
        reaches(memory, content)
        and SCOPE_WIDTH[memory.scope] >= SCOPE_WIDTH[content.scope]
        and (memory.scope != "path" or set(content.paths) <= set(memory.paths))
        and (memory.sensitive or not content.sensitive)
    )


def may_replace(content: MemoryContent, memory: Memory) -> bool:
    """Whether everyone who is served the memory could be served the content in its place."""
    other_projects = memory.is_approved and SCOPE_WIDTH[memory.scope] > SCOPE_WIDTH["repository"]
    wide_enough = not other_projects or SCOPE_WIDTH[content.scope] >= SCOPE_WIDTH[memory.scope]
    return reaches(content, memory) and wide_enough


def renew_neighbours(actor: Actor, memory: Memory) -> None:
    """After a change of its text. Call inside `changing`."""
    matches = find(actor, index.embed([memory.text])[0], memory.content())
    known = Memory.objects.visible_to(actor)
    Neighbour.objects.filter(Q(memory=memory, other__in=known) | Q(other=memory, memory__in=known)).delete()
    Neighbour.objects.bulk_create(neighbours(memory, matches))


def neighbours(memory: Memory, matches: Sequence[Match]) -> list[Neighbour]:
    current = {match.memory.pk: match.comparison for match in matches if match.current}
    return [
        Neighbour(
            memory=memory,
            other_id=other,
            relation=comparison.relation,
            why=comparison.why,
            closeness=comparison.closeness,
        )
        for other, comparison in current.items()
        if other != memory.pk
    ]


@dataclass(frozen=True)
class Related:
    memory: Memory
    relation: str
    why: str


def related(actor: Actor, memory: Memory) -> list[Related]:
    """Its neighbours that are pending or approved now, conflicts first."""
    linked = [(other, vars(other)["link"]) for other in _linked(actor).all(memory=memory.pk)]
    linked.sort(key=lambda pair: pair[1]["id"])
    return _worth_showing(Related(other, link["relation"], link["why"]) for other, link in linked)


@prepared
def _linked(actor: Actor) -> QuerySet[Memory]:
    memory, far_end = Slot("memory"), OuterRef("pk")
    links = Neighbour.objects.filter(Q(memory=memory) | Q(other=memory))
    far_ends = links.values(far_end=Case(When(memory=memory, then="other"), default="memory"))
    own = Neighbour.objects.filter(Q(memory=memory, other=far_end) | Q(memory=far_end, other=memory))
    link = own.order_by("-pk").values(json=JSONObject(id="pk", relation="relation", why="why"))[:1]
    standing = Memory.objects.visible_to(actor).filter(_standing(), pk__in=far_ends)
    return standing.annotate(link=Subquery(link)).select_related("revision")


def related_among(matches: Sequence[Match]) -> list[Related]:
    """The same, for a memory that has just been given these matches as its neighbours."""
    return _worth_showing(
        Related(match.memory, match.comparison.relation, match.comparison.why)
        for match in matches
        if match.current and match.standing
    )


def _worth_showing(related: Iterable[Related]) -> list[Related]:
    found = sorted(related, key=lambda item: URGENCY[item.relation])
    return [item for place, item in enumerate(found) if place < SHOWN or item.relation != Relation.RELATED]
