"""What changes and why, from approved text and counts alone."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from memgate.checks.portable.plurals import counted
from memgate.client.pull_request.contents import Contents
from memgate.client.pull_request.markdown import quoted
from memgate.protocol.lesson_files import END, mark, memory_of
from memgate.protocol.repository_export import ExportedLesson, RepositoryExport

MOST_BYTES = 55_000  # GitHub takes 65,536 characters, and others add theirs
OPENING = (
    "Reviewers approved all of this in memgate. To change a lesson or a rule, edit or revoke it there: "
    "each run of `memgate export --pull-request` writes these files anew."
)
_WHY_GONE = {
    "active": "it is no longer a standing lesson or one for some paths, or no longer fits",
    "enforced": "a lint rule took over",
    "expired": "it expired",
    "stale": "it is back in review",
    "superseded": "another lesson replaced it",
    "revoked": "it was revoked",
    "erased": "it was erased",
}


@dataclass(frozen=True)
class Change:
    part: str
    action: str
    subject: str
    reason: str
    text: str = ""

    @property
    def item(self) -> str:
        text = f"  \n  {quoted(self.text)}" if self.text else ""
        return f"- **{self.action}** {quoted(self.subject)}: {self.reason}.{text}"


def changes_between(old: Contents, new: Contents, export: RepositoryExport) -> list[Change]:
    found = [*_lessons(old, new, export), *_skills(old, new, export), *_rules(old, new, export)]
    parts = list(dict.fromkeys(change.part for change in found))
    return sorted(found, key=lambda change: (parts.index(change.part), change.action != "Removed"))


def heading(changes: list[Change], paths: list[str]) -> str:
    """Tells one proposal from another, whatever has become of the counts."""
    proposal = repr([paths, [(each.action, each.subject, each.text) for each in changes]])
    return f"<!-- memgate:begin changes={hashlib.sha256(proposal.encode()).hexdigest()[:16]} -->"


def describe(changes: list[Change], paths: list[str], notes: list[str]) -> str:
    lines, room, part = [heading(changes, paths), "", OPENING], MOST_BYTES, ""
    for done, change in enumerate(changes):
        if (room := room - len(change.item.encode()) - 1) < 0:
            lines += ["", f"The diff has {counted(len(changes) - done, 'more change')}."]
            break
        lines += ["", f"### {change.part}", ""] * (change.part != part) + [change.item]
        part = change.part
    if notes:
        lines += ["", "### Notes", "", *(f"- {note}" for note in notes)]
    return "\n".join([*lines, "", END])


def _lessons(old: Contents, new: Contents, export: RepositoryExport) -> Iterator[Change]:
    had = set(map(memory_of, old.places))
    for lesson in export.lessons:
        marked = mark(lesson.id, lesson.text)
        if new.places.get(marked) not in (None, old.places.get(marked)):
            action = "Moved" if marked in old.places else "Reworded" if lesson.id in had else "Added"
            yield Change("Lessons", action, lesson.id, _why(lesson), lesson.text)
    # What was withdrawn is not repeated here, where it would outlast the branch.
    for memory in sorted(had - set(map(memory_of, new.places))):
        why = _WHY_GONE.get(export.statuses.get(memory, ""), "it was withdrawn, or is no longer shared")
        yield Change("Lessons", "Removed", memory, why)


def _why(lesson: ExportedLesson) -> str:
    paths = ", ".join(map(quoted, lesson.paths))
    facts = [
        *["standing"] * lesson.standing,
        *[f"for {paths}"] * bool(paths),
        f"approved on {lesson.approved_on}",
        *["verified"] * lesson.verified,
        f"met in {counted(lesson.sessions, 'session')}",
        *[f"broken {counted(lesson.relapses, 'time')} after it was given"] * bool(lesson.relapses),
    ]
    return ", ".join(facts)


def _skills(old: Contents, new: Contents, export: RepositoryExport) -> Iterator[Change]:
    before, after = (each.lock.skills if each.lock else {} for each in (old, new))
    published = {skill.name: skill for skill in export.skills}
    for name in sorted({*before, *after}):
        was, now = before.get(name), after.get(name)
        if was == now:
            continue
        if was and (not now or now.revoked):
            yield Change("Skills", "Removed", name, f"revision {was.revision} was revoked")
        elif skill := published.get(name):
            facts = [f"revision {skill.revision}, approved on {skill.approved_on}"]
            if was:
                is_revoked = f"{name}@{was.revision}" in export.revoked_skills
                facts.append(f"in place of {'the revoked ' * is_revoked}revision {was.revision}")
            facts.append(f"used in {counted(skill.sessions, 'session')}")
            yield Change("Skills", "Updated" if was else "Added", name, ", ".join(facts))


def _rules(old: Contents, new: Contents, export: RepositoryExport) -> Iterator[Change]:
    for name in sorted({*old.rules, *new.rules}):
        was, now = old.rules.get(name), new.rules.get(name)
        if not now:
            yield Change("Rules", "Removed", name, "it was revoked, or its lesson was withdrawn")
        elif not was or was.get("revision") != now["revision"]:
            facts = [f"revision {now['revision']}, at the stage {quoted(now['stage'])}"]
            if was and was.get("stage") != now["stage"]:
                facts.append(f"which was {quoted(str(was.get('stage')))}")
            if counts := export.rules.get(name):
                facts += [f"its lesson met in {counted(counts.sessions, 'session')}"] * bool(counts.sessions)
                facts.append(counted(counts.hits, "hit"))
            yield Change("Rules", "Updated" if was else "Added", name, ", ".join(facts), now["message"])
