"""What differs between two drafts, part by part, for the word-level diff."""

from dataclasses import dataclass

from skills.format.draft import SkillDraft, SkillFile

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
