"""Briefs are composed for each reader as they ask, so there is no stored one to go out of date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from django.db.models import QuerySet
from django.utils import timezone

from memgate.core.access import Actor
from memgate.errors import NotFound
from memgate.memory.filters import Filters
from memgate.memory.models import Memory
from memgate.memory.replies import present_evidence
from memgate.memory.usage import record_servings
from review.briefs.topics import OTHER, is_under, topics_of

PROJECT_OVERVIEW = 7
TOPIC_OVERVIEW = 3
PROFILE_MEMORIES = 10
PAGE_MEMORIES = 50
_TIERS = ("core", "normal", "background")


@dataclass(frozen=True)
class Topic:
    name: str
    count: int
    lead: Memory


@dataclass(frozen=True)
class Brief:
    title: str
    count: int
    overview: list[Memory]
    profile: list[Memory] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    next_page: int | None = None

    def shown(self) -> set[Memory]:
        return {*self.overview, *self.profile, *self.memories, *(topic.lead for topic in self.topics)}


def by_weight(memories: Iterable[Memory]) -> list[Memory]:
    """Core first, then what agents have most often met or got wrong."""
    return sorted(
        memories, key=lambda m: (_TIERS.index(m.tier), -m.relapses, -m.occurrences, not m.verified, m.pk)
    )


def compose(actor: Actor, topic: str = "", *, page: int = 1, session: str | None = None) -> Brief:
    """The project brief, or a topic's. What an agent reads here counts as served, as in a recall."""
    memories = by_weight(_readable(actor))
    groups: dict[str, list[Memory]] = defaultdict(list)
    for memory in memories:
        for name in topics_of(memory):
            groups[name].append(memory)
    brief = _of_topic(groups, topic, page) if topic else _of_project(actor, memories, groups)
    if actor.is_agent:
        record_servings(actor, list(brief.shown()), session)
    return brief


def evidence_text(actor: Actor, memory_id: str) -> str:
    memory = _readable(actor).filter(pk=memory_id).first()
    if not memory:
        raise NotFound(f"No memory {memory_id[:80]} is being served to you.")
    lines = [
        f"- {item['kind']} ({'checked' if item['checked'] else 'claimed'}): "
        + " | ".join(one_line(item[part]) for part in ("summary", "quote", "path") if item[part])
        + (f" (step {item['step']} of {item['trajectory']})" if "step" in item else "")
        for item in present_evidence(actor, memory)
    ]
    return "\n".join([memory.text, "", "## Evidence", "", *(lines or ["None was given."])])


def as_text(brief: Brief) -> str:
    def listed(memories: list[Memory]) -> list[str]:
        return ["- " + "\n  ".join(memory.text.splitlines()) + f" ({memory.pk})" for memory in memories]

    sections = {
        "Overview": listed(brief.overview),
        "Your preferences": listed(brief.profile),
        "Topics": [f"- {t.name} ({t.count}): {one_line(t.lead.text)}" for t in brief.topics],
        "Memories": listed(brief.memories),
    }
    parts = [f"# {brief.title}", f"Approved memories: {brief.count}."]
    parts += ["\n".join([f"## {heading}", "", *lines]) for heading, lines in sections.items() if lines]
    if brief.next_page:
        parts.append(f"More on page {brief.next_page}.")
    return "\n\n".join(parts)


def one_line(text: str) -> str:
    return " ".join(text.split())


def _readable(actor: Actor) -> QuerySet[Memory]:
    memories = Memory.objects.recallable(actor, timezone.now())
    return memories.filter(*Filters(background=True).conditions(actor)).select_related("owner", "revision")


def _of_project(actor: Actor, memories: list[Memory], groups: dict[str, list[Memory]]) -> Brief:
    own = groups.get(f"@{actor.user.get_username()}", []) if actor.user else []
    general = [m for m in memories if m.tier == "core" or (m.tier == "normal" and m.kind != "preference")]
    overview = general[:PROJECT_OVERVIEW]
    profile = [memory for memory in own if memory not in overview][:PROFILE_MEMORIES]
    return Brief(actor.project.name, len(memories), overview, profile, list(_outermost(groups, list(groups))))


def _of_topic(groups: dict[str, list[Memory]], topic: str, page: int) -> Brief:
    spellings = (topic, topic.casefold(), f"{topic}/")
    name = next((name for name in spellings if _members(groups, name)), None)
    if not name:
        raise NotFound(f"There is no topic {topic[:80]!r}. The project brief lists them.")
    members = _members(groups, name)
    rest, end = members[TOPIC_OVERVIEW:], page * PAGE_MEMORIES
    return Brief(
        name,
        len(members),
        members[:TOPIC_OVERVIEW] if page == 1 else [],
        topics=list(_outermost(groups, [other for other in groups if is_under(other, name)])),
        memories=rest[end - PAGE_MEMORIES : end],
        next_page=page + 1 if len(rest) > end else None,
    )


def _members(groups: dict[str, list[Memory]], name: str) -> list[Memory]:
    return by_weight({m for other in groups if other == name or is_under(other, name) for m in groups[other]})


def _outermost(groups: dict[str, list[Memory]], names: list[str]) -> Iterator[Topic]:
    """Subjects, then folders, then people."""
    for name in sorted(names, key=lambda name: (name[0] == "@", name[-1] == "/", name == OTHER, name)):
        if not any(is_under(name, folder) for folder in names):
            members = _members(groups, name)
            yield Topic(name, len(members), members[0])
