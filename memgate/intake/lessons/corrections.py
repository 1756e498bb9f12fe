"""Follow what people say through a run: follow-ups join a card, and later words overrule earlier ones."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from memgate import limits
from memgate.intake.lessons import speech
from memgate.intake.lessons.events import Call, Words
from memgate.intake.lessons.exchanges import Exchange, Swap
from memgate.intake.lessons.types import Citation, Lesson
from memgate.trajectories.steps import Effect

_CALLS_BEFORE = 40
_CALLS_AFTER = 8
_OPEN_CARDS = 50  # how far back a follow-up is looked for
_SUSPECTED_CARDS = 5  # a long run is full of apologies, so only its likeliest corrections are kept


@dataclass(slots=True)
class _Card:
    lesson: Lesson
    topic: frozenset[str]
    turn: int
    swap: Swap | None = None
    suspicion: float | None = None  # set where only the reaction to the turn made it a card
    new_uses: int = 0
    old_uses: int = 0

    def join(self, citation: Citation) -> None:
        steps = self.lesson.steps
        if len(steps) < limits.EVIDENCE_ITEMS and all(step.key != citation.key for step in steps):
            self.lesson = replace(self.lesson, steps=(*steps, replace(citation, summary="follow-up")))

    def finished(self) -> Lesson:
        if not self.swap or self.swap.old.program == self.swap.new.program:
            return self.lesson
        uses = {self.swap.new.program: self.new_uses, self.swap.old.program: self.old_uses}
        after = "; ".join(f"{program} {_times(count)}" for program, count in uses.items())
        return replace(self.lesson, after=after if any(uses.values()) else "")


def _supersedes(quotation: _Card, earlier: _Card) -> bool:
    if quotation.suspicion is not None or not earlier.lesson.needs_wording:
        return False
    return quotation.lesson.kind == "fact" or earlier.suspicion is not None


def _times(count: int) -> str:
    return {0: "never again", 1: "once more"}.get(count, f"{count} more times")


class Corrections:
    def __init__(self, left_out: Counter[str], on_objection: Callable[[Exchange], None]) -> None:
        self._left_out = left_out
        self._on_objection = on_objection
        self._cards: list[_Card] = []
        self._recent: deque[Call] = deque(maxlen=_CALLS_BEFORE)
        self._open: Exchange | None = None
        self._turns = 0
        self._agent_acted = False
        self._in_workspace = False

    def see(self, event: Words | Call) -> None:
        if isinstance(event, Words) and event.by_person:
            self._close()
            opens_run = not (self._agent_acted or event.rejects)
            self._open = Exchange(event, tuple(self._recent), opens_run, self._in_workspace)
            self._recent.clear()
            self._turns += 1
            if self._open.objects:
                self._on_objection(self._open)
            return
        self._agent_acted = True
        if isinstance(event, Words):
            if event.subagent:
                return  # it answers its parent, not the person
            # An agent often looks first, and concedes in its second message.
            concedes = speech.concession(event.text) is not None
            if self._open and (not self._open.reply or (concedes and self._open.conceded is None)):
                self._open.reply = event
            return
        self._recent.append(event)
        self._in_workspace |= event.effect in (Effect.SHELL, Effect.EDIT, Effect.READ, Effect.SEARCH)
        if self._open and len(self._open.after) == _CALLS_AFTER:
            self._close()
        if self._open:
            self._open.after.append(event)
        else:
            self._count_uses(event)

    def finish(self) -> list[Lesson]:
        self._close()
        suspected = [card for card in self._cards if card.suspicion is not None]
        for card in sorted(suspected, key=lambda card: -(card.suspicion or 0))[_SUSPECTED_CARDS:]:
            self._cards.remove(card)
            self._left_out["less likely corrections in a long run"] += 1
        return [card.finished() for card in self._cards]

    def _count_uses(self, call: Call) -> None:
        programs = {run.program for run in call.runs}
        for card in self._cards[-_OPEN_CARDS:]:
            if card.swap and call is not card.swap.worked:
                card.new_uses += card.swap.new.program in programs
                card.old_uses += card.swap.old.program in programs

    def _close(self) -> None:
        exchange, self._open = self._open, None
        if exchange is None:
            return
        latest = self._cards[-1] if self._cards and self._turns - self._cards[-1].turn <= 2 else None
        if latest and latest.turn == self._turns - 1 and speech.retracts(exchange.typed):
            self._drop(latest)
            latest = None
        lessons = list(exchange.lessons())
        worded = any(not lesson.needs_wording for lesson in lessons)
        if latest and not worded and speech.follows_up(exchange.typed):
            latest.join(exchange.turn.cite(""))
            latest.turn = self._turns
        elif lessons:
            for lesson in lessons:
                self._add(lesson, exchange)
        elif (
            len(exchange.typed) < 400
            and (card := self._about(speech.topic(exchange.typed), exchange))
            and (card is latest or exchange.rejected)
        ):
            card.join(exchange.turn.cite(""))
            card.turn = self._turns
        elif not speech.retracts(exchange.typed) and (suspected := exchange.suspected()):
            quotation, strength = suspected
            if latest and latest.turn == self._turns - 1 and latest.topic & speech.topic(quotation.text):
                latest.join(quotation.steps[0])
                latest.turn = self._turns
            else:
                self._add(quotation, exchange, suspicion=strength)
        else:
            self._left_out["turns with no lasting lesson"] += 1
        for call in exchange.after:
            self._count_uses(call)

    def _add(self, lesson: Lesson, exchange: Exchange, suspicion: float | None = None) -> None:
        swap = exchange.swap() if "replacement" in lesson.wording else None
        topic = speech.topic(lesson.text)
        new = _Card(lesson, topic, self._turns, swap, suspicion)
        for card in self._cards[-_OPEN_CARDS:]:
            if card.lesson.text == lesson.text:
                card.join(lesson.steps[0])
                return
            if swap and card.swap and card.swap.new.head == swap.old.head:
                self._drop(card)
        earlier = self._about(topic, exchange)
        if earlier and lesson.needs_wording and not _supersedes(new, earlier):
            earlier.join(lesson.steps[0])
            earlier.turn = self._turns
            return
        # Two rules about one subject may both hold, so only a quotation or something overruled gives way.
        if earlier and (
            earlier.lesson.needs_wording or speech.overrules(exchange.typed, earlier.lesson.text)
        ):
            self._cards.remove(earlier)
            said_before = (
                replace(step, summary="said earlier")
                for step in earlier.lesson.steps
                if step.origin == "person"
            )
            new.lesson = replace(lesson, steps=(*lesson.steps, *said_before)[: limits.EVIDENCE_ITEMS])
        self._cards.append(new)

    def _about(self, topic: frozenset[str], exchange: Exchange) -> _Card | None:
        for card in reversed(self._cards[-_OPEN_CARDS:]):
            shared = len(card.topic & topic)
            same_turn = card.lesson.steps[0].key == exchange.turn.key
            if not same_turn and shared >= max(2, 0.3 * min(len(topic), len(card.topic))):
                return card
        return None

    def _drop(self, card: _Card) -> None:
        self._cards.remove(card)
        self._left_out["taken back later"] += 1
