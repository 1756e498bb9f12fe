"""The files of a Markdown copy. They hold no dates or counts, so only a decision changes them."""

import re
from collections import defaultdict
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.text import Truncator

from memgate.core.access import Actor
from memgate.core.models import Visibility
from memgate.memory.models import Memory, MemoryQuerySet
from memgate.memory.recall import tokens
from memgate.protocol.markdown_copy import INDEX, MANIFEST, Manifest, digest
from memgate.rules.models import Rule
from review.briefs.composing import by_weight, one_line
from review.briefs.topics import topics_of
from review.markdown_copy import documents
from skills.models import Revision

INDEX_CHARACTERS = 120


def files_of(actor: Actor, *, private: bool = False) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    topics: dict[str, list[str]] = defaultdict(list)
    for memory in _memories(actor, private=private):
        path = f"memories/{memory.pk}.md"
        files[path] = memory_file(memory)
        for topic in topics_of(memory):
            topics[topic].append(_link(memory.text, path))
    index = {f"Memories: {topic}": links for topic, links in sorted(topics.items())}

    skills = Revision.objects.visible_to(actor).published().filter(skill__project=actor.project)
    for skill in (skills if private else skills.filter(visibility=Visibility.SHARED)).order_by("skill__name"):
        path, identity = f"skills/{skill.name}.md", {"name": skill.name, "revision": skill.number}
        files[path] = documents.write(identity, skill_fields(skill.content), documents.SKILL)
        files |= {f"skills/{skill.name}/{file.path}": file.data for file in skill.read().files}
        index.setdefault("Skills", []).append(_link(f"{skill.name}: {skill.description}", path))
    for rule in Rule.objects.visible_to(actor).active().order_by("name"):
        assert rule.revision
        path, content = f"rules/{rule.name}.md", rule.revision.content
        files[path] = documents.write({"name": rule.name, "revision": rule.number}, content, documents.RULE)
        index.setdefault("Rules", []).append(_link(f"{rule.name}: {content['message']}", path))

    files[INDEX] = _index(actor, index)
    if private:
        files[".gitignore"] = b"# This copy holds private items.\n*\n"
    digests = {path: digest(files[path]) for path in sorted(files)}
    manifest = Manifest(project=actor.project.slug, files=digests)
    return files | {MANIFEST: f"{manifest.model_dump_json(indent=2)}\n".encode()}


def memory_file(memory: Memory) -> bytes:
    assert memory.revision
    identity = {"id": memory.pk, "revision": memory.revision.number}
    return documents.write(identity, memory.content().model_dump(), documents.MEMORY)


def skill_fields(content: dict[str, Any]) -> dict[str, Any]:
    return {**content, **content["triggers"]}


def block(actor: Actor, budget: int) -> str:
    """For AGENTS.md: the weightiest shared memories that fit, markers included."""
    memories = _memories(actor, private=False).live(timezone.now()).exclude(tier="background")
    # A line that came from AGENTS.md, and was never reworded, is in that file already.
    in_file = Q(loaded_from="AGENTS.md") | Q(also_loaded_from__contains=["AGENTS.md"])
    in_file &= Q(revision__number=1) & ~Q(revision__decision__edits__has_key="text")
    head = [
        f"<!-- memgate:begin budget={budget}. `memgate export` overwrites this block. -->",
        "## Approved memories",
        "",
    ]
    more, end = "More are approved than fit here: use `memgate recall TASK`.", "<!-- memgate:end -->"
    room = budget - tokens("\n".join([*head, "", more, end]))
    wanted, lines = by_weight(memories.exclude(in_file)), {}
    for memory in wanted:
        where = f" (in {', '.join(memory.paths)})" if memory.paths else ""
        line = f"- {one_line(memory.text + where)}".replace("<!--", "&lt;!--")
        if (cost := tokens(f"{line}\n")) <= room:
            lines[memory.pk] = line
            room -= cost
    tail = ["", more] if len(lines) < len(wanted) else []
    return "\n".join([*head, *(lines[pk] for pk in sorted(lines)), *tail, end])


def _memories(actor: Actor, *, private: bool) -> MemoryQuerySet:
    memories = Memory.objects.visible_to(actor).filter(
        Q(expires_at=None) | Q(expires_at__gt=timezone.now()),
        project=actor.project,
        status__in=[Memory.Status.ACTIVE, Memory.Status.ENFORCED],
    )
    if not private:
        memories = memories.filter(visibility=Visibility.SHARED, sensitive=False)
    return memories.select_related("owner", "revision").order_by("pk")


def _index(actor: Actor, sections: dict[str, list[str]]) -> bytes:
    parts = [
        f"# {_literal(actor.project.name)}",
        "Approved in memgate. To propose a change, edit a file and run `memgate import` on this folder.\n"
        "`memgate export` writes this index anew.",
        *("\n".join([f"## {_literal(heading)}", "", *links]) for heading, links in sections.items()),
    ]
    return ("\n\n".join(parts) + "\n").encode()


def _link(text: str, path: str) -> str:
    return f"- [{_literal(Truncator(one_line(text)).chars(INDEX_CHARACTERS))}]({path})"


def _literal(text: str) -> str:
    return re.sub(r"[\\\[\]<*]", r"\\\g<0>", one_line(text).replace("`", ""))
