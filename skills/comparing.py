"""What differs between two drafts, part by part, for the word-level diff."""

from dataclasses import dataclass
from html import escape

from django.utils.safestring import SafeString, mark_safe

from memgate.text import diff
from memgate.text.screen import reveal
from skills.format.draft import SkillDraft, SkillFile

TAGS = {"added": "ins", "removed": "del"}
LABELS = {
    "use_when": "Use when",
    "not_when": "Not when",
    "should": "Tasks that should trigger it",
    "should_not": "Tasks that should not",
}


@dataclass(frozen=True)
class Change:
    label: str
    old: str
    new: str
    note: str = ""
    is_file: bool = False

    def html(self) -> SafeString:
        """The markup of partials/diff.html, built directly: a template takes seconds over a large file."""
        blocks = diff.folded(diff.lines(reveal(self.old), reveal(self.new)))
        return mark_safe("".join(map(_block_html, blocks)))


def changes(old: SkillDraft, new: SkillDraft) -> list[Change]:
    found = [
        Change(LABELS.get(where, where.capitalize()), before, after)
        for (where, before), (_, after) in zip(old.prose(), new.prose(), strict=True)
        if before != after
    ]
    old_files, new_files = ({file.path: file for file in draft.files} for draft in (old, new))
    for path in sorted(old_files.keys() | new_files.keys()):
        was, now = old_files.get(path), new_files.get(path)
        if was != now:
            note = "added" if not was else "removed" if not now else "changed"
            found.append(Change(path, _shown(was), _shown(now), note, is_file=True))
    return found


def _shown(file: SkillFile | None) -> str:
    if file is None:
        return ""
    return f"Binary, {len(file.data):,} bytes, SHA-256 {file.sha256}" if file.text is None else file.text


def _block_html(block: diff.Block) -> str:
    if not block.folded:
        return "".join(f'<div class="line {line.change}">{_line_html(line)}</div>' for line in block.lines)
    summary = f"<summary>{len(block.lines):,} unchanged lines</summary>"
    text = "\n".join(map(_line_html, block.lines))
    return f'<details>{summary}<div class="line same">{text}</div></details>'


def _line_html(line: diff.Line) -> str:
    return "".join(
        f"<{tag}>{escape(piece.text)}</{tag}>" if (tag := TAGS.get(piece.change)) else escape(piece.text)
        for piece in line.pieces
    )
