"""The writer's runbook: its schema, its checks, and the draft that it becomes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from pydantic import Field

from memgate.checks.portable.plurals import counted
from memgate.trajectories.steps import Kind, Outcome, Status
from memgate.writing.kinds import Part
from skills.distil import Claim, Draft, Source, Triggers
from skills.distil.attempts import Attempt, session_of
from skills.distil.boundary import title
from skills.distil.runbook import PREFACE, Sections, assembled
from skills.distil.spelling import PARAMETER, spelled
from skills.distil.vetting import TOOL_CALL, Record
from skills.distil.words import code, code_spans, terms

_USES_THE_INDEX = ("git commit", "git rebase")


class Parameter(Part):
    name: str = Field(max_length=40)
    meaning: str = Field(max_length=300)


class Pitfall(Part):
    text: str = Field(max_length=900)
    cites: list[int] = Field(max_length=40)


class Instruction(Pitfall):
    commands: list[str] = Field(max_length=8)


class Answer(Part):
    verdict: Literal["runbook", "none"]
    why: str = Field(max_length=600)
    name: str = Field(max_length=64)
    description: str = Field(max_length=900)
    not_when: str = Field(max_length=600)
    should: list[str] = Field(max_length=12)
    should_not: list[str] = Field(max_length=12)
    parameters: list[Parameter] = Field(max_length=16)
    steps: list[Instruction] = Field(max_length=14)
    checks: list[Instruction] = Field(max_length=5)
    pitfalls: list[Pitfall] = Field(max_length=10)
    memories: list[int] = Field(max_length=12)


@dataclass
class Checked:
    """A runbook cannot do with `faults`. It can do without the lines that have `flaws`."""

    draft: Draft
    faults: list[str] = field(default_factory=list)
    flaws: list[str] = field(default_factory=list)


class Checker:
    def __init__(self, record: Record, cited: Sequence[Source], other_requests: Sequence[str]) -> None:
        self.record = record
        self.other_requests = other_requests
        self.basis = [
            each for each in record.attempts if each.outcome is not Outcome.FAILURE
        ] or record.attempts
        self.episodes = {Source(a.run.info.key, step.key): a for a in record.attempts for step in a.run.steps}
        self.cited = {number: source for number, source in enumerate(cited, 1) if source in self.episodes}

    def check(self, answer: Answer, name: str, settled: Sections) -> Checked:
        """`settled` is what code itself has to say."""
        faults = list(self._overall_faults(answer))
        flaws: list[str] = []
        declared = {each.name.strip("<>"): _flat(each.meaning) for each in answer.parameters}
        written: Sections = {"Steps": [], "Check": [], "Pitfalls": []}
        for heading, noun, items in (
            ("Steps", "Step", answer.steps),
            ("Check", "Check", answer.checks),
            ("Pitfalls", "Pitfall", answer.pitfalls),
        ):
            for number, item in enumerate(items, 1):
                found = [f"{noun} {number}: {fault}" for fault in dict.fromkeys(self._faults(item, declared))]
                (faults if heading == "Steps" else flaws).extend(found)
                written[heading] += [] if found else [self._claim(item)]
        used = set(PARAMETER.findall(" ".join(c.text for claims in written.values() for c in claims)))
        meanings = [Claim(f"{code(f'<{each}>')}: {text}") for each, text in declared.items() if each in used]
        faults += [
            f"parameters: {fault}" for each in meanings for fault in self.record.prose_faults(each.text)
        ]
        said = [text for episode in self.record.attempts for _, text in episode.said]
        should = self._examples(answer.should, said)
        if answer.should and not should:
            faults.append("should: None is one of the people's requests, without its names and numbers.")
        should_not = [
            task for task in self._examples(answer.should_not, self.other_requests) if task not in should
        ]
        description = _flat(re.sub(r"[<>]", "", answer.description))
        use_when = "".join(description.partition("Use when")[1:]) or description
        triggers = Triggers(use_when, _flat(answer.not_when), (), tuple(should), tuple(should_not))
        sections = {
            PREFACE: settled[PREFACE] + meanings,
            **written,
            "Pitfalls": written["Pitfalls"]
            + [c for c in settled["Pitfalls"] if not any(self.record.span_faults(c.text))],
            "Not explained": settled["Not explained"],
        }
        opening = [f"# {title(name)}", self._provenance()]
        return Checked(assembled(name, description, triggers, opening, sections), faults, flaws)

    def _overall_faults(self, answer: Answer) -> Iterator[str]:
        if not answer.steps or not answer.description.strip("<> "):
            yield "A runbook needs a description and steps."
        for field_name in ("description", "not_when"):
            yield from (f"{field_name}: {f}" for f in self.record.prose_faults(getattr(answer, field_name)))
        staged = False
        for number, step in enumerate(answer.steps, 1):
            for each in (each for line in step.commands for each in spelled(line, has_parameters=True)):
                if each.name == "git commit" and "-m" in each.words and not staged and "-a" not in each.words:
                    yield f"Step {number}: It commits, and nothing has been staged since the last commit."
                staged = each.name in ("git add", "git rm", "git mv") or (
                    staged and each.name not in _USES_THE_INDEX
                )
        yield from self.record.omissions(
            line for step in answer.steps + answer.checks for line in step.commands
        )

    def _faults(self, item: Pitfall, declared: dict[str, str]) -> Iterator[str]:
        commands = item.commands if isinstance(item, Instruction) else []
        sources = self._sources(item)
        if not item.text or not all(commands):
            yield "It has an empty text or command."
        if re.search(r"```|~~~", " ".join([item.text, *commands])):
            yield "It holds a code fence. Commands go in `commands`, bare."
        if not sources:
            yield "It cites no line that was shown."
        elif not isinstance(item, Instruction) and not any(map(self._shows_trouble, sources)):
            yield "It cites neither a person's words nor a failure."
        yield from self.record.prose_faults(_flat(item.text))
        for line in commands:
            yield from self.record.command_faults(line)
        for name in PARAMETER.findall(" ".join([*commands, *code_spans(item.text)])):
            if name not in declared:
                yield f"{code(f'<{name}>')} is not among the parameters."

    def _sources(self, item: Pitfall) -> list[Source]:
        return [self.cited[number] for number in item.cites if number in self.cited]

    def _shows_trouble(self, source: Source) -> bool:
        episode = self.episodes[source]
        return (
            episode.outcome is Outcome.FAILURE
            or any(step.key == source.step and step.kind is Kind.HUMAN for step in episode.run.steps)
            or any(move.source == source and move.status is not Status.OK for move in episode.moves)
        )

    def _claim(self, item: Pitfall) -> Claim:
        """Code counts the episodes that ran a step's commands. Any other line has those that it cites."""
        commands = item.commands if isinstance(item, Instruction) else []
        ran = {episode: at for episode, at in self.record.support(commands).items() if episode in self.basis}
        cited: dict[Attempt, Source] = {
            self.episodes[source]: source for source in reversed(self._sources(item))
        }
        count = f"{len(ran)} of {len(self.basis)}" if ran else f"seen in {counted(len(cited), 'episode')}"
        lines = [f"{_flat(item.text)} ({count})"]
        for is_shell, alike in groupby(commands, key=lambda line: not TOOL_CALL.fullmatch(line)):
            lines += [f"```{'sh' * is_shell}", *alike, "```"]
        return Claim("\n".join(lines), tuple((ran or cited).values()), tuple(commands))

    def _examples(self, tasks: Sequence[str], requests: Sequence[str]) -> list[str]:
        """Those that have half of their words from one real request."""
        real = [terms(request[:600]) for request in requests]
        return [
            task
            for task in dict.fromkeys(_flat(task)[:300] for task in tasks)
            if any(len(terms(task) & words) * 2 >= len(terms(task)) > 0 for words in real)
            and not any(self.record.leftovers(task))
        ]

    def _provenance(self) -> str:
        episodes = self.record.attempts
        sessions = counted(len({session_of(episode) for episode in episodes}), "session")
        text = f"From {counted(len(episodes), 'episode')} in {sessions}"
        if failed := len(episodes) - len(self.basis):
            return f"{text}, of which {failed} failed. Counts are of the others that ran a step's commands."
        return f"{text}. Counts are of those that ran a step's commands."


def _flat(text: str) -> str:
    return " ".join(text.split())
