"""One turn of a person's, with what the agent did before and after it, and the lessons in that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memgate.intake.lessons import speech, wording
from memgate.intake.lessons.commands import Invocation
from memgate.intake.lessons.events import Call, Words
from memgate.intake.lessons.speech import Cue, Sentence
from memgate.intake.lessons.types import Citation, Lesson, LessonKind

_WEIGHTS = {
    Cue.STANDING: 3,
    Cue.CONTRAST: 2,
    Cue.FORBIDS: 2,
    Cue.FACT: 2,
    Cue.DISPUTES: 2,
    Cue.NORM: 1,
    Cue.USE: 1,
    Cue.CHALLENGES: 1,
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
        worded = [
            (sentence, text)
            for sentence in self._telling()
            if not sentence.asks or Cue.STANDING in sentence.cues
            if (text := wording.own_words(sentence.text))
        ]
        if swap := self.swap():
            text = wording.replacement(swap.old, swap.new, chinese=chinese)
            how = f"template ({'rejected' if swap.tried.rejected else 'corrected'} command → replacement)"
            yield self._lesson(text, how, "preference", swap.tried.cite(), swap.worked.cite())
            programs = {swap.old.program, swap.new.program}
            worded = [pair for pair in worded if not any(name in pair[0].text.lower() for name in programs)]
        elif unrun := self._unrun_check():
            text = wording.unrun_check(unrun[0], chinese=chinese)
            how = "template (a person reported a failing check that the agent had not run)"
            yield self._lesson(text, how, "lesson", unrun[1].cite("the agent then ran it"))
        elif not worded:
            yield from self._from_reply_or_quotation()
        for sentence, text in worded:
            yield self._lesson(text, "the person's own words, trimmed", _kind(sentence), sentence=sentence)

    def _telling(self) -> list[Sentence]:
        """The sentences that may hold beyond today's task."""
        if len(self.typed) > _REPORT_CHARACTERS:
            return []
        if self.opens_run or len(self.typed) > _BRIEF_CHARACTERS:
            return [s for s in self.sentences if Cue.STANDING in s.cues and not s.one_off]
        disputed = any(Cue.DISPUTES in sentence.cues for sentence in self.sentences)
        pushback = bool(self.rejected) + (self.conceded is not None)
        return [
            s
            for s in self.sentences
            if s.cues and not s.one_off and _weight(s, disputed) + pushback >= _ENOUGH
        ]

    def _from_reply_or_quotation(self) -> Iterator[Lesson]:
        telling = self._telling()
        ran = (
            call.command for call in reversed(self.before) if call.command and call.command in self.turn.text
        )
        stated = self.conceded and wording.general_statement(self.conceded, next(ran, ""))
        if stated and self.reply and not any(sentence.one_off for sentence in self.sentences):
            how = "the agent's restatement of the correction"
            yield self._lesson(stated[1], how, "fact", self.reply.cite("the agent agreed", stated[0]))
        elif telling and len(speech.topic(self.typed)) >= (
            1 if self.rejected and Cue.USE in telling[0].cues else 3
        ):
            best = max(telling, key=lambda sentence: _weight(sentence, False))
            quotation = self.typed if len(self.typed) <= 400 else best.text[:1_000]
            yield self._lesson(quotation, "quotation", _kind(best), sentence=best, needs_wording=True)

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
        key = f"{self.turn.key}#{position}"
        return Lesson(
            key, text, kind, "preference" if standing else "correction", how, tuple(steps), needs_wording
        )


def _weight(sentence: Sentence, disputed: bool) -> int:
    cues = sentence.cues
    if sentence.asks:
        # A question proposes; it lays nothing down.
        return 2 if Cue.STANDING in cues and re.match(r"(?i)\W*(can|could|would) you", sentence.text) else 1
    return sum(_WEIGHTS[cue] for cue in cues) + disputed


def _kind(sentence: Sentence) -> LessonKind:
    if re.search(r"(?i)\b(decided|agreed)\b|决定", sentence.text):
        return "decision"
    return "fact" if sentence.cues <= {Cue.FACT, Cue.DISPUTES} else "preference"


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
