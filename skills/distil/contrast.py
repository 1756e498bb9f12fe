"""Explains failed runs by what sets them apart from successful runs, above all those of the same task."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from memgate.checks.portable.plurals import counted
from skills.distil.align import Alignment, Column
from skills.distil.attempts import Attempt
from skills.distil.draft import Claim, Source
from skills.distil.moves import Form, Move
from skills.distil.parameters import Parameters
from skills.distil.shell import Role
from skills.distil.tracing import subject
from skills.distil.words import code, listed, terms

_FEW_VALUES = 4
State = tuple[tuple[str, str], ...]


@dataclass(slots=True)
class Condition:
    """Fields of a looked-up record whose values separate failed changes from successful ones."""

    fields: tuple[str, ...]
    allowed: dict[State, list[Attempt]]
    refused: dict[State, list[Attempt]]
    sources: tuple[Source, ...]


@dataclass(slots=True)
class Contrast:
    condition: Condition | None = None
    pitfalls: list[Claim] = field(default_factory=list)
    unexplained: list[Claim] = field(default_factory=list)


def contrast(alignment: Alignment, parameters: Parameters, instructions: str) -> Contrast:
    goal = alignment.goal
    found = Contrast(_condition(alignment, goal, instructions) if goal else None)
    explained: set[Attempt] = set()
    if goal and found.condition:
        for state, attempts in found.condition.refused.items():
            explained.update(attempts)
            text = (
                f"Calling {code(goal.sample.tool)} with {shown(state)}: "
                f"{counted(len(attempts), 'failed run')}, no successful one; {_tasks(attempts)}. "
                "The tool gave no error."
            )
            found.pitfalls.append(Claim(text, tuple(a.did(goal.label)[-1].source for a in attempts)))

    causes: dict[str, list[Attempt]] = defaultdict(list)
    mysteries: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in alignment.failed:
        if attempt in explained:
            continue
        if cause := _cause(attempt, alignment, parameters):
            causes[cause].append(attempt)
        else:
            mysteries[_likeness(attempt, alignment)].append(attempt)
    for cause, attempts in sorted(causes.items(), key=lambda item: -len(item[1])):
        text = f"{cause}: {counted(len(attempts), 'failed run')}; {_tasks(attempts)}."
        found.pitfalls.append(Claim(text, _endings(attempts)))
    for likeness, attempts in mysteries.items():
        text = f"{counted(len(attempts), 'failed run')} {likeness}. No pitfall is drawn from that."
        found.unexplained.append(Claim(text, _endings(attempts)))
    return found


def shown(state: State) -> str:
    return code(", ".join(f"{name}={value}" for name, value in state))


def _tasks(attempts: Sequence[Attempt]) -> str:
    return counted(len({attempt.task for attempt in attempts}), "task")


def _endings(attempts: Sequence[Attempt]) -> tuple[Source, ...]:
    return tuple(
        a.moves[-1].source if a.moves else Source(a.run.info.key, a.run.steps[-1].key)
        for a in attempts
        if a.run.steps
    )


def _peers(attempt: Attempt, alignment: Alignment) -> list[Attempt]:
    return [other for other in alignment.basis if other.task == attempt.task]


def _calls(attempt: Attempt, goal: Column) -> frozenset[str]:
    """What a run asked the goal tool to do. Prose arguments differ every time, and are left out."""
    return frozenset(
        json.dumps(_settings(move), sort_keys=True, default=str) for move in attempt.did(goal.label)
    )


def _settings(move: Move) -> dict[str, object]:
    return {k: v for k, v in move.arguments.items() if not (isinstance(v, str) and v.count(" ") > 5)}


def _matches_a_peer(attempt: Attempt, alignment: Alignment, goal: Column) -> bool:
    return any(_calls(attempt, goal) == _calls(peer, goal) for peer in _peers(attempt, alignment))


def _condition(alignment: Alignment, goal: Column, instructions: str) -> Condition | None:
    def records(attempts: Sequence[Attempt]) -> list[tuple[Attempt, Move]]:
        looked_up = ((a, subject(move, a)) for a in attempts for move in a.did(goal.label))
        return [(attempt, look) for attempt, look in looked_up if look]

    good = records(alignment.basis)
    bad = records([a for a in alignment.failed if not _matches_a_peer(a, alignment, goal)])
    if not good or not bad:
        return None
    names = _few_valued_fields(alignment, good[0][1].label)
    mentioned = terms(instructions)
    options: list[tuple[tuple[int, float, int], Condition]] = []
    for fields in (*combinations(names, 1), *combinations(names, 2)):
        allowed, suspect = _by_state(good, fields), _by_state(bad, fields)
        refused = {state: attempts for state, attempts in suspect.items() if state not in allowed}
        # Any one run looks special in some field, so a state must fail twice or be in the instructions.
        relevance = sum(bool(terms(f"{name} {' '.join(names[name])}") & mentioned) for name in fields)
        repeated = any(len(attempts) > 1 for attempts in refused.values())
        if refused and (repeated or relevance == len(fields)):
            runs = len({attempt for attempts in refused.values() for attempt in attempts})
            condition = Condition(fields, allowed, refused, tuple(look.source for _, look in good))
            named = sum(terms(name) <= mentioned or _values_named(names[name], mentioned) for name in fields)
            options.append(((runs, named / len(fields), -len(fields)), condition))
    return _simplified(max(options, key=lambda option: option[0])[1]) if options else None


def _values_named(values: set[str], mentioned: frozenset[str]) -> bool:
    return all(terms(value) and terms(value) <= mentioned for value in values)


def _few_valued_fields(alignment: Alignment, label: str) -> dict[str, set[str]]:
    values: dict[str, set[str]] = defaultdict(set)
    for attempt in alignment.attempts:
        for move in attempt.did(label):
            record = move.data
            for name, value in record.items() if isinstance(record, dict) else ():
                values[name].add(_scalar(value))
    few = {
        name: seen
        for name, seen in values.items()
        if 1 < len(seen) <= _FEW_VALUES
        and not re.search(r"name|city|country", name, re.I)
        and all(re.fullmatch(r"[a-z][a-z_ -]{0,30}|[A-Z][a-z]+|[A-Z_]{4,30}", value) for value in seen)
    }
    return dict(list(few.items())[:30])


def _scalar(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _by_state(records: Sequence[tuple[Attempt, Move]], fields: Sequence[str]) -> dict[State, list[Attempt]]:
    states: dict[State, list[Attempt]] = defaultdict(list)
    for attempt, look in records:
        record = look.data
        state = tuple((name, _scalar(record.get(name))) for name in fields)
        if attempt not in states[state]:
            states[state].append(attempt)
    return dict(states)


def _simplified(condition: Condition) -> Condition:
    """Where the first field's value never failed, the second field says nothing."""
    risky = {state[0] for state in condition.refused}
    allowed: dict[State, list[Attempt]] = defaultdict(list)
    for state, attempts in condition.allowed.items():
        key = state if state[0] in risky else state[:1]
        allowed[key] += [attempt for attempt in attempts if attempt not in allowed[key]]
    condition.allowed = dict(sorted(allowed.items(), key=lambda item: -len(item[1])))
    return condition


def _cause(attempt: Attempt, alignment: Alignment, parameters: Parameters) -> str:
    goal = alignment.goal
    strays = _strays(attempt, alignment)
    if goal and attempt.did(goal.label):
        first = attempt.did(goal.label)[0].position
        strays = [move for move in strays if move.position < first]
        if not _matches_a_peer(attempt, alignment, goal) and (
            cause := _wrong_calls(attempt, alignment, goal)
        ):
            return cause
    elif goal and all(peer.did(goal.label) for peer in _peers(attempt, alignment)):
        instead = f"Calling {listed(code(m.tool) for m in strays)} instead of" if strays else ""
        return f"{instead or 'Stopping without calling'} {code(goal.sample.tool)}"

    skipped = [
        column
        for column in alignment.shared
        if len(column.moves) == len(alignment.basis)
        and (column.is_work or column.sample.form is Form.TOOL)
        and not attempt.tried(column.label)
    ]
    if skipped:
        names = listed(_named(column.sample, parameters) for column in skipped[:3])
        return f"Skipping {names}, which every successful run did"
    checks = [move for move in attempt.moves if move.role is Role.CHECK and move.form is Form.COMMAND]
    if checks and not checks[-1].ok:
        return f"Finishing while {code(checks[-1].name)} still failed"
    if strays and len({move.label for move in strays}) <= 2:
        return f"Also {listed(_doing(move, parameters) for move in strays)}, which no successful run did"
    return ""


def _strays(attempt: Attempt, alignment: Alignment) -> list[Move]:
    """Changes that this run made and no successful run did."""
    usual = {m.label for a in alignment.basis for m in a.moves if m.ok}
    return [m for m in attempt.moves if m.ok and m.role is Role.CHANGE and m.label not in usual]


def _wrong_calls(attempt: Attempt, alignment: Alignment, goal: Column) -> str:
    peers = [peer for peer in _peers(attempt, alignment) if peer.did(goal.label)]
    tool = code(goal.sample.tool)
    if not peers:
        return (
            f"Calling {tool} where that task's successful runs did not" if _peers(attempt, alignment) else ""
        )
    mine = _calls(attempt, goal)
    peer = max(peers, key=lambda other: len(mine & _calls(other, goal)))
    theirs = _calls(peer, goal)
    if mine < theirs:
        return f"Stopping early, after {len(mine)} of the {len(theirs)} {tool} calls that the task needed"
    if mine > theirs:
        return f"Going too far, with {len(mine)} {tool} calls where the task needed {len(theirs)}"
    differing: Counter[str] = Counter()
    for move in attempt.did(goal.label):
        settings = _settings(move)
        gaps = (
            [k for k, v in settings.items() if other.arguments.get(k) != v] for other in peer.did(goal.label)
        )
        closest: list[str] = min(gaps, key=len)
        differing.update(closest)
    if not differing:
        return ""
    names = listed(code(f"<{name}>") for name in differing)
    return f"Passing {tool} other {names} than that task's successful runs did, which the tool accepted"


def _likeness(attempt: Attempt, alignment: Alignment) -> str:
    goal = alignment.goal
    if not goal or not attempt.did(goal.label) or not _matches_a_peer(attempt, alignment, goal):
        return "took the same steps as the successful runs"
    usual = {move.label for peer in _peers(attempt, alignment) for move in peer.moves}
    later = listed(code(m.name) for m in attempt.moves if m.role is Role.CHANGE and m.label not in usual)
    same = f"called {code(goal.sample.tool)} exactly as that task's successful runs did"
    return f"{same}, and differed only in other calls ({later})" if later else same


def _named(move: Move, parameters: Parameters) -> str:
    name = code(parameters.general(move.name))
    return f"the edit to {name}" if move.form is Form.EDIT else name


def _doing(move: Move, parameters: Parameters) -> str:
    verb = {Form.EDIT: "editing", Form.TOOL: "calling"}.get(move.form, "running")
    return f"{verb} {code(parameters.general(move.name))}"
