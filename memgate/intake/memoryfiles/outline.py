"""Decide where one lesson ends and the next begins, and what context each needs to stand alone."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memgate.intake.memoryfiles.blocks import CJK, Block

_WHOLE_CHARACTERS = 1_200  # past this, a reviewer is better served by the parts
_COLON = (":", "：")
# A heading or lead-in like these changes what the lines under it mean.
_GOVERNS = re.compile(
    r"^\W*(when|whenever|before|after|if|for(?! example)|while|during|unless|in(?! particular)|on)\b"
    r"|\b(never|don['’]?ts?|do not|must not|not to|avoid|forbidden|prohibited|banned"
    r"|anti-?patterns?|deprecated|bad|wrong|mistakes|only)\b|❌"
    r"|[时前后][:：]?$|^(当|如果|若)|禁止|不要|不得|避免|严禁|反模式|错误(做法|示例)",
    re.I,
)
_GENERIC = re.compile(
    r"\W*((general|important|key|core|project|other|development|coding|critical|my) )*"
    r"(rules?|notes?|guidelines?|instructions?|conventions?|overview|lessons( learned)?|learnings|memory"
    r"|misc|tips|details|summary|other|start here|reusable knowledge|user preferences"
    r"|[\w.-]+\.mdc?|\d{4}-\d\d-\d\d|规则|规范|约定|注意事项|教训|其他|概述|说明)\W*",
    re.I,
)
_REFERS_BACK = re.compile(
    r"\W*(it|its|they|them|this|these|those|that|here|otherwise|instead|then|also)\b"
    r"|(\S+ ){1,3}(it|them|these|those|here)\b|(它|这|该|此|其|否则|上述)",
    re.I,
)
_CONTINUES = re.compile(
    r"(why|how to apply|reason|rationale|examples?|for example|e\.g\.|fix|solution|root cause|cause"
    r"|prevention|what to do instead|instead|good|bad|correct|wrong"
    r"|原因|正确做法|错误做法|示例|例如|解决(方案|办法)?)\s*[:：,，]"
    r"|(otherwise|that way|this (ensures|means|keeps|avoids|prevents|way))\b|否则|这样",
    re.I,
)
_POINTS_BACK = re.compile(r"(\S+ ){0,3}(them|those)\b|(it|they|that|this is)\b|.{0,8}这[个些三两几]", re.I)
_STORY_LABEL = re.compile(
    r"(problem|symptom|mistake|issue|situation|root cause|cause|solution|fix|lesson|learning|rule|why|context"
    r"|decision|问题|现象|原因|解决\w*|教训)\s*[:：]",
    re.I,
)
_ORDER = re.compile(
    r"\b(always|never|must|should|do not|don't|avoid|prefer)\b"
    r"|^(use|run|keep|write|read|check|add|put|ask|follow|update|make|test|include|no)\b"
    r"|必须|不要|禁止|优先|务必|一律|不得|避免",
    re.I,
)
_NOT_LESSONS = {
    "boilerplate": re.compile(
        r"^this (file|document) (provides|contains|gives|describes) (guidance|instructions|context)[^.]*"
        r"(\.\w[^.]*)*\.?$|^本文[件档]\S{0,3}\s*(AI|Claude)[^。]*。?$|^last updated\b.{0,40}$",
        re.I,
    ),
    "links to other files": re.compile(r"^(\[[^\]]*\]\([^)]*\)|@[\w./~-]+)\.?$"),
    "entries without words": re.compile(r"^[\W\d_]*$"),
}


@dataclass(frozen=True, slots=True)
class Entry:
    words: str
    line: int
    headings: tuple[str, ...] = ()
    lead: str = ""  # the sentence that introduced its list
    partial: bool = False  # a bare command, table row or list, which says nothing without its heading

    def standalone(self) -> str:
        named = [heading for heading in self.headings if not _GENERIC.fullmatch(heading)]
        # A heading that names code or a path says where its lines apply.
        context = [heading for heading in named if _GOVERNS.search(heading) or "`" in heading]
        opening = self.lead or self.words.split("\n")[0]
        weak = self.partial or _is_fragment(self.words) or _REFERS_BACK.match(self.words)
        lead = self.lead if weak or _GOVERNS.search(self.lead) or _is_unfinished(self.lead) else ""
        vague = size(opening) < 6 or not lead or _REFERS_BACK.match(opening)
        if weak and vague and named and named[-1] not in context:
            context.append(named[-1])
        prefix = ": ".join(part.rstrip(":： ") for part in [*context, lead] if part)
        if not prefix:
            return self.words
        gap = "\n" if re.match(r"- |1\. |```", self.words) else " "
        return prefix + ("：" + gap.strip(" ") if re.search(f"[{CJK}]$", prefix) else ":" + gap) + self.words


def size(text: str) -> float:
    """Length in words, a Chinese word being about two characters."""
    return (
        len(re.findall(rf"[^\s{CJK}]*\w", re.sub(f"[{CJK}]", " ", text)))
        + len(re.findall(f"[{CJK}]", text)) / 2
    )


def entries(blocks: Sequence[Block], skipped: Counter[str]) -> Iterator[Entry]:
    for headings, body in _sections(blocks):
        for entry in _section(body, headings[-1] if headings else "", skipped):
            reason = next((why for why, cue in _NOT_LESSONS.items() if cue.search(entry.words)), None)
            if reason:
                skipped[reason] += 1
            else:
                yield replace(entry, headings=headings)


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    trail: dict[int, str] = {}
    body: list[Block] = []
    for block in [*blocks, Block("heading", 0)]:
        if block.shape != "heading":
            body.append(block)
            continue
        if body:
            yield tuple(trail.values()), body
        body = []
        trail = {level: text for level, text in trail.items() if level < block.level}
        trail[block.level] = re.sub(r"^\d{1,2}(\.\d+)*[.)、]\s*", "", block.text)


def _section(body: list[Block], heading: str, skipped: Counter[str]) -> Iterator[Entry]:
    whole = _joined(body)
    # "## Screenshots must use demo data" is the lesson, and the prose below it only explains.
    explained = _ORDER.search(heading) and size(heading) >= 5 and all(b.shape != "bullets" for b in body)
    if (explained or _is_story(body)) and len(whole) <= _WHOLE_CHARACTERS:
        yield Entry(whole, body[0].line, partial=True)
        return
    for group in _groups(body):
        yield from _group(group, skipped)


def _groups(body: list[Block]) -> Iterator[list[Block]]:
    """A paragraph, with the code or list that it introduces and the prose that carries it on."""
    group: list[Block] = []
    for block in body:
        last = group[-1] if group else None
        if last is None:
            joins = True
        elif block.shape == "paragraph":
            introduced = last.text.endswith(_COLON) and not block.text.endswith(_COLON)
            carries_on = _CONTINUES.match(block.text) or _POINTS_BACK.match(block.text)
            joins = (introduced or bool(carries_on)) and last.shape in ("paragraph", "code")
        else:
            joins = last.shape == "paragraph" and (
                last.text.endswith(_COLON) or block.shape == "code" or _are_fragments(block)
            )
        if not joins:
            yield group
            group = []
        group.append(block)
    yield group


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
        *before, lead = re.split(r"(?<=[.!?])\s+(?=[A-Z])|(?<=。)(?=.)", lead)
        if introduction := "\n".join(filter(None, [_joined(group[:-2]), " ".join(before)])):
            yield Entry(introduction, first.line)
        if size(lead) >= 8 and _ORDER.search(lead) and not _GOVERNS.search(lead) and not _is_unfinished(lead):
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
        is_label = size(item.text) < 5 and not _ORDER.search(item.text)
        separable = nested and is_label and not _are_fragments(nested) and not _is_story([nested])
        if nested and (separable or len(words) > _WHOLE_CHARACTERS):
            yield from _items(nested, ": ".join(filter(None, [lead.rstrip(":："), item.text])))
        else:
            yield Entry(words, item.line, lead=lead, partial=block.shape == "table")


def _is_command_list(code: Block) -> bool:
    return len(re.findall(r"(?m)(^|\s)# \S", code.text)) >= 2 and not re.search(
        r"(?m)[├└]|^\s+\w|[{:]$|^# (Step )?\d", code.text
    )


def _commands(code: Block, lead: str, skipped: Counter[str]) -> Iterator[Entry]:
    """A block of commented commands gives a lesson to each comment."""
    if not _is_command_list(code):
        if re.search(r"[├└│┌]", code.text) or code.text.count("\n") > 11:
            skipped["diagrams and long code examples"] += 1
        else:
            yield Entry(code.render(), code.line, partial=True)
        return
    for stanza in re.finditer(r"(?m)((?:^#.*\n)*)((?:^[^#\n].*\n?)+)", code.text):
        purpose = " ".join(row.lstrip("# ") for row in stanza[1].splitlines())
        commands = [re.split(r"\s+# ", row, maxsplit=1) for row in stanza[2].splitlines()]
        words = "; ".join(f"`{command}`" + "".join(f" ({n})" for n in note) for command, *note in commands)
        line = code.line + 1 + code.text.count("\n", 0, stanza.start())
        yield Entry(f"{purpose}: {words}" if purpose else words, line, lead=lead, partial=not purpose)


def _joined(blocks: Sequence[Block]) -> str:
    return re.sub(r"([:：])\n(`[^`\n]+`)(?=\n|$)", r"\1 \2", "\n".join(block.render() for block in blocks))


def _is_fragment(text: str) -> bool:
    if _ORDER.search(text):
        return size(text) < 4 and "`" not in text
    return size(text) < 7 or (size(text) < 12 and not re.search(r"[.。!！]$", text))


def _is_unfinished(lead: str) -> bool:
    return bool(
        re.search(
            r"\b(should|must|to|include|includes|always|are|is|for|with)\s*:$|(需要|应|包括|包含)：$",
            lead,
            re.I,
        )
    )


def _are_fragments(block: Block) -> bool:
    short = [size(item.render()) < 7 and not _ORDER.search(item.text) for item in block.children]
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
