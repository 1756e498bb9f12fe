"""Reads a pull request: each thread is a lead, and a rule that a member laid down plainly is a lesson."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from memgate.intake.lessons import speech, wording
from memgate.intake.lessons.cues import Cue, any_of, cues_in
from memgate.intake.lessons.threads import Fate, Remark, Thread, threads
from memgate.intake.lessons.types import Citation, Extraction, Lesson, Role, Sight, Sighting
from memgate.trajectories.formats.reviews.pulls import Standing
from memgate.trajectories.steps import Outcome, Step

SAID = "a member said in a review"
_GIST_CHARACTERS = 400
_FEWEST_WORDS = 4
_WORDS_OF_A_REASON = 12
_LINK = re.compile(r"\[([^\]\n]{0,300})\]\([^)\s]{0,500}\)")
_LABEL = re.compile(
    r"(?i)^(?:\W|@[\w/-]+|\b(?:(?:small|minor|tiny|super|general) )?(?:nit(?:pick)?|suggestion|minor|optional"
    r"|style|tip|hint|just an fyi|non-blocking)\b(?=\W*[:,\])—-]))*(?<![`\"])"
)
_PRAISES = re.compile(r"(?i)\W*(nice|great|good|cool|neat|love|lgtm|looks? (good|great)|thanks?|til)\b")
_USUALLY = r"(always|never|usually|generally|typically|normally|mostly|prefer to|tend to|try to)"
_GENERALISES = any_of(
    rf"\b(we|you) (should )?{_USUALLY}\b|\b(in general|rule of thumb|best practice|anti-?pattern)\b",
    r"\b(convention|standardi[sz]ed|deprecated|discouraged|style ?guide|guidelines?|consistent|idiomatic)",
    r"\b(we (already )?have|there(['’]s| is)( already)?) an? |\byou (can|could) (just )?use\b|\bprefer",
)
_STATES_A_RULE = any_of(
    r"^(do not|never|always|avoid|prefer) (?!need|think|know|forget|worry|see|be\b|have\b|to\b|not\b)",
    r"^use `[^`]+`.{0,40} (instead of|rather than) .*`|^instead of .*`.{0,40} use `",
    rf"^we {_USUALLY} (use|avoid|prefer|put|keep|name|write|prefix)\b",
    r"^`[^`]+` is (deprecated|discouraged)\b.*\buse `",
)
# Beside a line of code, these point at it.
_POINTS_AT_THE_CODE = any_of(r"\b(the|that|it|its|them|here|there|now|again|also|too|same)\b|@\w|https?:|…")
_FIRST_CLAUSE = re.compile(r",? (?=so |e\.g\.|eg |i\.e\.|ie )| [:;]-?[()D]")


def extract(steps: Iterable[Step]) -> Extraction:
    left_out: Counter[str] = Counter()
    lessons, sightings = list[Lesson](), list[Sighting]()
    for thread in threads(steps):
        if point := _point(thread):
            gist = _LINK.sub(r"\1", point.prose or point.visible)[:_GIST_CHARACTERS]
            promise = round(_promise(thread, point), 2)
            sightings.append(Sighting(Sight.REVIEW, point.step.key, gist, promise, _context(thread, point)))
            lessons += _stated(thread, point)
        else:
            left_out[_why_not(thread)] += 1
    return Extraction(tuple(lessons), tuple(sightings), Outcome.UNKNOWN, dict(left_out))


def _point(thread: Thread) -> Remark | None:
    """The comment that the lead turns on: the first, unless only a reply has something to teach."""
    for remark in thread.teaching:
        words = _words(remark)
        if remark is thread.opening:
            only_praises = _PRAISES.match(remark.prose) and words < _WORDS_OF_A_REASON
            if (words >= _FEWEST_WORDS and not only_praises) or thread.accepted:
                return remark
        elif _is_general(remark) or (words >= _WORDS_OF_A_REASON and _explains(thread, remark)):
            return remark
    return None


def _explains(thread: Thread, reply: Remark) -> bool:
    """Why one suggestion does not fit is about that change alone. The answer to a question may not be."""
    was_a_question = all(speech.asks(each.prose) and not each.suggestion for each in thread.lost[:1])
    return was_a_question and not (reply.agrees or thread.is_disputed)


def _words(remark: Remark) -> float:
    prose = re.sub(r"https?://\S+|@[\w/-]+", "", remark.prose)
    return len(re.findall(r"[^\W\d_]\S*", prose)) + len(re.findall(r"[\u3040-\u9fff]", prose)) / 2


def _is_general(remark: Remark) -> bool:
    cues = {cue for sentence in speech.sentences(remark.visible) for cue in sentence.cues}
    return Cue.STANDING in cues or bool(_GENERALISES.search(remark.prose))


def _why_not(thread: Thread) -> str:
    if thread.fate is Fate.ARGUED_DOWN:
        return "thread that was argued down"
    if not any(remark.by_member for remark in thread.remarks):
        is_unsure = any(remark.standing is Standing.UNKNOWN for remark in thread.remarks)
        return (
            "thread whose file does not say who is a member"
            if is_unsure
            else "thread in which no member spoke"
        )
    if thread.opening and thread.opening not in thread.teaching:
        return "thread that no member agreed with"
    return "thread with too few words"


def _promise(thread: Thread, point: Remark) -> float:
    cues = {cue for sentence in speech.sentences(point.visible) for cue in sentence.cues}
    signs = {
        "a member thought it worth saying": 0.3,
        "it speaks of more than this change": 0.3 * any(map(_is_general, thread.teaching)),
        "it asks for another way": 0.1 * bool(cues & {Cue.FORBIDS, Cue.CONTRAST, Cue.USE, Cue.NORM}),
        "it names code": 0.05 * ("`" in point.prose),
        "it was taken up": 0.1 * bool(thread.fate is Fate.AGREED or thread.shows("changed")),
        "a person found it in another's code": 0.1 * (point.by_member and not thread.is_authors(point)),
    }
    return sum(signs.values())


def _context(thread: Thread, point: Remark) -> list[tuple[Role, str]]:
    """The whole thread, since its fate is read from it again."""
    around = [(Role.CODE, thread.code), (Role.RESOLUTION, thread.resolution)]
    around += [(Role.COMMENT, remark.step) for remark in thread.remarks if remark is not point]
    return [(role, step.key) for role, step in around if step]


def _stated(thread: Thread, point: Remark) -> Iterator[Lesson]:
    """A reply that code cannot read may be an objection, so it leaves the thread to the writer."""
    replies = [each for each in thread.remarks if each.author != point.author]
    is_settled = thread.fate is not Fate.ARGUED_DOWN and all(each.agrees for each in replies)
    if point is not thread.opening or not point.by_member or not is_settled:
        return
    for position, sentence in enumerate(speech.split(point.visible)):
        clause = _FIRST_CLAUSE.split(_LINK.sub(r"\1", _LABEL.sub("", sentence)))[0]
        text = wording.own_words(clause, _FEWEST_WORDS)
        if not text or sentence.endswith("?") or cues_in(sentence) & {Cue.HEDGES, Cue.ONE_OFF}:
            continue
        if _STATES_A_RULE.search(text) and not _POINTS_AT_THE_CODE.search(re.sub(r"`[^`]*`", "x", text)):
            said = Citation(point.step.key, SAID, sentence, "person", thread.path)
            own_words = "a member's own words in a review, trimmed"
            yield Lesson(f"{thread.key}#{position}", text, "preference", own_words, (said,))
