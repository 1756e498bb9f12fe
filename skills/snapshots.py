"""A project's whole set of shared skills under one number, as CopilotKit's client takes it."""

import json

from memgate.core.access import Actor
from memgate.core.models import Project
from memgate.core.transactions import changing
from memgate.errors import NotFound, TooLarge
from skills.format.draft import SkillDraft, SkillFile, Triggers
from skills.format.writing import archive, describe
from skills.models import Revision, Snapshot

# The client's own limits.
MOST_ENTRIES = 1_000
MOST_BYTES = 32 * 1024 * 1024


def current_snapshot(project: Project) -> Snapshot:
    """Records a new snapshot if the set has changed, here or through a skill that the team shares."""
    last = project.skill_snapshots.last()
    if last and last.revisions == _members(project):
        return last
    with changing(project):
        last, members = project.skill_snapshots.last(), _members(project)
        if last and last.revisions == members:
            return last
        return project.skill_snapshots.create(number=last.number + 1 if last else 1, revisions=members)


def pinned_snapshot(project: Project, number: str) -> Snapshot:
    is_number = number.isascii() and number.isdecimal() and len(number) < 10 and number[0] != "0"
    snapshot = project.skill_snapshots.filter(number=int(number)).first() if is_number else None
    if not snapshot:
        raise NotFound(f"This project has no skill snapshot {number[:40]!r}.", code="REVISION_NOT_FOUND")
    return snapshot


def revisions_in(snapshot: Snapshot) -> list[Revision]:
    return sorted(Revision.objects.filter(pk__in=snapshot.revisions).light(), key=lambda each: each.name)


def snapshot_archive(snapshot: Snapshot, revisions: list[Revision]) -> bytes:
    entries: list[SkillFile] = []
    skills = []
    for revision in revisions:
        files = sorted(revision.delivered_files(), key=lambda file: file.path.encode())
        entries += [SkillFile(f"{revision.name}/{file.path}", file.data) for file in files]
        if len(entries) >= MOST_ENTRIES or sum(len(entry.data) for entry in entries) > MOST_BYTES:
            raise TooLarge("The project's skills are over CopilotKit's limit of 1,000 files and 32 MiB.")
        listed = [{"path": file.path, "size": len(file.data), "sha256": file.sha256} for file in files]
        skills.append({"name": revision.name, "description": agent_description(revision), "files": listed})
    manifest = {"schemaVersion": 1, "revision": str(snapshot.number), "skills": skills}
    return archive([SkillFile("manifest.json", json.dumps(manifest, sort_keys=True).encode()), *entries])


def agent_description(revision: Revision) -> str:
    triggers = Triggers.from_json(revision.triggers)
    return describe(SkillDraft(revision.name, revision.description, "", triggers=triggers))[0]


def _members(project: Project) -> list[str]:
    published = Revision.objects.visible_to(Actor.system(project)).published()
    return sorted(published.values_list("pk", flat=True))
