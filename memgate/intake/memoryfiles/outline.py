"""Decide where one lesson ends and the next begins."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from memgate import limits
from memgate.intake.memoryfiles.blocks import BOLD_LEVEL, Block
from memgate.intake.memoryfiles.context import COLON, ORDER, Entry, disowns, governs
from memgate.intake.memoryfiles.inline import size

_WHOLE_CHARACTERS = 1_200  # past this, a reviewer is better served by the parts
_MOST_HEADINGS = 20
_CONTINUES = re.compile(
    r"(why|how to apply|reason|rationale|examples?|for example|e\.g\.|fix|solution|root cause|cause"
    r"|prevention|what to do instead|instead|good|bad|correct|wrong"
    r"|原因|正确做法|错误做法|示例|例如|解决(方案|办法)?)\s*[:：,，]"
    r"|(otherwise|that way|this (ensures|means|keeps|avoids|prevents|way))\b|否则|这样",
    re.I,
)
_BAN_LABEL = re.compile(r"(do not|don['’]t|when not to\b.*):", re.I)
_POINTS_BACK = re.compile(r"(\S+ ){0,3}(them|those)\b|(it|they|that|this is)\b|.{0,8}这[个些三两几]", re.I)
_POINTS_AHEAD = re.compile(r"\b(these|following|below)\b|以下|下列|如下|下面", re.I)
_NUMBERING = re.compile(r"^\d{1,2}(\.\d+)*[.)、](?!\d)\s*")
_STORY_LABEL = re.compile(
    r"(problem|symptom|mistake|issue|situation|root cause|cause|solution|fix|lesson|learning|rule|why|context"
    r"|decision|问题|现象|原因|解决\w*|教训)\s*[:：]",
    re.I,
)
_INCLUDES = r"@[\w./~-]+( @[\w./~-]+)*"
_NOT_LESSONS = {
    "boilerplate": re.compile(
        r"^this (file|document) (provides|contains|gives|describes) (guidance|instructions|context)[^.]*"
        r"(\.\w[^.]*)*\.?$|^本文[件档]\S{0,3}\s*(AI|Claude)[^。]*。?$|^last updated\b.{0,40}$",
        re.I,
    ),
    "links to other files": re.compile(rf"^(\[[^\]]*\]\([^)]*\)|{_INCLUDES})\.?$"),
    "entries without words": re.compile(r"^[\W\d_]*$"),
}


def entries(blocks: Sequence[Block], skipped: Counter[str]) -> Iterator[Entry]:
    for headings, body in _sections(blocks):
        for entry in _section(body, headings[-1] if headings else "", skipped):
            reason = next((why for why, cue in _NOT_LESSONS.items() if cue.search(entry.words)), None)
            if reason:
                skipped[reason] += 1
            else:
                yield replace(entry, headings=headings)


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    trail: list[Block] = []
    body: list[Block] = []
    previous = None
    for block in [*blocks, Block("heading", 0)]:
        if body and trail and _ends_a_ban(trail[-1], block):
            yield _names(trail), body
            trail, body = trail[:-1], [block]
        elif block.shape not in ("heading", "opening", "closing"):
            body.append(block)
        else:
            if body:
                yield _names(trail), body
            elif previous and _is_lone_rule(previous, block):
                yield _names(trail[:-1]), [replace(previous, shape="paragraph")]
            trail, body = _after(trail, block), []
        previous = block


def _ends_a_ban(heading: Block, block: Block) -> bool:
    """A bold "Do not:" reaches as far as the next bold label, such as "Key files:"."""
    is_peer = block.shape == "paragraph" and block.level == heading.level == BOLD_LEVEL
    return is_peer and bool(_BAN_LABEL.fullmatch(heading.text)) and not _CONTINUES.match(block.text)


def _is_lone_rule(heading: Block, following: Block) -> bool:
    """A heading with nothing beneath it can be the whole lesson."""
    if heading.shape != "heading" or following.shape == "opening" or following.level > heading.level:
        return False
    return heading.level == BOLD_LEVEL or (size(heading.text) > 3 and bool(ORDER.search(heading.text)))


def _after(trail: list[Block], block: Block) -> list[Block]:
    """A heading ends those of its level inside the same tag, and a closing tag all since its opening."""
    opened = max((n for n, above in enumerate(trail) if above.shape == "opening"), default=-1)
    if block.shape == "closing":
        return trail[:opened] if opened >= 0 else trail
    if block.shape == "opening":
        return [*trail[: _MOST_HEADINGS - 1], block]
    return [*(above for n, above in enumerate(trail) if n <= opened or above.level < block.level), block]


def _names(trail: list[Block]) -> tuple[str, ...]:
    return tuple(_NUMBERING.sub("", block.text[:20]) + block.text[20:] for block in trail)


def _section(body: list[Block], heading: str, skipped: Counter[str]) -> Iterator[Entry]:
    whole = _joined(body)
    # "## Screenshots must use demo data" is the lesson, and the prose below it only explains.
    explained = ORDER.search(heading) and size(heading) >= 5 and all(b.shape != "bullets" for b in body)
    if (explained or _is_story(body)) and len(whole) <= _WHOLE_CHARACTERS:
        yield Entry(whole, body[0].line, partial=True)
        return
    warning = ""  # "None of the following worked." bears on the rest of its section
    for group in _groups(body):
        for entry in _group(group, skipped):
            yield replace(entry, lead=f"{warning} {entry.lead}".strip()) if warning else entry
        if len(group) == 1 and _warns(group[0].text):
            warning = group[0].text


def _warns(text: str) -> bool:
    return len(text) < 100 and bool(_POINTS_AHEAD.search(text) and disowns(text))


def _groups(body: list[Block]) -> Iterator[list[Block]]:
    """A paragraph, with the code or list that it introduces and the prose that carries it on."""
    group: list[Block] = []
    for block in body:
        last = group[-1] if group else None
        if last and last.shape == block.shape == "bullets":  # a change of marker starts no new list
            group[-1] = replace(last, children=last.children + block.children)
            continue
        if last is None:
            joins = True
        elif len(group) == 1 and re.fullmatch(_INCLUDES, last.text):
            joins = False
        elif block.shape == "paragraph":
            introduced = last.text.endswith(COLON) and not block.text.endswith(COLON)
            carries_on = _CONTINUES.match(block.text) or _POINTS_BACK.match(block.text)
            joins = (introduced or bool(carries_on)) and last.shape in ("paragraph", "code")
        else:
            joins = last.shape == "paragraph" and (
                _introduces(last.text) or block.shape == "code" or _are_fragments(block)
            )
        if not joins:
            yield group
            group = []
        group.append(block)
    yield group


def _introduces(text: str) -> bool:
    if text.endswith(COLON) or (size(text) < 8 and not text.endswith((".", "。", "!", "！"))):
        return True
    return bool(_POINTS_AHEAD.search(_sentences(text)[-1])) or _is_a_verdict(text)


def _is_a_verdict(text: str) -> bool:
    """As "We tried three caches and dropped them." does, and "Never retry a failed payment." does not."""
    return disowns(text) and not ORDER.search(text)


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+(?=[A-Z])|(?<=。)(?=.)", text)


def _group(group: list[Block], skipped: Counter[str]) -> Iterator[Entry]:
    first, last = group[0], group[-1]
    if first.shape == "code":
        yield from _commands(first, "", skipped)
        return
    whole = _joined(group)
    fits = len(whole) <= _WHOLE_CHARACTERS
    if last.children:
        if fits and (_is_procedure(last) or _are_fragments(last) or _is_story([last])):
            yield Entry(whole, first.line, partial=len(group) == 1 or size(first.text) < 6)
            return
        lead = group[-2].text if len(group) > 1 else ""
        *before, lead = [lead] if _is_a_verdict(lead) else _sentences(lead)
        if introduction := "\n".join(filter(None, [_joined(group[:-2]), " ".join(before)])):
            yield Entry(introduction, first.line)
        if size(lead) >= 8 and ORDER.search(lead) and not governs(lead) and not _is_unfinished(lead):
            yield Entry(lead.rstrip(":："), group[-2].line)
        yield from _items(last, lead)
    elif last.shape == "code" and size(first.text) < 6 and len(group) == 2 and _is_command_list(last):
        yield from _commands(last, first.text, skipped)
    elif fits:
        yield Entry(whole, first.line, partial=len(group) > 1 and size(first.text) < 6)
    else:
        prose = [block for block in group if block.shape != "code"]
        skipped.update(["long code examples"] * (len(group) - len(prose)))
        yield from (Entry(block.text.rstrip(":："), block.line) for block in prose)


def _items(block: Block, lead: str) -> Iterator[Entry]:
    for item in block.children:
        nested = item.children[0] if len(item.children) == 1 and item.children[0].shape == "bullets" else None
        words = item.render()
        is_label = size(item.text) < 5 and not ORDER.search(item.text)
        separable = nested and is_label and not _are_fragments(nested) and not _is_story([nested])
        too_long = len(words) > _WHOLE_CHARACTERS and len(lead) < limits.OBSERVATION_CHARACTERS
        if nested and (separable or too_long):
            yield from _items(nested, ": ".join(filter(None, [lead.rstrip(":："), item.text])))
        else:
            yield Entry(words, item.line, lead=lead, partial=block.shape == "table")


def _is_command_list(code: Block) -> bool:
    return len(re.findall(r"(?m)(^|\s)# \S", code.text)) >= 2 and not re.search(
        r"(?m)[├└]|^[ \t]+\w|[{:]$|^# (Step )?\d", code.text
    )


def _commands(code: Block, lead: str, skipped: Counter[str]) -> Iterator[Entry]:
    """A block of commented commands gives a lesson to each comment."""
    if not _is_command_list(code):
        if re.search(r"[├└│┌]", code.text) or code.text.count("\n") > 11:
            skipped["diagrams and long code examples"] += 1
        else:
            yield Entry(code.render(), code.line, partial=True)
        return
    rows = enumerate(code.text.split("\n"), code.line + 1)
    for filled, stanza in groupby(rows, key=lambda row: bool(row[1])):
        if filled:
            yield from _stanza(list(stanza), lead)


def _stanza(rows: list[tuple[int, str]], lead: str) -> Iterator[Entry]:
    purpose, line = "", rows[0][0]
    for is_comment, run in groupby(rows, key=lambda row: row[1].startswith("#")):
        lines, texts = zip(*run, strict=True)
        if is_comment:
            purpose, line = " ".join(text.lstrip("# ") for text in texts), lines[0]
            continue
        commands = [re.split(r"(?<=\s)# ", text, maxsplit=1) for text in texts]
        words = "; ".join(f"`{c.rstrip()}`" + "".join(f" ({n})" for n in note) for c, *note in commands)
        yield Entry(f"{purpose}: {words}" if purpose else words, line, lead=lead, partial=not purpose)
        purpose = ""
    if purpose:
        yield Entry(purpose, line, lead=lead, partial=True)


def _joined(blocks: Sequence[Block]) -> str:
    return re.sub(r"([:：])\n(`[^`\n]+`)(?=\n|$)", r"\1 \2", "\n".join(block.render() for block in blocks))


def _is_unfinished(lead: str) -> bool:
    return bool(
        re.search(
            r"\b(should|must|to|include|includes|always|are|is|for|with)\s*:$|(需要|应|包括|包含)：$",
            lead,
            re.I,
        )
    )


def _are_fragments(block: Block) -> bool:
    short = [size(item.render()) < 7 and not ORDER.search(item.text) for item in block.children]
    return block.shape != "table" and len(short) > 1 and sum(short) >= 0.75 * len(short)


def _is_procedure(block: Block) -> bool:
    """People number their rules too; those are not steps."""
    rules = sum(
        bool(re.search(r"(?i)^(always|never|do not|don't|prefer|avoid|use)\b|^(禁止|不要)", i.text))
        for i in block.children
    )
    return block.shape == "steps" and rules < len(block.children) / 2


def _is_story(blocks: Sequence[Block]) -> bool:
    """Problem, cause and fix, written as labelled parts of one lesson."""
    parts = [part for block in blocks for part in (block.children or [block])]
    labels = [label[1].lower() for part in parts if (label := _STORY_LABEL.match(part.text))]
    return len(labels) >= 2 and len(set(labels)) == len(labels)
