"""Words the shared moves as numbered steps."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from memgate.checks.portable.plurals import counted
from skills.distil.align import AFTER, Alignment, Column
from skills.distil.contrast import Condition, shown
from skills.distil.draft import Claim
from skills.distil.moves import Form
from skills.distil.parameters import Parameters, typical, usual_arguments
from skills.distil.shell import Role
from skills.distil.tracing import Origin, origin
from skills.distil.turns import act_of
from skills.distil.words import capitalised, code, listed, overlap, shortened, terms


class Procedure:
    def __init__(self, alignment: Alignment, parameters: Parameters, condition: Condition | None) -> None:
        self.alignment = alignment
        self.parameters = parameters
        self.condition = condition
        commands = [column for column in alignment.shared if column.sample.form is Form.COMMAND]
        counts = Counter(setting for column in commands for setting in parameters.variables(column))
        # What most commands need is said once, before the steps.
        self.variables = [s for s, count in counts.items() if count > 2 and count * 2 > len(commands)]

    def steps(self, columns: Sequence[Column]) -> list[Claim]:
        claims: list[Claim] = []
        for (form, _), group in groupby(columns, key=lambda c: (c.sample.form, len(c.moves))):
            alike = list(group)
            if form in (Form.EDIT, Form.READ):
                files = listed(code(self.parameters.template(column)) for column in alike)
                text = f"{capitalised(form)} {files}.{self.support(alike[0])}"
                claims.append(Claim(text, tuple(source for column in alike for source in column.sources)))
            else:
                claims += [claim for column in alike for claim in self._claims(column)]
        return claims

    def support(self, column: Column) -> str:
        return f" ({self.alignment.share(column)})" if len(self.alignment.basis) > 1 else ""

    def conditions(self) -> list[Claim]:
        if not self.condition:
            return []
        states = (
            f"{shown(state)} ({counted(len(attempts), 'run')})"
            for state, attempts in self.condition.allowed.items()
        )
        fields = listed(map(code, self.condition.fields))
        text = f"Read {fields}. Successful runs went on only with {listed(states, 'or')}."
        return [Claim(text, self.condition.sources)]

    def _claims(self, column: Column) -> Iterator[Claim]:
        if column is self.alignment.goal:
            yield from self.conditions()
        calls = column.all_moves
        agreed = [move.confirmation for move in calls if move.confirmation]
        confirmed_runs = sum(any(move.confirmation for move in moves) for moves in column.moves.values())
        if confirmed_runs * 2 > len(column.moves):
            name = code(self.parameters.general(column.sample.name))
            text = f"Say what will change, and wait for the user's yes, before each {name}."
            tally = f"{len(agreed)} of {len(calls)} calls, in {counted(confirmed_runs, self.alignment.unit)}"
            yield Claim(f"{text} ({tally})", tuple(dict.fromkeys(agreed)))
        commands = (self.typed_line(column),) if column.sample.form is Form.COMMAND else ()
        yield Claim(self._sentence(column) + self.support(column), column.sources, commands)

    def _sentence(self, column: Column) -> str:
        move = column.sample
        if move.form is Form.SCRIPT:
            if column.label == AFTER:
                return "Try the change on a throwaway script or input."
            return "See how it behaves now, with a throwaway script or input."
        if move.form is Form.TOOL:
            return self._call(column)
        if move.form is Form.COMMAND:
            return self._command(column)
        template = code(self.parameters.template(column))
        by_shell = next(iter(typical(column).values())).command
        return f"Search with {template}." if by_shell else f"Search for {template}."

    def typed_line(self, column: Column) -> str:
        preset = {setting.partition("=")[0] for setting in self.variables}
        settings = [s for s in self.parameters.variables(column) if s.partition("=")[0] not in preset]
        return " ".join([*settings, self.parameters.template(column)])

    def command_line(self, column: Column) -> str:
        line = code(self.typed_line(column))
        folders = {move.command.folder for move in typical(column).values() if move.command}
        folder = self.parameters.general(folders.pop()) if len(folders) == 1 else ""
        return f"{line} in {code(folder)}" if folder else line

    def _command(self, column: Column) -> str:
        line = self.command_line(column)
        purpose = _usual_purpose(column)
        purpose = self.parameters.general(shortened(purpose, 80)).rstrip(".")
        varies = re.search(r"\d", purpose) or any(
            v.lower() in purpose.lower() for vs in self.parameters.values.values() for v in vs.values()
        )
        text = f"{capitalised(purpose)}: {line}." if purpose and not varies else f"Run {line}."
        for name in dict.fromkeys(re.findall(r"<(\w+)>", line)):
            values = self.parameters.values.get(name, {})
            origins = [origin(v, column.moves[a][-1], a) for a, v in values.items() if a in column.moves]
            supplier = next((self._supplier(found) for found in origins if found and found.label), None)
            if supplier and supplier.sample.form is Form.COMMAND and act_of(supplier.sample):
                text += f" Take {code(f'<{name}>')} from the output of {code(supplier.sample.name)}."
        return text

    def _supplier(self, found: Origin) -> Column | None:
        return next((column for column in self.alignment.shared if column.label == found.label), None)

    def _call(self, column: Column) -> str:
        text = f"call {code(self.parameters.template(column))}"
        if sum(len(moves) > 1 for moves in column.moves.values()) * 3 >= len(column.moves):
            names = usual_arguments(column)
            varies = names and self._varies_within_a_run(column, names[0])
            thing = re.fullmatch(r"(.+?)(?:_id|Id|_number)", names[0]) if varies else None
            each = thing[1].replace("_", " ") if thing else ""
            text += f", once for each {each} in question" if each else ", as often as needed"
        if need := self._need(column):
            name, found = need
            gives = f"it {'lists them' if found.among_many else 'is'} in {code(found.field)}"
            return f"If the user gave no {code(f'<{name}>')}, {text}{f'; {gives}' if found.field else ''}."
        text = f"{capitalised(text)}."
        if other := self._alternative(column):
            text += (
                f" {counted(len(other.moves), 'run')} used {code(self.parameters.template(other))} instead."
            )
        if column.sample.role is Role.CHANGE and (sources := self._argument_sources(column)):
            text += f" Take {'; '.join(sources)}."
        if column is self.alignment.goal and (without := len(self.alignment.basis) - len(column.moves)):
            text += f" It is not always right: {counted(without, 'successful run')} did without."
        return text

    def _alternative(self, column: Column) -> Column | None:
        """A look-up of the same kind that only the runs without this one made."""
        alike = (
            other
            for other in self.alignment.incidental
            if other.sample.role is column.sample.role is Role.LOOK
            and not other.moves.keys() & column.moves.keys()
            and overlap(terms(other.label), terms(column.label)) >= 0.5
        )
        return next(alike, None)

    @staticmethod
    def _varies_within_a_run(column: Column, name: str) -> bool:
        return any(len({str(m.arguments.get(name)) for m in moves}) > 1 for moves in column.moves.values())

    def _origins(self, column: Column, name: str) -> list[Origin | None]:
        return [origin(moves[-1].arguments.get(name), moves[-1], a) for a, moves in column.moves.items()]

    def _need(self, column: Column) -> tuple[str, Origin] | None:
        """The value that this look-up supplies, if the runs that skipped it were simply told that value."""
        if len(column.moves) == len(self.alignment.basis):
            return None
        for later in self.alignment.shared[self.alignment.shared.index(column) + 1 :]:
            for name in usual_arguments(later):
                origins = {a: origin(ms[0].arguments.get(name), ms[0], a) for a, ms in later.moves.items()}
                supplied = [found for found in origins.values() if found and found.label == column.label]
                others = [found for attempt, found in origins.items() if attempt not in column.moves]
                if supplied and others and all(found == Origin() for found in others):
                    return name, supplied[0]
        return None

    def _argument_sources(self, column: Column) -> list[str]:
        """Where the arguments that no earlier step already took come from."""
        shared = self.alignment.shared
        known = {name for earlier in shared[: shared.index(column)] for name in usual_arguments(earlier)}
        places: dict[str, list[str]] = defaultdict(list)
        for name in usual_arguments(column):
            found = Counter(filter(None, self._origins(column, name))).most_common(1)
            if name in known or not found or found[0][1] * 4 < len(column.moves) * 3:
                continue
            label, field = found[0][0].label, found[0][0].field
            place = f"the result of {code(label)}" if label else "the user"
            places[place if field in ("", name) else f"{code(field)} in {place}"].append(code(f"<{name}>"))
        return [f"{listed(names)} from {place}" for place, names in places.items()]


def _usual_purpose(column: Column) -> str:
    """The shortest of the agents' own descriptions that has no word from one attempt alone."""
    said = Counter(t for moves in column.moves.values() for t in terms(" ".join(m.purpose for m in moves)))
    purposes = (move.purpose for move in typical(column).values() if move.purpose)
    shared = (
        text for text in purposes if all(said[term] >= min(2, len(column.moves)) for term in terms(text))
    )
    return min(shared, key=len, default="")
