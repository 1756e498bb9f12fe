"""The checks that every draft passes, whoever worded it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from memgate.intake.lessons.output import ends, shell_refused
from memgate.trajectories.steps import Kind, Outcome, Status
from skills.distil.attempts import Attempt, session_of
from skills.distil.draft import Source
from skills.distil.moves import Form, Move
from skills.distil.privacy import Scrubber
from skills.distil.shell import Role
from skills.distil.spelling import PARAMETER, Spelled, spelled, syntax_fault
from skills.distil.turns import OWN, PROSE_OR_SETTINGS, act_of, kind_of_command
from skills.distil.words import code, code_spans, listed, shortened

TOOL_CALL = re.compile(r"([\w.-]+)\((.*)\)", re.S)
_TOKEN = re.compile(r"[\w#@~/-]+(?:[.:][\w/-]+)*")
_NUMBERED = re.compile(r"(?!-)[^/]*(?:\d{2,}|\d\.\d+\.\d)[^/]*")
_AN_AMOUNT = re.compile(r"(?:(?<!\S)-[\w-]+[ =]|\w=|\b(?:sleep|timeout) |\[:)\d{1,3}[05][ms]?\b")
_A_STATUS = re.compile(r"\b(?:HTTP|[Ss]tatus|returns|answers|with|a) `?[45]\d\d\b")
_NAMES_A_BRANCH = re.compile(r"git (?:checkout|switch|push|pull|fetch|merge|rebase|branch|worktree).*")
_BRANCH = re.compile(r"(?:origin/|upstream/)?(?!origin/|upstream/|refs/)(\w+[/_-][\w/-]+)")
_MISTYPED = re.compile(
    r"^usage:|unknown (?:flag|option|command|shorthand|json)|unrecognized|syntax error", re.I | re.M
)
_MARKING = (Role.CHANGE, Role.PREPARE, OWN)
_MOST = 0.4  # of the episodes. Where there are two ways, neither has a majority.
_WELL_KNOWN = frozenset(
    {"git", "gh", "curl", "wget", "rm", "sudo", "sh", "bash", "npm", "npx", "pip", "make"}
)


class Record:
    """What the episodes ran and said. `vouched` is text that a reviewer has approved."""

    def __init__(self, attempts: Sequence[Attempt], vouched: Iterable[str] = ()) -> None:
        self.attempts = attempts
        self.scrub = Scrubber(attempts)
        self.vouched = "\n".join(vouched)
        self.ran: dict[Spelled, dict[Attempt, Source]] = defaultdict(dict)
        self.tried: set[Spelled] = set()
        self.tools: dict[str, list[tuple[Attempt, Move]]] = defaultdict(list)
        for attempt in attempts:
            self._read(attempt)
        self.programs = _WELL_KNOWN.union(each.words[0] for each in self.tried if each.words)

    def _read(self, attempt: Attempt) -> None:
        by_call = defaultdict(list)
        for move in attempt.moves:
            by_call[move.position].append(move)
            if move.form is Form.TOOL and move.ok:
                self.tools[move.tool].append((attempt, move))
        for position, moves in by_call.items():
            line = self.spelled_at(attempt, position)
            self.tried.update(line)
            for each in line if worked(moves) else ():
                self.ran[each].setdefault(attempt, moves[0].source)

    def spelled_at(self, attempt: Attempt, position: int) -> list[Spelled]:
        return spelled(self.scrub.relative(attempt.run.steps[position].command))

    def command_faults(self, line: str) -> Iterator[str]:
        """Of a line that the reader is to run: a shell command, or a call such as `get_order(<id>)`."""
        named = code(shortened(line, 120))
        if call := TOOL_CALL.fullmatch(line):
            known = {name for _, move in self.tools.get(call[1], ()) for name in move.arguments}
            given = re.findall(r"(?:^|,)\s*(\w+)\s*[=:]", re.sub(r'"[^"]*"', "", call[2]))
            if call[1] not in self.tools:
                yield f"No episode called {code(call[1])} with success."
            elif unknown := sorted(set(given) - known):
                yield f"No episode gave {code(call[1])} the argument {code(unknown[0])}."
        elif fault := syntax_fault(line, self._own_variables):
            yield f"{named} {fault}."
        else:
            for each in spelled(line, has_parameters=True):
                users = {session_of(a) for ran, places in self.ran.items() if each.fits(ran) for a in places}
                if not users:
                    yield f"No episode ran {code(shortened(str(each), 120))}.{self._closest(each)}"
                elif each.has_a_message and len(users) < 2:
                    yield f"{named} holds one run's message. Make it a parameter."
        yield from self.leftovers(line)

    def prose_faults(self, text: str) -> Iterator[str]:
        """Prose may also name a command that failed, or a part of one."""
        for span in code_spans(text):
            opening, _, rest = span.partition(" ")
            if (call := TOOL_CALL.fullmatch(span)) and call[1] in self.tools:
                continue
            if not (rest and opening in self.programs) or span in self.vouched or self._was_output(span):
                if not all(part in self._everything for part in PARAMETER.split(span)[::2]):
                    yield f"{code(shortened(span, 120))} is nowhere in the episodes."
            elif fault := syntax_fault(span, self._own_variables):
                yield f"{code(shortened(span, 120))} {fault}."
            elif not all(any(map(each.mentions, self.tried)) for each in spelled(span, has_parameters=True)):
                yield f"No episode ran {code(shortened(span, 120))}."
        for address in re.findall(r"https?://[^\s<`)]*[\w/]", text):
            if address not in self._everything:
                yield f"{address} is nowhere in the episodes."
        yield from self.leftovers(text)

    def span_faults(self, text: str) -> Iterator[str]:
        """Of a line that code made, whose spans are all from the episodes."""
        for span in code_spans(text):
            if span.partition(" ")[0] in self.programs and not self._was_output(span):
                yield from [f"{code(span)} {fault}." for fault in [syntax_fault(span)] if fault]
            yield from self.leftovers(span)

    def leftovers(self, text: str) -> Iterator[str]:
        """Ids, numbers, branches and changed files that belong to one run or a few."""
        found = _pieces(text) & self._particular
        plain = _TOKEN.sub(lambda token: "" if token[0] in self._common else token[0], text)
        if self.scrub(plain) != plain:
            found |= {token for token in _TOKEN.findall(plain) if self.scrub(token) != token} or {"a name"}
        if found := found - _pieces(self.vouched):
            longest = sorted(found, key=lambda each: (-len(each), each))[:3]
            yield f"It holds something of a single run: {listed(map(code, longest))}."

    def without_leftovers(self, text: str) -> str:
        return " ".join(word for word in text.split() if not _pieces(word) & self._particular)

    def omissions(self, lines: Iterable[str]) -> Iterator[str]:
        """The acts that mark the procedure out, of which these commands have none."""
        said = {kind for line in lines for kind in kinds_in(line)}
        basis = [attempt for attempt in self.attempts if attempt.outcome is not Outcome.FAILURE]
        acts = (
            {act.name for m in a.moves if m.ok and (act := act_of(m)) and act.sort in _MARKING} for a in basis
        )
        for name, count in Counter(name for names in acts for name in sorted(names)).most_common():
            if name not in said and count >= max(3, _MOST * len(basis)):
                yield f"The steps leave out {code(name)}, which {count} of {len(basis)} episodes ran."

    def support(self, lines: Iterable[str]) -> dict[Attempt, Source]:
        """Where each episode first ran any of these commands, with whatever options."""
        found: dict[Attempt, Source] = {}
        for line in lines:
            if call := TOOL_CALL.fullmatch(line):
                found = {a: move.source for a, move in reversed(self.tools.get(call[1], []))} | found
                continue
            kinds = kinds_in(line)
            for ran, places in self.ran.items():
                found = places | found if self._kinds[ran] in kinds else found
        return found

    def _closest(self, wanted: Spelled) -> str:
        alike = [shortened(str(ran), 240) for ran in self.ran if ran.name == wanted.name][:200]
        best = max(alike, key=lambda ran: SequenceMatcher(None, str(wanted)[:240], ran).ratio(), default="")
        if best == str(wanted):
            return " It worked only with other variables, input or redirections."
        return best and f" The closest that worked is {code(best)}."

    def _was_output(self, span: str) -> bool:
        """A tool's message may open with a program's name."""
        return any(not move.ok and span in move.output for a in self.attempts for move in a.moves)

    @cached_property
    def _kinds(self) -> dict[Spelled, str]:
        return {ran: kind_of_command(ran.words) for ran in self.ran}

    @cached_property
    def _own_variables(self) -> frozenset[str]:
        lines = (step.command for attempt in self.attempts for step in attempt.run.steps)
        return frozenset(name for line in lines for name in re.findall(r"\b(\w+)=\"?\$\(", line))

    @cached_property
    def _everything(self) -> str:
        steps = (step for run in {id(a.run): a.run for a in self.attempts}.values() for step in run.steps)
        parts = (f"{s.text} {s.tool} {s.command} {' '.join(s.paths)} {s.arguments}" for s in steps)
        return self.scrub.relative("\n".join([self.vouched, *parts]))

    @cached_property
    def _typed(self) -> tuple[Counter[str], int]:
        """In how many sessions each word was typed by the person or the agent, and how many there are."""
        typed: dict[str, set[str]] = defaultdict(set)
        for attempt in self.attempts:
            for step in attempt.run.steps:
                if step.kind in (Kind.HUMAN, Kind.CALL):
                    typed[session_of(attempt)] |= _pieces(
                        step.command or f"{step.text} {step.arguments}"[:4000]
                    )
        return Counter(piece for pieces in typed.values() for piece in pieces), len(typed)

    @cached_property
    def _common(self) -> set[str]:
        """A team's own names, such as its project's in a tracker, are in most sessions."""
        counts, sessions = self._typed
        return {
            word for word, count in counts.items() if count > 2 and count * 2 > sessions and word.isalpha()
        }

    @cached_property
    def _particular(self) -> set[str]:
        counts, sessions = self._typed
        edits: dict[str, set[str]] = defaultdict(set)
        values = {word for word in counts if _NUMBERED.fullmatch(word)}
        for attempt in self.attempts:
            for move in attempt.moves:
                if move.form is Form.EDIT and not (
                    "/" not in move.target and PROSE_OR_SETTINGS.search(move.target)
                ):
                    edits[move.target].add(session_of(attempt))
                elif move.command and _NAMES_A_BRANCH.fullmatch(move.name):
                    values.update(
                        m[1] for word in move.command.operands[1:] if (m := _BRANCH.fullmatch(word))
                    )
        rare = {value for value in values if counts[value] * 2 <= max(sessions, 2)}
        rare -= self.scrub.repository_names
        return rare | {path for path, editors in edits.items() if len(editors) * 2 <= sessions}


def worked(moves: Sequence[Move]) -> bool:
    """Of one call. A check that finds something has done its job, unless it was mistyped."""
    output = ends(moves[0].output)
    if moves[0].status is Status.REJECTED or shell_refused(output):
        return False
    if all(move.ok for move in moves):
        return not _MISTYPED.search(output[:200])
    return any(
        move.role is Role.CHECK or move.name.endswith(" checks") for move in moves
    ) and not _MISTYPED.search(output)


def kinds_in(line: str) -> set[str]:
    if call := TOOL_CALL.fullmatch(line):
        return {call[1]}
    return {kind_of_command(each.words) for each in spelled(line, has_parameters=True) if each.given != "|"}


def _pieces(text: str) -> set[str]:
    """Each word, each part of a path, and each path without its leading folders."""
    found: set[str] = set()
    for token in _TOKEN.findall(_A_STATUS.sub(" ", _AN_AMOUNT.sub(" ", text))):
        parts = token.lstrip("#").split("/")[-12:]
        found.update(parts, ("/".join(parts[at:]) for at in range(len(parts))))
    return found
