"""The `pairs` assignment: whether two close lessons are the same, conflict, or are merely related."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from pydantic import Field

from memgate.core.access import Actor
from memgate.core.models import Project, Proposal
from memgate.core.transactions import changing
from memgate.gate.neighbours import CLOSE
from memgate.gate.types import Relation
from memgate.memory import grouping, known
from memgate.memory.models import Candidate, Memory, Neighbour, Observation
from memgate.writing import prompts
from memgate.writing.kinds import Budget, Kind, Outcome, Part
from memgate.writing.models import Assignment

PAIR_BYTES = 22_000  # of a prompt
CHARACTERS = 600
FOR_EACH_CANDIDATE = 3

Reader = tuple[str | None, str | None]  # an owner, and the one token of theirs that may read both lessons


class Judgement(Part):
    pair: int
    relation: Literal["same", "conflict", "related"]
    better: Literal["a", "b"]


class Answer(Part):
    pairs: list[Judgement] = Field(max_length=500)


class Pairs(Kind[Answer]):
    name = "pairs"
    answer = Answer

    def plan(self, actor: Actor, budget: Budget) -> int:
        in_hand = self.made(actor).tried().unanswered().listed("pairs")
        wanted = [
            Assignment(
                owner_id=owner,
                token_id=token,
                tokens=prompts.tokens(
                    prompts.PROMPT_BYTES - PAIR_BYTES + sum(prompts.size(_shown(pair)) for pair in pack)
                ),
                material={"pairs": [pair.pk for pair in pack]},
            )
            for (owner, token), pack in _packs(_unjudged(actor.project).exclude(pk__in=in_hand))
        ]
        self.offer(Actor.system(actor.project), "pairs", wanted)  # the same, whoever asks
        return 0

    def prompt(self, actor: Actor, assignment: Assignment) -> str:
        pairs = _readable(actor, _unjudged(actor.project).filter(pk__in=assignment.material["pairs"]))
        assignment.material["pairs"] = [pair.pk for pair in pairs]
        material = prompts.data("\n".join(map(_shown, pairs)))
        return prompts.fill(__package__, "pairs.txt", pairs=material) if pairs else ""

    def take(self, actor: Actor, assignment: Assignment, answer: Answer) -> Outcome:
        outcome, asked = Outcome(), assignment.material["pairs"]
        for judgement in answer.pairs:
            reason = "It was not asked about."
            if judgement.pair in asked:
                with changing(actor.project):
                    pair = Neighbour.objects.filter(pk=judgement.pair, judged=False).first()
                    reason = _apply(actor, pair, judgement) if pair else "Another judgement has settled it."
            outcome.kept += not reason
            outcome.dropped += [f"Pair {judgement.pair}: {reason}"] if reason else []
        # A pair that the writer passes over is not paid for again.
        Neighbour.objects.filter(pk__in=asked).update(judged=True)
        return outcome


def _apply(actor: Actor, pair: Neighbour, judgement: Judgement) -> str:
    """Gives the reason for which the judgement was not followed, if it was not."""
    first, second = (grouping.leader_of(memory) or memory for memory in (pair.other, pair.memory))
    warns = pair.relation != Relation.RELATED and (first.is_approved or second.is_approved)
    if first == second:
        return "" if judgement.relation == "same" else "Other judgements have put both on one card."
    if judgement.relation == "conflict":
        grouping.judge_conflict(actor, first, second)
    elif pair.relation == Relation.CONFLICT and (warns or judgement.relation == "same"):
        return "Their words contradict each other, which only a reviewer can set aside."
    elif judgement.relation == "same":
        grouping.judge_same(actor, *((first, second) if judgement.better == "a" else (second, first)))
    elif not warns:
        grouping.relate(first, second, Relation.RELATED, "The writer judged them to be only related.")
    return ""


def _unjudged(project: Project) -> QuerySet[Neighbour]:
    """Of a candidate that waits, and another or an approved memory."""
    pending = Candidate.objects.filter(memory=OuterRef("pk"), proposal__status=Proposal.Status.PENDING)
    shown = known.readable(Actor.system(project))
    waiting = shown.filter(Exists(pending.filter(needs_wording=False)), revision=None, project=project)
    approved = shown.exclude(status=Memory.Status.CANDIDATE)
    close = Neighbour.objects.filter(Q(closeness__gte=CLOSE) | ~Q(relation=Relation.RELATED), judged=False)
    standing = Q(memory__in=waiting, other__in=waiting)
    standing |= Q(memory__in=waiting, other__in=approved) | Q(memory__in=approved, other__in=waiting)
    # Instruction files are read whole, which costs far less than each of their lines three times over.
    close = close.filter(Q(memory__loaded_from="") | Q(other__loaded_from="") | Q(relation=Relation.CONFLICT))
    return close.filter(standing).select_related("memory", "other").order_by("memory", "-closeness", "pk")


def _readable(actor: Actor, pairs: QuerySet[Neighbour]) -> list[Neighbour]:
    readable = known.readable(actor)
    return list(pairs.filter(memory__in=readable, other__in=readable))


def _packs(pairs: QuerySet[Neighbour]) -> list[tuple[Reader, list[Neighbour]]]:
    by_memory = defaultdict(list)
    for pair in pairs:
        by_memory[pair.memory_id].append(pair)
    judged = Counter(
        Neighbour.objects.filter(memory__in=by_memory, judged=True).values_list("memory", flat=True)
    )
    closest = [
        pair
        for memory, found in by_memory.items()
        for pair in found[: max(FOR_EACH_CANDIDATE - judged[memory], 0)]
    ]
    readers = _readers([memory for pair in closest for memory in (pair.memory, pair.other)])
    by_reader = defaultdict(list)
    for pair in closest:
        by_reader[_of_both(readers.get(pair.memory_id), readers.get(pair.other_id))].append(pair)
    return [(reader, pack) for reader, found in by_reader.items() for pack in _cut(found)]


def _readers(memories: Sequence[Memory]) -> dict[str, Reader]:
    """Who may read each candidate besides reviewers, as in `known.readable`."""
    undecided = Memory.objects.filter(pk__in=[each.pk for each in memories], status=Memory.Status.CANDIDATE)
    readers: dict[str, Reader] = dict.fromkeys(undecided.values_list("pk", flat=True), (None, ""))
    reports = Observation.objects.filter(memory__in=undecided, text=F("memory__text")).order_by("-pk")
    for memory, owner, token in reports.values_list("memory", "owner", "token"):
        readers[memory] = owner, token or ""
    for memory, owner in undecided.filter(known.from_its_owners_runs()).values_list("pk", "owner"):
        readers[memory] = owner, None
    return readers


def _of_both(*readers: Reader | None) -> Reader:
    owners = {reader[0] for reader in readers if reader}
    tokens = {reader[1] for reader in readers if reader} - {None}
    if len(owners) > 1 or len(tokens) > 1 or "" in tokens:
        return None, None
    return owners.pop(), next(iter(tokens), None)


def _cut(pairs: Sequence[Neighbour]) -> Iterator[list[Neighbour]]:
    pack: list[Neighbour] = []
    room = PAIR_BYTES
    for pair in pairs:
        if (room := room - prompts.size(_shown(pair))) < 0:
            yield pack
            pack, room = [], PAIR_BYTES - prompts.size(_shown(pair))
        pack.append(pair)
    yield pack


def _shown(pair: Neighbour) -> str:
    def line(memory: Memory) -> str:
        where = f"(only for {', '.join(memory.paths)})" if memory.scope == "path" else ""
        return f"{prompts.one_line(memory.text, CHARACTERS)} {prompts.one_line(where, 200)}".strip()

    return f"Pair {pair.pk}\na: {line(pair.other)}\nb: {line(pair.memory)}\n"
