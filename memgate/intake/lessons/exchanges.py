"""One turn of a person's, with what the agent did before and after it, and the lessons in that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memgate.intake.lessons import reactions, speech, wording
from memgate.intake.lessons.commands import Invocation, invocations
from memgate.intake.lessons.cues import Cue
from memgate.intake.lessons.events import Call, Words
from memgate.intake.lessons.speech import Sentence
from memgate.intake.lessons.types import Citation, Lesson, LessonKind, Source
from memgate.trajectories.steps import Effect

_WEIGHTS = {
    Cue.STANDING: 3,
    Cue.CONTRAST: 2,
    Cue.FORBIDS: 2,
    Cue.FACT: 2,
    Cue.DISPUTES: 1,
    Cue.NORM: 1,
    Cue.USE: 1,
    Cue.CHALLENGES: 1,
    Cue.HEDGES: -1,
}
_ENOUGH = 2
_BRIEF_CHARACTERS = 700  # past this a turn is a task's brief, and only what it calls standing counts
_REPORT_CHARACTERS = 4_000  # and past this, a pasted document


@dataclass(frozen=True, slots=True)
class Swap:
    old: Invocation
    new: Invocation
    tried: Call
    worked: Call


@dataclass(slots=True)
class Exchange:
    turn: Words
    before: tuple[Call, ...]  # the agent's last calls since the turn before
    opens_run: bool
    in_workspace: bool  # the agent has used a shell or files in this run
    reply: Words | None = None
    after: list[Call] = field(default_factory=list)
    sentences: list[Sentence] = field(init=False)

    def __post_init__(self) -> None:
        self.sentences = speech.sentences(self.turn.text)

    @property
    def typed(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

    @property
    def rejected(self) -> Call | None:
        return self.turn.rejects or next((call for call in self.before[-2:] if call.rejected), None)

    @property
    def conceded(self) -> str | None:
        return speech.concession(self.reply.text) if self.reply and not self.opens_run else None

    @property
    def objects(self) -> bool:
        objections = {Cue.DISPUTES, Cue.FORBIDS, Cue.CONTRAST}
        return bool(self.rejected) or any(sentence.cues & objections for sentence in self.sentences)

    def swap(self) -> Swap | None:
        """The agent tried one command, the person named another, and that one then ran."""
        if len(self.typed) > 300 or any(sentence.one_off for sentence in self.sentences):
            return None
        if not (self.rejected or any(sentence.cues for sentence in self.sentences)):
            return None
        named = set(re.findall(r"[a-z0-9_.:/=-]*[a-z0-9]", self.typed.lower()))
        tried = [self.rejected] if self.rejected else reversed(self.before)
        for old_call in tried:
            for new_call in (call for call in self.after[:4] if call.worked):
                for old in old_call.runs:
                    for new in new_call.runs:
                        if _replaces(old, new, named, rejected=old_call.rejected):
                            return Swap(old, new, old_call, new_call)
        return None

    def lessons(self) -> Iterator[Lesson]:
        chinese = speech.is_chinese(self.typed)
        worded = self._worded()
        if self.rejected or self.conceded is not None:
            # The gate would set such a sentence aside, and a real correction with it. Quote it instead.
            worded = [pair for pair in worded if not reactions.reads_as_chatter(pair[1])]
        if swap := self.swap():
            text = wording.replacement(swap.old, swap.new, chinese=chinese)
            how = f"template ({'rejected' if swap.tried.rejected else 'corrected'} command → replacement)"
            yield self._lesson(text, how, "preference", swap.tried.cite(), swap.worked.cite())
            programs = {swap.old.program, swap.new.program}
            worded = [pair for pair in worded if not any(name in pair[0].text.lower() for name in programs)]
        elif not worded and (unrun := self._unrun_check()):
            text = wording.unrun_check(unrun[0], chinese=chinese)
            how = "template (a person reported a failing check that the agent had not run)"
            yield self._lesson(text, how, "lesson", unrun[1].cite("the agent then ran it"))
        elif not worded:
            yield from self._from_reply_or_quotation()
        for sentence, text in worded:
            yield self._lesson(text, "the person's own words, trimmed", _kind(sentence), sentence=sentence)

    def suspected(self) -> tuple[Lesson, float] | None:
        """A quotation on the strength of what happened around the turn, and how strong that is."""
        if self.opens_run or len(self.typed) > _REPORT_CHARACTERS or self._only_served:
            return None
        reply = self.reply.text if self.reply else ""
        found = reactions.reaction(
            self.sentences,
            interrupted=self.turn.interrupts,
            rejected=self.rejected,
            reply=reply,
            after=self.after,
        )
        if not found:
            return None
        return self._quotation(found.sentence, f"quotation ({'; '.join(found.signs)})"), found.strength

    @property
    def _only_served(self) -> bool:
        """Someone who is being served, not working on a repository, mostly says what they want today."""
        return any(call.effect is Effect.OTHER for call in self.before) and not self.in_workspace

    def _telling(self) -> list[Sentence]:
        """The sentences that may hold beyond today's task."""
        if len(self.typed) > _REPORT_CHARACTERS:
            return []
        lasting = [sentence for sentence in self.sentences if not sentence.one_off]
        disputed = any(sentence.cues & {Cue.DISPUTES, Cue.DEMURS} for sentence in self.sentences)
        if self.opens_run or len(self.typed) > _BRIEF_CHARACTERS or (self._only_served and not disputed):
            return [sentence for sentence in lasting if Cue.STANDING in sentence.cues]
        pushback = disputed + bool(self.rejected) + (self.conceded is not None)
        return [
            sentence
            for sentence in lasting
            if _weight(sentence) + pushback >= _ENOUGH and (_weight(sentence) or not sentence.asks)
        ]

    def _worded(self) -> list[tuple[Sentence, str]]:
        """Telling sentences that stand alone. One that completes the sentence before it stays with it."""
        worded: list[tuple[Sentence, str]] = []
        previous = None
        telling = self._telling()
        for sentence in self.sentences:
            text = None
            completes = previous is not None and _completes(previous, sentence)
            if completes or (sentence in telling and _weight(sentence) > sentence.asks):
                text = wording.own_words(sentence.text, shortest=2 if completes else 3)
            elif sentence in telling and Cue.DEMURS in sentence.cues:
                text = wording.own_words(sentence.text) if wording.states(sentence.text) else None
            if text and completes:
                first, so_far = worded.pop()
                worded.append((first, so_far + ("" if speech.is_chinese(text) else " ") + text))
            elif text:
                worded.append((sentence, text))
            previous = sentence if text else previous if sentence.asks else None
        return worded

    def _from_reply_or_quotation(self) -> Iterator[Lesson]:
        if self.opens_run:
            return
        pasted = (run for line in self.turn.text.split("\n")[:5] for run in invocations(line) if run.check)
        stated = self.conceded and wording.general_statement(self.conceded, str(next(pasted, "")))
        telling = self._telling()
        if stated and self.reply and not any(sentence.one_off for sentence in self.sentences):
            how = "the agent's restatement of the correction"
            yield self._lesson(stated[1], how, "fact", self.reply.cite("the agent agreed", stated[0]))
        elif telling:
            best = max(telling, key=_weight)
            terse = bool(best.cues & {Cue.USE, Cue.STANDING, Cue.CONTRAST, Cue.FORBIDS})
            enough_said = len(speech.topic(self.typed)) >= (1 if terse else 3)
            if enough_said and (_weight(best) or (self.rejected and len(speech.topic(self.typed)) > 4)):
                yield self._quotation(best, "quotation")

    def _quotation(self, best: Sentence, how: str) -> Lesson:
        text = self.typed if len(self.typed) <= 400 else best.text[:1_000]
        return self._lesson(text, how, _kind(best), sentence=best, needs_wording=True)

    def _unrun_check(self) -> tuple[Invocation, Call] | None:
        if self.opens_run or not speech.reports_failure(self.turn.text) or not self.before:
            return None
        ran = {run.head for call in self.before for run in call.runs}
        for call in self.after:
            for run in call.runs:
                named = re.search(rf"(?<![\w-]){re.escape(run.head)}(?![\w:-])", self.turn.text[:300])
                if run.check and named and run.head not in ran:
                    return run, call
        return None

    def _lesson(
        self,
        text: str,
        how: str,
        kind: LessonKind,
        *cited: Citation,
        sentence: Sentence | None = None,
        needs_wording: bool = False,
    ) -> Lesson:
        standing = sentence is not None and Cue.STANDING in sentence.cues and not self.rejected
        steps = [self.turn.cite("the person said", sentence.text if sentence else ""), *cited]
        if self.rejected and not cited:
            steps.append(self.rejected.cite())
        if self.reply and self.conceded is not None and not cited:
            steps.append(self.reply.cite("the agent agreed", self.reply.text[:400]))
        position = self.sentences.index(sentence) if sentence and not needs_wording else 0
        source: Source = "preference" if standing else "correction"
        paths = () if needs_wording else wording.paths(text)
        return Lesson(
            f"{self.turn.key}#{position}", text, kind, source, how, tuple(steps), needs_wording, paths
        )


def _weight(sentence: Sentence) -> int:
    weight = max(sum(_WEIGHTS.get(cue, 0) for cue in sentence.cues), 0)
    weight += bool(weight) and Cue.CRAFT in sentence.cues
    # Most questions only propose. "Can you always…?" and "Can we not…?" lay something down.
    proposes = sentence.asks and not re.match(
        r"(?i)\W*(can|could|would) (you|we)( please)? (always|never|not|stop)", sentence.text
    )
    return min(weight, 1) if proposes else weight


def _completes(first: Sentence, second: Sentence) -> bool:
    """A ban and what to do instead, or two halves of one fact."""
    if second.asks or second.one_off or re.match(r"[-*•]|\d+[.)]", second.text):
        return False
    bans = Cue.FORBIDS in first.cues or re.search(r"(?i)\bnever\b", first.text)
    offers = second.cues & {Cue.USE, Cue.NORM} or re.search(r"(?i)\binstead\W*$", second.text)
    same_rule = Cue.STANDING not in second.cues or speech.topic(first.text) & speech.topic(second.text)
    return bool(bans and offers and same_rule) or Cue.FACT in first.cues & second.cues


def _kind(sentence: Sentence) -> LessonKind:
    if re.search(r"(?i)\b(decided|agreed)\b|决定", sentence.text):
        return "decision"
    orders = {Cue.STANDING, Cue.FORBIDS}
    if Cue.FACT not in sentence.cues:
        orders |= {Cue.USE, Cue.NORM, Cue.CONTRAST, Cue.CHALLENGES}
    return "preference" if sentence.cues & orders else "fact"


def _replaces(old: Invocation, new: Invocation, named: set[str], *, rejected: bool) -> bool:
    if old.head == new.head:
        return rejected and bool((new.flags - old.flags) & named) and len(str(old) + str(new)) < 160
    introduced = {new.program, *new.head.split()[1:]} - {old.program, *old.words, "run"}
    same_check = bool(old.check) and old.check == new.check
    same_verb = (
        bool(set(old.head.split()) & set(new.head.split()) - {"run", old.program})
        or old.program in new.words[1:]
    )
    same_arguments = len(old.words) > 1 and old.words[-1] == new.words[-1]
    both_named = old.program != new.program and {old.program, new.program} <= named
    installs = all(re.search(r" (install|add|i|sync)$", run.head) for run in (old, new))
    return bool(introduced & named) and (same_check or same_verb or same_arguments or both_named or installs)
