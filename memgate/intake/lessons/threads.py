"""A pull request's steps as threads: who raised what, whether it prevailed, and whose words may teach."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import groupby, pairwise, takewhile

from memgate.intake.lessons import speech
from memgate.intake.lessons.cues import any_of
from memgate.trajectories.formats.reviews.pulls import Standing
from memgate.trajectories.steps import Step

_READ_CHARACTERS = 12_000
_FIRST_BREATH = 160
_TURNS = re.compile(r"(?i)[^.!?]*(\?|但|\b(but|however|though)\b|[.!]\W*(but|however)\b)")
_FOLDED_AWAY = re.compile(
    r"(?s)<!--.*?(-->|\Z)|<details\b.*?(</details>|\Z)|<img\b[^<>]*>|!\[[^\]\n]{0,300}\]\S*"
)
_SUGGESTION = re.compile(r"(?ms)^ {0,3}(`{3,})suggestion[^\n]*\n(.*?)^ {0,3}\1")
_LEAD_IN = r"^(\W|@[\w/-]+|\b(a+h+|o+h+|o+ps|hm+|ok(ay)?|well|actually|thanks|thank you|sorry)\b)*+"

_ASSENTS = any_of(
    rf"{_LEAD_IN}(yes|yep|yeah|yea|yup|sure|indeed|agreed?|ack|noted|got it|sgtm|(right|true)(?! \w))\b",
    r"^\W*(ok(ay)?|thanks|thank you)\W*$|^\s*(\+1|:\+1:|👍|💯)|\bi agree\b|\bsounds good\b",
    r"\b(good|great|nice|fair) (catch|point|call|callout|idea|find|spot|suggestion|enough)\b",
    r"\bmakes (\w+ ){0,2}sense\b|\b(you|that)(['’]?re|['’]s| are| is) (\w+ )?(right|correct|true|fair)\b",
    r"\bthank(s| you) for (catching|spotting|flagging)|^\W*(好的|同意|有道理|确实)",
)
_CHANGES = r"fix|chang|updat|remov|renam|mov|add|address|switch|refactor|replac|revert|appli|apply|adjust"
_ACTS = any_of(
    rf"(?:{_LEAD_IN}|[,.!;:—-] )(just )?(done|will do|({_CHANGES})ed)\b",
    rf"\b(i|we)(['’]ve| have| just)? ({_CHANGES})ed\b",
    rf"(\b(i|we)['’]ll|\b(i|we) (will|can)|(^|[,.!;] )will|\blet me) (just )?({_CHANGES})e?\b",
    r"已(修改|修复|改)",
)
_REFUSES = any_of(
    r"\b(i|we)(['’]ll|['’]d| will| would|['’]m going to)?( rather| prefer to)? (keep|leave)\b",
    r"\b(keep|leav)(e|ing)? (it|this|that|them|these)? ?as[ -]is\b|\b(keeping|leaving) (it|this|that|the)\b",
    r"\b(won['’]?t ?(fix|do|change)|not going to|rather not|disagree|false (positive|alarm))\b|👎|:-1:",
    r"\b(by design|intentional(ly)?|on purpose|deliberate(ly)?|out of scope)\b(?<!\bnot intentional)",
    r"不同意|故意|不改",
)
_OBJECTS = any_of(
    rf"{_LEAD_IN}(no+|nope|nah|not|wrong)\b(?! (problem|worries|idea|sure|reason))",
    r"\b(do not|don['’]?t) (think|believe|agree)\b|\b(is|are|['’]s) (wrong|incorrect|fine|nonsense)\b",
    r"\b(not|n['’]t) (needed|necessary|an issue|a (problem|concern|bug)|worth|true|right|correct|the case)\b",
    r"\b(won['’]?t|wouldn['’]?t|doesn['’]?t|does not|would not|will not) (work|apply|help|make sense)\b",
    r"\b(that|this|it) (would|will) break\b|\b(we|i) can(['’]?t|not)\b|\bno need\b|不需要|不行|没必要",
)
_WITHDRAWS = any_of(
    r"\b(nvm|disregard|ignore (me|this|my)|my (bad|mistake)|i (misread|missed that|stand corrected))\b",
    r"\b(fine|ok(ay)?) (as[ -]is|then|to (keep|leave))|\b(let['’]s|feel free to) (keep|leave|ignore)\b",
    r"\byour call\b|\bup to you\b",
)


class Fate(StrEnum):
    """Of a thread's first comment."""

    OPEN = "open"
    AGREED = "agreed"
    ARGUED_DOWN = "argued down"


@dataclass(frozen=True, eq=False)
class Remark:
    step: Step

    @property
    def author(self) -> str:
        return str(self.step.arguments["author"])

    @property
    def standing(self) -> Standing:
        return Standing(self.step.arguments["standing"])

    @property
    def by_member(self) -> bool:
        return self.standing is Standing.MEMBER

    @cached_property
    def visible(self) -> str:
        """Whoever agrees with a comment has not seen what it hides or folds away."""
        return _FOLDED_AWAY.sub(" … ", self.step.text[:_READ_CHARACTERS]).strip(" \n…")

    @cached_property
    def prose(self) -> str:
        return " ".join(speech.split(re.sub(r"(?m)^\s*\+1\b", "Agreed", self.visible)))

    @property
    def suggestion(self) -> str | None:
        found = _SUGGESTION.search(self.visible)
        return found[2] if found else None

    @cached_property
    def _opening(self) -> str:
        return re.sub(r"`[^`]*`", "x", self.prose)[:300]

    @property
    def acts(self) -> bool:
        return bool(_ACTS.search(self._opening)) and not _REFUSES.search(self._opening)

    @property
    def objects(self) -> bool:
        stated = re.sub(r"(?i)\bif\b[^,.]*", "", self._opening[:_FIRST_BREATH])
        doubts = not self._assents and _OBJECTS.search(stated)
        return not self.acts and bool(doubts or _REFUSES.search(self._opening))

    @property
    def _assents(self) -> bool:
        """Not after a denial, nor before a "but" in the same breath."""
        assent = _ASSENTS.search(self._opening[:_FIRST_BREATH])
        if not assent or re.search(r"(?i)\b(no|not|never)\b|n['’]t\b", self._opening[: assent.start()]):
            return False
        return not _TURNS.match(self._opening, assent.end())

    @property
    def agrees(self) -> bool:
        return self.acts or (self._assents and not self.objects)

    @property
    def withdraws(self) -> bool:
        return speech.retracts(self._opening) or bool(_WITHDRAWS.search(self._opening))


@dataclass
class Thread:
    key: str
    code: Step | None = None
    resolution: Step | None = None
    remarks: list[Remark] = field(default_factory=list)
    replaced: list[Step] = field(default_factory=list)  # earlier versions of its comments

    @property
    def opening(self) -> Remark | None:
        """None if it was written before the imported time, or has been erased."""
        return next((each for each in self.remarks if each.step.key.startswith(f"{self.key}:")), None)

    @property
    def path(self) -> str:
        return next((path for each in self.remarks for path in each.step.paths), "")

    @property
    def url(self) -> str:
        return next(filter(None, (str(each.step.arguments["url"]) for each in self.remarks)), "")

    def remark(self, key: str) -> Remark | None:
        return next((each for each in self.remarks if each.step.key == key), None)

    def shows(self, fact: str) -> bool:
        return bool(self.resolution and self.resolution.arguments.get(fact))

    def is_authors(self, remark: Remark) -> bool:
        """Whether the pull request's own author wrote it."""
        author = self.resolution and self.resolution.arguments.get("pull_author")
        return bool(author) and author == remark.author

    def speaker(self, remark: Remark) -> str:
        """Tells the people in it apart, and names none."""
        if remark.standing is Standing.BOT:
            return "bot"
        people = list(dict.fromkeys(each.author for each in self.remarks if each.standing != Standing.BOT))
        who = "person" if remark.standing is Standing.UNKNOWN else remark.standing.value
        return f"{who} {people.index(remark.author) + 1}" + ", author" * self.is_authors(remark)

    @property
    def outcome(self) -> str:
        lost = "The first comment did not prevail." * (self.fate is Fate.ARGUED_DOWN)
        return f"{lost} {self.resolution.text if self.resolution else ''}".strip()

    @cached_property
    def fate(self) -> Fate:
        if not (opening := self.opening):
            return Fate.OPEN
        fate = Fate.OPEN
        for reply in self.remarks[self.remarks.index(opening) + 1 :]:
            answered = self._answered.get(reply)
            if reply.author == opening.author:
                gives_way = answered and not answered.agrees and fate is not Fate.AGREED and reply.agrees
                if reply.withdraws or gives_way:
                    fate = Fate.ARGUED_DOWN
                elif fate is Fate.ARGUED_DOWN and reply.by_member and reply.objects:
                    fate = Fate.OPEN
            elif reply.by_member and reply.objects:
                fate = Fate.ARGUED_DOWN
            elif reply.agrees and (reply.by_member or opening.by_member):
                to_the_opener = answered is not None and answered.author == opening.author
                fate = Fate.AGREED if to_the_opener or fate is Fate.OPEN else fate
        return Fate.AGREED if self.shows("applied") else fate

    @cached_property
    def _answered(self) -> dict[Remark, Remark]:
        """For each reply, the last thing that someone else had said."""
        turns = [list(turn) for _, turn in groupby(self.remarks, key=lambda each: each.author)]
        return {reply: earlier[-1] for earlier, later in pairwise(turns) for reply in later}

    @cached_property
    def lost(self) -> list[Remark]:
        """What the first speaker said for a point that did not prevail."""
        if self.fate is not Fate.ARGUED_DOWN or not (opening := self.opening):
            return []
        own = [each for each in self.remarks if each.author == opening.author]
        return list(takewhile(lambda each: each is opening or not (each.agrees or each.withdraws), own))

    @cached_property
    def seconders(self) -> dict[Remark, Remark]:
        """For each comment that a member agreed with, that reply."""
        replies = self._answered.items()
        return {said: reply for reply, said in replies if reply.by_member and reply.agrees}

    @cached_property
    def is_disputed(self) -> bool:
        return any(each.objects for each in self.remarks[1:])

    @cached_property
    def teaching(self) -> list[Remark]:
        backed = (each for each in self.remarks if each.by_member or each in self.seconders)
        lost = set(self.lost)
        return [each for each in backed if each not in lost]

    @property
    def hunk(self) -> list[str]:
        """The diff down to the line that the thread is on."""
        return self.code.text.rstrip("\n").split("\n") if self.code else []

    @property
    def commented(self) -> str:
        """The lines that the first comment is about, unless the change removed them."""
        count = self.code.arguments["commented"] if self.code else 0
        kept = [line[1:] for line in self.hunk if count and not line.startswith(("-", "@@", "\\"))]
        return textwrap.dedent("\n".join(kept[-count:])).strip("\n")

    @property
    def accepted(self) -> str:
        """The code that was suggested for them, if it was taken."""
        was_acted_on = self.fate is Fate.OPEN and self.shows("resolved") and self.shows("changed")
        opening = self.opening
        if opening not in self.teaching or not opening or not (self.fate is Fate.AGREED or was_acted_on):
            return ""
        return textwrap.dedent(opening.suggestion or "").strip("\n")


def threads(steps: Iterable[Step]) -> list[Thread]:
    """From steps in their stored order. Those that have been blanked are left out."""
    found: dict[str, Thread] = {}
    versions: dict[tuple[str, str], list[Step]] = defaultdict(list)
    for step in steps:
        key = step.answers or step.key
        if step.text and "commented" in step.arguments:
            found.setdefault(key, Thread(key)).code = step
        elif step.text and "resolved" in step.arguments:
            found.setdefault(key, Thread(key)).resolution = step
        elif step.text and step.arguments.get("standing") in list(Standing):
            versions[key, step.key.partition(":")[0]].append(step)
    for key, comment in sorted(versions, key=lambda pair: (len(pair[1]), pair[1])):  # ids rise with time
        *earlier, latest = sorted(versions[key, comment], key=_precedence)
        thread = found.setdefault(key, Thread(key))
        thread.remarks.append(Remark(latest))
        thread.replaced += earlier
    return [thread for thread in found.values() if thread.remarks]


def _precedence(step: Step) -> tuple[bool, str, int]:
    """A member stays one, since some tokens cannot see who is."""
    standing = list(Standing).index(step.arguments["standing"])
    return not step.rewound, str(step.arguments["updated"]), standing
