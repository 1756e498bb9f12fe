"""The `contradictions` assignment: the lines of instruction files that clash, or were taught again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from django.db.models import Q
from pydantic import Field

from memgate.core.access import Actor
from memgate.core.transactions import changing
from memgate.gate.neighbours import CLOSE
from memgate.gate.types import Relation
from memgate.intake.models import FileLine
from memgate.memory import grouping, known, matching
from memgate.memory.models import Memory, Neighbour
from memgate.repeats.meetings import lessons
from memgate.writing import prompts
from memgate.writing.kinds import Budget, Kind, Outcome, Part
from memgate.writing.models import Assignment

LINE_BYTES = 24_000  # of a prompt
CHARACTERS = 900
NEIGHBOURS = 2  # of each line, among lines and again among lessons
DISMISSED = "A reviewer found no contradiction."

Places = Mapping[str, tuple[str, int]]  # each line's first file, and its number there


class Found(Part):
    relation: Literal["conflict", "same"]
    a: str = Field(max_length=64)
    a_says: str = Field(min_length=1, max_length=300)
    b: str = Field(max_length=64)
    b_says: str = Field(min_length=1, max_length=300)


class Answer(Part):
    pairs: list[Found] = Field(max_length=100)


@dataclass
class _Pack:
    lines: list[str] = field(default_factory=list)  # those that are shown with all of their neighbours
    shown: dict[str, int] = field(default_factory=dict)  # the bytes of each


class Contradictions(Kind[Answer]):
    name = "contradictions"
    answer = Answer

    def plan(self, actor: Actor, budget: Budget) -> int:
        read, places = self.made(actor).tried().listed("lines"), _places(actor)
        wanted = [
            Assignment(
                token=actor.token if actor.is_agent else None,
                promise=-1,  # when the lessons have been worded
                tokens=prompts.tokens(prompts.PROMPT_BYTES - LINE_BYTES + sum(pack.shown.values())),
                material={"lines": pack.lines, "shown": list(pack.shown)},
            )
            for pack in _packs(actor, places, [pk for pk in places if pk not in read])
        ]
        self.offer(actor, "lines", wanted)
        return 0

    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        places, sources = _places(actor), defaultdict(list)
        memories = lessons(actor).filter(pk__in=assignment.material["shown"])
        for memory in sorted(memories, key=lambda each: places.get(each.pk, ("~", 0))):
            sources[memory.pk in places and places[memory.pk][0]].append(_shown(memory))
        blocks = (
            f"# {f'File {number}' if file else 'Lessons from sessions'}\n{''.join(lines)}"
            for number, (file, lines) in enumerate(sources.items(), 1)
        )
        material = prompts.data("\n".join(blocks))
        return prompts.fill(__package__, "contradictions.txt", lines=material) if len(memories) > 1 else ""

    def take(self, actor: Actor, assignment: Assignment, answer: Answer) -> Outcome:
        outcome = Outcome()
        with changing(actor.project):
            shown = lessons(actor).filter(pk__in=assignment.material["shown"])
            by_id, places = {known.short_id(memory): memory for memory in shown}, _places(actor)
            for found in answer.pairs:
                reason = _apply(actor, found, by_id, places)
                outcome.kept += not reason
                outcome.dropped += [f"{found.a} and {found.b}: {reason}"] if reason else []
        return outcome


def _apply(actor: Actor, found: Found, by_id: Mapping[str, Memory], places: Places) -> str:
    """Gives the reason for which it was not followed, if it was not."""
    first, second = by_id.get(found.a), by_id.get(found.b)
    if not first or not second or first == second:
        return "These are not two that were shown, or one has changed since."
    a_says, b_says = (" ".join(words.split()) for words in (found.a_says, found.b_says))
    if a_says not in " ".join(first.text.split()) or b_says not in " ".join(second.text.split()):
        return "A quotation is not in its line."
    links = Neighbour.objects.between(first, second)
    if found.relation == "same":
        if (first.pk in places) == (second.pk in places) or links.filter(relation=Relation.CONFLICT).exists():
            return "Only a line and a lesson that do not conflict can be the same."
        grouping.relate(first, second, Relation.DUPLICATE, grouping.SAME)
    elif matching.for_other_paths(first, second):
        return "They are for different paths."
    elif links.filter(why=DISMISSED).exists():
        return DISMISSED
    else:
        grouping.judge_conflict(actor, first, second)
        links.update(why=f"The writer judged that they conflict: “{a_says}” against “{b_says}”.")
    return ""


def _places(actor: Actor) -> Places:
    places: dict[str, tuple[str, int]] = {}
    lines = FileLine.objects.filter(file__project=actor.project, memory__in=lessons(actor))
    for memory, file, number in lines.order_by("file", "number").values_list("memory", "file", "number"):
        places.setdefault(memory, (file, number))
    return places


def _packs(actor: Actor, places: Places, unread: list[str]) -> Iterator[_Pack]:
    """Files are read in order, each line with the closest of other lines and of lessons."""
    if not unread:
        return
    near = _closest(actor, places, unread)
    memories = Memory.objects.filter(pk__in={pk for group in near.values() for pk in group})
    sizes = {memory.pk: prompts.size(_shown(memory)) for memory in memories}
    while near:
        pack = _Pack()
        for group in near.values():
            grown = pack.shown | {pk: sizes[pk] for pk in group}
            if pack.shown and sum(grown.values()) > LINE_BYTES:
                break
            pack.shown = grown
        pack.lines = [pk for pk, group in near.items() if pack.shown.keys() >= set(group)]
        near = {pk: group for pk, group in near.items() if pk not in pack.lines}
        if len(pack.shown) > 1:
            yield pack


def _closest(actor: Actor, places: Places, unread: list[str]) -> dict[str, list[str]]:
    """Each line, and then its neighbours."""
    shown = lessons(actor)
    links = Neighbour.objects.filter(Q(memory__in=unread) | Q(other__in=unread), closeness__gte=CLOSE)
    links = links.filter(memory__in=shown, other__in=shown).order_by("-closeness", "pk")
    found = defaultdict(list)
    for pair in links.values_list("memory", "other"):
        for one, other in (pair, pair[::-1]):
            found[one, other in places].append(other)
    return {pk: [pk, *found[pk, True][:NEIGHBOURS], *found[pk, False][:NEIGHBOURS]] for pk in unread}


def _shown(memory: Memory) -> str:
    where = f" (only for {prompts.one_line(', '.join(memory.paths), 200)})" if memory.scope == "path" else ""
    return f"{known.short_id(memory)}{where}: {prompts.one_line(memory.text, CHARACTERS)}\n"
