"""Signs that a turn was a correction, however it was phrased: what it stopped, and how the agent took it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memgate.gate.reading import read
from memgate.intake.lessons import speech
from memgate.intake.lessons.cues import Cue, any_of
from memgate.intake.lessons.events import Call
from memgate.intake.lessons.speech import Sentence
from memgate.trajectories.steps import Effect

_ENOUGH = 2
_SENTENCES_READ = 12
_REPLY_OPENING = 240
# The gate's log-odds that a sentence is a lesson. Not trained on talk, it never decides alone.
_READS_AS_LESSON = 0.0
_READS_AS_CHATTER = -2.8
_SHORT_TURN = 400

_ADMITS = any_of(
    r"\byou(['’]re| are) (\w+ )?(right|correct)\b(?! to (ask|question))|\bmy (mistake|bad|fault|apologies)",
    r"\bi (had )?(missed|overlooked|forgot|assumed|misread|was wrong)",
    r"\bi did(n['’]t| not) (know|reali[sz]e|notice)",
    r"\bthat (explains|changes)\b|\bthanks? (you )?for (the )?"
    r"(correct|clarif|catch|point|remind|heads|context|letting)|说[得的]对|我(忽略|疏忽|漏)|是我的(问题|错)",
)
# The agent names what it did wrong, so the turn was about its conduct, whatever else it reported.
_REGRETS = any_of(r"\bi should(n['’]t| not| never| have)\b|我(不该|不应该|本应|本该)")
_PROMISES = any_of(
    r"^\W*(will do|noted|understood|got it|makes sense|good to know)\b|^\W*(明白|了解|收到|记住了)",
    r"\bi(['’]ll| will) (remember|avoid|stop|keep th|stick|always|never|not|only|ask|make sure)",
    r"\b(i won['’]t|from now on|going forward|in (the )?future|next time)\b|以后|今后|下次",
)
_CHANGES_COURSE = any_of(
    r"\b(instead|revert\w*|undo\w*|restor(e|ing)|roll\w* back|switch(ing)?|rewriting|redo\w*|reus(e|ing))\b",
    r"\b(follow|match)\w* (the|that|your) (\w+ )?(pattern|convention|style)|\bthe existing\b",
    r"改用|改成|改为|换成|回滚|撤销|恢复",
)
_UNDOES = re.compile(r"git (restore|revert|reset|checkout (--|\S*[./]))")
# An agent also apologises for a bug, and changes course on a new order. Neither outlasts the task.
_ABOUT_THE_TASK = any_of(
    r"\bstill\b|\b(does|did|is|are)(n['’]?t| not) (work|load|show|render|updat)\w*|\bnot working\b",
    r"\bi(['’]m| am)? (get|got|getting|see|seeing|tried|meant|said the|liked)\b|\b(typo|crash\w*|oops)\b",
    r"\bi (already|just) \w+ed\b",
    r"\b(looks?|seems?) (off|wrong|broken|weird|good|fine)\b|\bmissed (one|a|some)\b|\bthe \w+ one\b",
    r"\b(continue|go (on|ahead)|carry on|keep going|try again|never ?mind|option \w|are you sure|later)\b",
    r"^\W*((ok(ay)?|actually|now|and|also|just|wait|please|sorry)\W+)*(yes|yeah|thanks|let['’]?s|let me"
    r"|(can|could) (you|we) (?!not|stop|always|never)|(what|how|where)(['’]s| is| are| do| does| would)\b"
    r"|(add|create|write|build|implement|fix|update|show|open|read|explain|check|look|try|do the)\b)",
    r"还是(报错|不行|失败)|继续|我说的是|帮我|再试|看一下",
)


@dataclass(frozen=True, slots=True)
class Reaction:
    sentence: Sentence  # the likeliest to hold the lesson
    signs: tuple[str, ...]
    strength: float


def reaction(
    sentences: Sequence[Sentence],
    *,
    interrupted: bool,
    rejected: Call | None,
    reply: str,
    after: Sequence[Call],
) -> Reaction | None:
    """Why a turn that no turn of phrase gave away still looks like a correction; None if it does not."""
    reply = reply[:_REPLY_OPENING]
    regrets = bool(_REGRETS.search(reply))
    # Most interrupts only add to the task, and so do the words with which a plan is sent back.
    refused = rejected is not None and rejected.effect is not Effect.HARNESS
    said = [
        sentence
        for sentence in sentences[:_SENTENCES_READ]
        if not (sentence.one_off or (_ABOUT_THE_TASK.search(sentence.text) and not regrets))
    ]
    challenges = any(Cue.CHALLENGES in sentence.cues for sentence in said)
    if not challenges and len(speech.topic(" ".join(sentence.text for sentence in said))) < 2:
        return None
    odds, best = max(((_lesson_odds(sentence.text), sentence) for sentence in said), key=lambda pair: pair[0])
    admitted = regrets or speech.concession(reply) is not None or bool(_ADMITS.search(reply))
    undone = any(_UNDOES.match(str(run)) for call in after[:3] for run in call.runs)
    cued = challenges or any(sentence.cues - {Cue.HEDGES} and not sentence.asks for sentence in said)
    signs = {
        "the person stopped the agent": 2 if refused else interrupted or rejected is not None,
        "the agent conceded": 2 * admitted + regrets,
        "the agent undertook to comply": 2 * (not admitted and bool(_PROMISES.search(reply))),
        "the agent changed course": undone or bool(_CHANGES_COURSE.search(reply)),
        "it is put as a rule or an objection": cued,
        "it reads like a lesson": odds > _READS_AS_LESSON and not best.asks,
    }
    doubts = (
        odds < _READS_AS_CHATTER and not refused,
        not challenges and all(sentence.asks for sentence in said),  # "Right" may only be the answer
        Cue.HEDGES in best.cues,
        sum(len(sentence.text) for sentence in sentences) > _SHORT_TURN,
        len(said) < len(sentences) and not cued,
    )
    score = sum(signs.values()) - sum(doubts)
    if score < _ENOUGH:
        return None
    return Reaction(best, tuple(sign for sign, shown in signs.items() if shown), score + odds / 2)


def reads_as_chatter(text: str) -> bool:
    return _lesson_odds(text) < _READS_AS_CHATTER


def _lesson_odds(text: str) -> float:
    return read(text[:600], None, None).log_odds
