"""Reads what a lesson forbids and what it asks for instead, in English or Chinese.

A ban counts only when its object directly follows a verb that a program can watch for. "Never remove
`x`" and "don't run `x` before the build" name code too, but a check on `x` would be wrong for both.
"""

import re
from dataclasses import dataclass, field

from memgate.rules.suggest import phrases
from memgate.rules.suggest.phrases import Act
from memgate.rules.suggest.quoting import CODE, Quoted, is_command, is_path, quote
from memgate.rules.suggest.vocabulary import LIBRARIES


@dataclass
class Ban:
    act: Act
    words: str  # the forbidden thing as written, verb included
    code: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # objects that are not marked as code
    members: list[str] = field(default_factory=list)  # the names that must not be imported from it
    unless: list[str] = field(default_factory=list)  # flags that make a command safe
    sentence: str = ""  # up to the reason, with its code still set apart


@dataclass
class Reading:
    quoted: Quoted
    sentences: list[str]
    bans: list[Ban] = field(default_factory=list)
    preferred: list[str] = field(default_factory=list)
    chosen: list[str] = field(default_factory=list)  # the first half of "`a`, not `b`"
    required: list[str] = field(default_factory=list)  # named in a sentence that insists
    requests: list[str] = field(default_factory=list)  # what is asked for, as written


def read(lesson: str) -> Reading:
    quoted = quote(lesson)
    reading = Reading(quoted, [sentence.strip() for sentence in phrases.SENTENCE_END.split(quoted.prose)])
    previous = ""
    for sentence in reading.sentences:
        if not phrases.LEADING_CONDITION.search(sentence):
            if chosen := phrases.CHOSEN.search(sentence):
                reading.preferred += quoted.code_in(chosen[0])
            _read_cues(reading, sentence)
            _read_predicates(reading, sentence, previous)
            if (insists := phrases.INSISTS.search(sentence)) and not phrases.CONDITION.search(sentence):
                reading.required += quoted.code_in(sentence[insists.end() :])
        previous = sentence
    for ban in reading.bans:
        ban.code = [code for code in ban.code if code not in reading.chosen]
    return reading


def _read_cues(reading: Reading, sentence: str) -> None:
    for old, new in phrases.REPLACE.findall(sentence):
        code = reading.quoted.code_in(old)
        reading.bans.append(Ban(Act.USE, code[0], code, sentence=sentence))
        reading.preferred += reading.quoted.code_in(new)
    for code in phrases.PREFER_TO.findall(sentence):
        lesser = reading.quoted.code_in(code)
        reading.bans.append(Ban(Act.USE, lesser[0], lesser, sentence=sentence))
    for code in phrases.LEAVE_ALONE.findall(sentence):
        reading.bans.append(Ban(Act.EDIT, "", reading.quoted.code_in(code), sentence=sentence))
    for kept in phrases.KEEP_OUT.finditer(sentence):
        code = reading.quoted.code_in(kept[1])
        act = Act.ADD if is_path(code[0]) else Act.USE
        reading.bans.append(Ban(act, code[0], code, sentence=sentence))
    for leftover in phrases.CLEAR_OUT.findall(sentence):
        code = reading.quoted.code_in(leftover)
        reading.bans.append(Ban(Act.USE, code[0], code, sentence=sentence))
    cue, within_ban = phrases.CUE.search(sentence), False
    while cue:
        opening = phrases.OPENING.match(sentence, cue.end()) if cue["ban"] else None
        following = phrases.CUE.search(sentence, opening.end() if opening else cue.end())
        clause = sentence[cue.end() : following.start() if following else None]
        if phrases.CONTRAST.search(cue[0]):
            if within_ban and phrases.SUBSTITUTE.search(cue[0]):
                cue = following  # "don't use `a` instead of `b`" asks for `b`
                continue
            better = reading.quoted.code_in(sentence[: cue.start()].rstrip(" ,，")[-1:])
            reading.preferred += better
            reading.chosen += better if "not" in cue[0] else []
        within_ban = bool(opening) and not phrases.CLAUSE_END.search(clause)
        if cue["request"]:
            reading.preferred += reading.quoted.code_in(phrases.REASON.split(clause)[0])
            reading.requests.append(reading.quoted.restore(clause).strip())
        elif ban := _ban(reading.quoted, cue[0], clause, sentence):
            ban.sentence = sentence[: cue.end()] + phrases.REASON.split(sentence[cue.end() :])[0]
            if _only_describes(sentence[: cue.start()], cue[0]):
                ban.code = [code for code in ban.code if _is_tool(code)]
            reading.bans.append(ban)
        cue = following


def _only_describes(before: str, cue: str) -> bool:
    is_bare = re.fullmatch(r"(?i)\W*(?:(?:and |but )?not|而?不是|而非)", cue)
    asks = phrases.CUE.search(before) or phrases.INSISTS.search(before) or "should" in before
    return bool(is_bare and not asks and phrases.DESCRIBES.search(before))


def _is_tool(code: str) -> bool:
    return is_command(code) or any(code in libraries for libraries in LIBRARIES.values())


def _ban(quoted: Quoted, cue: str, clause: str, sentence: str) -> Ban | None:
    if ba := phrases.BA.match(clause):
        return Ban(Act.ADD, quoted.restore(clause), quoted.code_in(ba["object"]), sentence=sentence)
    opening = phrases.OPENING.match(clause)
    objects = clause[opening.end() :] if opening else clause
    if phrases.SITUATION.search(phrases.REASON.split(clause)[0]) or phrases.ONE_USE.match(objects):
        return None
    if not opening and phrases.IN_A_PLACE.match(objects):
        return None  # "put it in `a`, never in `b`" bans no use of `b`
    without = re.search(rf" without (?:the )?({CODE})", objects)
    unless = [code for code in quoted.code_in(without[1] if without else "") if code.startswith("-")]
    is_contrast = phrases.CONTRAST.search(cue)
    if (
        not unless
        and not is_contrast
        and phrases.CONDITION.search(phrases.REASON.split(phrases.ASIDE.sub("", objects))[0])
    ):
        return None
    act = phrases.act_of(opening) if opening else Act.USE
    ban = Ban(act, quoted.restore(phrases.REASON.split(clause)[0]).strip(), unless=unless, sentence=sentence)
    watched = bool(opening) or bool(re.search(r"(?i)\bno\b|:$", cue))
    _read_objects(quoted, objects, ban, loosely=watched, single=bool(is_contrast))
    if not ban.code and (examples := phrases.EXAMPLES.match(objects)):
        _read_objects(quoted, objects[examples.end() :], ban)
        for aside in phrases.ASIDE.findall(objects[examples.end() :]):
            _read_objects(quoted, aside.strip(" (（"), ban)
    if not ban.code and (means := phrases.MEANS.match(objects)) and (act is Act.EDIT) == bool(means["place"]):
        _read_objects(quoted, objects[means.end() :], ban)
    if act is Act.IMPORT and (source := phrases.FROM.search(objects)):
        module = quoted.code_in(source[0])
        taken = quoted.code_in(sentence)[:1] if ban.names == ["it"] else ban.code
        ban.members, ban.code, ban.names = [name for name in taken if name not in module], module, []
    if "limits" in cue.lower() and not opening and all(map(is_path, ban.code)):
        ban.act = Act.EDIT
    if not ban.code and (edited := phrases.EDITED_PLACE.search(clause)):
        ban.act, ban.code = Act.EDIT, quoted.code_in(edited[1])
    if act is Act.EDIT and not ban.code and phrases.BY_HAND.search(clause):
        ban.code = quoted.code_in(quoted.prose.partition(clause)[0])[:1]
    return ban


def _read_objects(
    quoted: Quoted, text: str, ban: Ban, *, loosely: bool = False, single: bool = False
) -> None:
    text = re.sub(rf"(?<=\w) (?:or|and|nor) (?=\w|{CODE})", ", ", text)
    patterns = (
        (phrases.OBJECT, phrases.NAME, phrases.DESCRIBED, phrases.PROSE_ITEM)
        if loosely
        else (phrases.OBJECT, phrases.NAME)
    )
    position = 0
    while item := next(filter(None, (pattern.match(text, position) for pattern in patterns)), None):
        if item.re is phrases.NAME:
            ban.names.append(item["name"])
        elif phrases.MODIFIES.match(text, item.end()) and ban.act is not Act.EDIT:
            return  # the ban is on something that the code has
        elif members := phrases.MEMBERS_ASIDE.match(text, item.end()):
            position = members.end()
            continue
        else:
            ban.code += quoted.code_in(item[0])
        position = item.end()
        if aside := phrases.ASIDE.match(text, position):
            position = aside.end()
        if (flag := re.match(rf"\s*(?:with|加上?|带)(?: the)?\s*({CODE})", text[position:])) and ban.code:
            ban.code[-1] += " " + quoted.code_in(flag[1])[0]
            position += flag.end()
        if not (separator := phrases.LIST_SEPARATOR.match(text, position)):
            return
        position = separator.end()
        if single and "," in separator[0] and re.fullmatch(rf"\s*{CODE} ", text[position:]):
            return  # "`a` not `b`, `c` not `d`": this one opens the next pair
        if "，" in separator[0] and not re.match(rf"\s*{CODE}\s*(?:$|[，、或和等])", text[position:]):
            return


def _read_predicates(reading: Reading, sentence: str, previous: str) -> None:
    """Bans that follow their subject: "`x` is forbidden", "`dist/` is generated; do not edit it"."""
    for predicate, act in (
        (phrases.BANNED_AFTER, Act.USE),
        (phrases.HARMS, Act.USE),
        (phrases.FROZEN_AFTER, Act.EDIT),
    ):
        match = predicate.search(sentence)
        if not match or phrases.CONDITION.search(phrases.REASON.split(sentence[match.end() :])[0]):
            continue
        # That a file is generated is only a description, until the lesson also says to leave it alone.
        if re.search("generated|自动生成", match[0]) and not _says_no(reading.quoted.prose):
            continue
        subject = sentence[: match.start()].strip() or previous
        ban = Ban(act, reading.quoted.restore(subject), sentence=sentence)
        for clause in dict.fromkeys([phrases.CLAUSE_BREAK.split(subject)[-1], subject]):
            if not ban.code:
                _read_objects(reading.quoted, phrases.SUBJECT_LEAD.sub("", clause.strip()), ban)
        if not ban.code and (examples := phrases.EXAMPLES.match(subject)):
            _read_objects(reading.quoted, subject[examples.end() :], ban)
        if not ban.code and (listed := phrases.LISTED_ASIDE.search(subject)):
            ban.code = reading.quoted.code_in(listed[1])
        refers_back = re.search(r"\b(?:it|them)\b", match[0]) or re.search(r", which(?: \w+)?$", subject)
        if not ban.code and refers_back and len(reading.quoted.code_in(subject)) == 1:
            ban.code = reading.quoted.code_in(subject)  # the only thing that the pronoun can stand for
        if not ban.code and act is Act.EDIT and len(reading.quoted.pieces) == 1:
            ban.code = reading.quoted.code_in(previous)
        if predicate is phrases.HARMS:
            ban.code = [code for code in ban.code if _is_avoidable(code, reading)]
        reading.bans.append(ban)


def _is_avoidable(code: str, reading: Reading) -> bool:
    """Harm is a mere fact, unless it comes from one exact command or the lesson names a way out."""
    if is_command(code):
        return " " in code or any(is_command(other) for other in reading.quoted.pieces if code not in other)
    return bool(reading.preferred) and _is_tool(code)


def _says_no(prose: str) -> bool:
    return any(cue["ban"] for cue in phrases.CUE.finditer(prose))
