"""How the runs knew that they were done."""

import re
from collections import Counter
from collections.abc import Sequence

from skills.distil.align import Alignment, Column
from skills.distil.attempts import Attempt
from skills.distil.draft import Claim
from skills.distil.moves import Form, Move
from skills.distil.parameters import Parameters, usual_arguments
from skills.distil.shell import Role
from skills.distil.tracing import subject
from skills.distil.words import FILLER, code, listed, stem, words

_NEARLY_ALL = 0.8


def closing_checks(alignment: Alignment) -> list[Column]:
    """Checks that passed once the change was made, in at least half of the attempts."""
    columns = []
    for column in alignment.shared + alignment.incidental:
        if (column.sample.form, column.sample.role) != (Form.COMMAND, Role.CHECK):
            continue
        closing = {attempt: _after_the_change(moves, attempt) for attempt, moves in column.moves.items()}
        closing = {attempt: moves for attempt, moves in closing.items() if moves}
        if len(closing) * 2 >= len(alignment.basis) and (len(closing) > 1 or column in alignment.shared):
            columns.append(Column(column.label, closing, column.tried))
    return columns


def _after_the_change(moves: Sequence[Move], attempt: Attempt) -> list[Move]:
    edited = next((move.position for move in attempt.moves if move.form is Form.EDIT and move.ok), -1)
    return [move for move in moves if move.position > edited]


def result_checks(alignment: Alignment, parameters: Parameters, instructions: str) -> list[Claim]:
    goal = alignment.goal
    if not goal:
        return []
    calls = goal.all_moves
    claims = []
    if sign := _sign_of_success(goal, parameters):
        text, count = sign
        accepted = any(attempt.did(goal.label) for attempt in alignment.failed)
        caveat = "; the tool accepted failed runs' calls too, so this does not show that the choice was right"
        caveat = caveat if accepted else ""
        claims.append(Claim(f"{text} ({count} of {len(calls)} calls{caveat})", goal.sources))
    if phrases := _reply_phrases(calls, instructions):
        count = sum(all(phrase in _stems(call.reply) for phrase in phrases) for call in calls)
        quoted = listed(f'"{parameters.general(phrase)}"' for phrase in phrases.values())
        claims.append(Claim(f"The reply mentions {quoted}. ({count} of {len(calls)} calls)", goal.sources))
    return claims


def _sign_of_success(goal: Column, parameters: Parameters) -> tuple[str, int] | None:
    needed = _NEARLY_ALL * len(goal.all_moves)
    changed: Counter[str] = Counter()
    echoed: Counter[str] = Counter()
    texts: Counter[str] = Counter()
    for attempt, moves in goal.moves.items():
        for move in moves:
            after, look = move.data, subject(move, attempt)
            before = look.data if look else {}
            if not isinstance(after, dict):
                texts[_with_placeholders(move, parameters)] += 1
                continue
            for name, value in after.items():
                if name in move.arguments:
                    echoed[name] += 1
                elif before.get(name) != value and _is_state(str(value), parameters):
                    changed[f"{name}: {value if isinstance(value, str) else str(value).lower()}"] += 1
    for state, count in changed.most_common(1):
        if count >= needed:
            return f"The result has {code(parameters.general(state))}.", count
    if names := [name for name in usual_arguments(goal) if echoed[name] >= needed]:
        return f"The result shows {listed(map(code, names))}: compare with what was asked.", echoed[names[0]]
    for text, count in texts.most_common(1):
        if count >= needed and 0 < len(text) <= 160:
            return f"The result reads {code(text.rstrip('.'))}.", count
    return None


def _is_state(value: str, parameters: Parameters) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_ ]{1,30}", value)) and parameters.scrub(value) == value


def _with_placeholders(move: Move, parameters: Parameters) -> str:
    text = move.output.strip()[:400]
    for name, value in move.arguments.items():
        if str(value):
            text = re.sub(rf"(?<!\w){re.escape(str(value))}(?!\w)", f"<{name}>".replace("\\", ""), text)
    return parameters.general(text)


def _stems(text: str) -> str:
    return f" {' '.join(map(stem, words(text)))} "


def _reply_phrases(calls: Sequence[Move], instructions: str) -> dict[str, str]:
    """The longest phrases of the instructions that nearly every reply repeats, by their stems."""
    replies = [_stems(call.reply) for call in calls]
    if len(replies) < 2:
        return {}
    source = words(instructions)
    phrases: dict[str, str] = {}
    for length in range(6, 1, -1):
        for start in range(len(source) - length + 1):
            part = source[start : start + length]
            stems = _stems(" ".join(part))
            if (
                part[0] in FILLER
                or part[-1] in FILLER
                or any(set(stems.split()) & set(p.split()) for p in phrases)
            ):
                continue
            if sum(stems in reply for reply in replies) >= _NEARLY_ALL * len(replies):
                phrases[stems] = " ".join(part)
    return dict(list(phrases.items())[:3])
