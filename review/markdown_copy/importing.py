"""Turning the edits in a Markdown copy into proposals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import IO, Any, Literal

from django.db.models import Q
from pydantic import ValidationError

from memgate import limits
from memgate.core.access import Actor
from memgate.core.models import Proposal
from memgate.core.rest import validation_error
from memgate.core.transactions import changing
from memgate.errors import Conflict, Invalid, NotFound, TooLarge
from memgate.memory import actions as memories
from memgate.memory.models import Memory
from memgate.memory.schemas import Lifetime, MemoryContent, ObservationIn
from memgate.protocol import markdown_copy as copy
from memgate.protocol.skill_paths import check_paths
from memgate.rules.actions import propose_rule, proven
from memgate.rules.models import Rule
from memgate.text.redact import redact_json
from review.markdown_copy import documents
from review.markdown_copy.exporting import memory_file, skill_fields
from skills.actions import propose_skill
from skills.delivery import revision_of
from skills.format.draft import SkillDraft, SkillFile

WHY = "Edited in a Markdown copy."

Outcome = Literal["proposed", "known", "unchanged", "deleted", "skipped", "conflict", "invalid"]


@dataclass(frozen=True)
class Edit:
    path: str
    outcome: Outcome
    message: str
    proposal: Proposal | None = None


class _NewMemory(ObservationIn):
    lifetime: Lifetime | None = None


def import_copy(actor: Actor, archive: IO[bytes], *, dry_run: bool = False) -> list[Edit]:
    """Each changed document stands alone: one that is refused does not hold up the others."""
    if not dry_run:
        actor.require_contributor()
    files = copy.unpack(archive)
    manifest = copy.manifest_of(files)
    if manifest.project != actor.project.slug:
        raise Conflict(f"This is a copy of project {manifest.project}, not of {actor.project.slug}.")
    paths = sorted({copy.document_of(path) or "" for path in copy.changed_files(files, manifest)})
    if len(paths) > limits.BATCH_ITEMS and not dry_run:
        raise TooLarge(f"{len(paths):,} documents have changed; the limit is {limits.BATCH_ITEMS} at once.")
    edits = [_Document(actor, path, files, manifest, dry_run).submit() for path in paths]
    return edits + [_not_a_document(path) for path in sorted(copy.unimportable(files, manifest))]


def _not_a_document(path: str) -> Edit:
    if path == copy.INDEX:
        return Edit(path, "skipped", "The index is not imported. Make the change in the item's own file.")
    return Edit(path, "invalid", "Not read. Make it a .md file directly in memories/, skills/ or rules/.")


@dataclass
class _Document:
    actor: Actor
    path: str
    files: copy.Files
    manifest: copy.Manifest
    dry_run: bool

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).stem

    def submit(self) -> Edit:
        kinds = {"memories": self._memory, "skills": self._skill, "rules": self._rule}
        try:
            check_paths([self.path])
            return kinds[self.path.partition("/")[0]]() if self.path in self.files else self._deleted()
        except (Conflict, NotFound) as error:
            return Edit(self.path, "conflict", f"{error.message} Export again, and make the edit there.")
        except (Invalid, TooLarge) as error:
            return Edit(self.path, "invalid", error.message)
        except ValidationError as error:
            return Edit(self.path, "invalid", validation_error(error.errors()).message)

    def _read(self, form: documents.Fields, identity: str) -> tuple[int | None, documents.Fields]:
        name, revision, fields = documents.read(self.files[self.path], form, identity=identity)
        if name not in (None, self.name):
            raise Invalid(f"`{identity}` differs from the file's name. A new item has no `{identity}` line.")
        if revision is None and self.path in self.manifest.files:
            raise Invalid("Its `revision` line is gone. Put it back, so that conflicts can be found.")
        return revision, fields

    def _memory(self) -> Edit:
        revision, fields = self._read(documents.MEMORY, "id")
        if revision is None:
            return self._new_memory()
        memory = memories.find_memory(self.actor, self.name, own_project=True)
        base = memory.revisions.filter(number=revision).first()
        is_served = memory.current_status in (Memory.Status.ACTIVE, Memory.Status.ENFORCED)
        if not (is_served and base and base.content):  # erasure leaves a revision empty
            raise Conflict(f"This memory is {memory.current_status}, and revision {revision} is not served.")
        changes = documents.differences(fields, base.content, documents.MEMORY)
        if not changes:
            return self._unchanged()
        if "paths" in changes and "scope" not in changes and fields["scope"] in ("path", "repository"):
            changes["scope"] = "path" if changes["paths"] else "repository"
        content = memories.changed(MemoryContent.model_validate(base.content), changes).model_dump()
        return self._known(Q(candidate__memory=memory), revision, content) or self._propose(
            lambda: (
                memories.propose_revision(
                    self.actor, memory.pk, changes, base_revision=revision, why=WHY
                ).proposal
            )
        )

    def _new_memory(self) -> Edit:
        blank = {name: type(default)() for name, default in documents.MEMORY.items()}
        given = {name: value for name, value in self._read(blank, "id")[1].items() if value or name == "text"}
        if given.get("paths") and given.get("scope") == "repository":
            given["scope"] = "path"
        new = _NewMemory(**given, session="markdown copy")
        source = memories.Source(lifetime=new.lifetime or "")
        if source.lifetime not in ("", "short_term", "long_term"):
            new.expires_at = datetime.fromisoformat(source.lifetime)
        earlier = self.actor.project.observations.filter(self.actor.audience(), text=new.text).last()
        if earlier:
            edit = self._proposed_before(earlier.memory.latest_candidate().proposal)
        else:
            edit = self._propose(lambda: memories.observe(self.actor, new, source).proposal)
        if edit.proposal:
            self._require_applied(new.model_dump(include=given.keys() - {"text"}), edit.proposal)
        return edit

    def _require_applied(self, given: documents.Fields, proposal: Proposal) -> None:
        """A lesson that is known already keeps its own settings."""
        memory = proposal.candidate.memory
        versions = Proposal.objects.visible_to(self.actor).filter(candidate__memory=memory)
        contents = list(versions.values_list("content", flat=True))
        lost = [
            f"`{name}`"
            for name, value in redact_json(given).items()
            if all(content.get(name) != value for content in contents)
        ]
        if lost:
            raise Invalid(
                f"This lesson is known already, as {memory.pk}, so {', '.join(sorted(lost))} "
                "changed nothing. Edit that memory instead."
            )

    def _skill(self) -> Edit:
        revision, fields = self._read(documents.SKILL, "name")
        for name in ("paths", "should", "should_not", "metadata"):
            values = fields[name].values() if name == "metadata" else fields[name]
            if not all(isinstance(value, str) for value in values):
                raise Invalid(f"Each entry of `{name}` must be text.")
        base = revision_of(self.actor, self.name, revision) if revision is not None else None
        if base and base.is_revoked:
            raise Conflict(f"Revision {revision} of this skill was revoked.")
        if base:
            exported = skill_fields(base.content)
            fields = exported | documents.differences(fields, exported, documents.SKILL)
        resources = self._resources({file.path: file.data for file in base.read().files} if base else {})
        draft = SkillDraft.from_json(fields | {"name": self.name, "triggers": fields}, resources)
        if base and draft.as_json() == base.read().as_json():
            return self._unchanged()
        return self._known(Q(skill_draft__skill__name=self.name), revision, draft.as_json()) or self._propose(
            lambda: propose_skill(self.actor, draft, base_revision=revision, why=WHY).proposal
        )

    def _resources(self, exported: Mapping[str, bytes]) -> tuple[SkillFile, ...]:
        """A file that differs only in its line ends keeps the approved bytes."""
        folder, resources = f"skills/{self.name}/", []
        for path, data in sorted(self.files.items()):
            if path.startswith(folder) and copy.is_content(path, self.manifest):
                name = path.removeprefix(folder)
                same = name in exported and copy.digest(exported[name]) == copy.digest(data)
                resources.append(SkillFile(name, exported[name] if same else data))
        return tuple(resources)

    def _rule(self) -> Edit:
        revision, fields = self._read(documents.RULE, "name")
        if revision is not None:
            rule = Rule.objects.visible_to(self.actor).active().filter(name=self.name).first()
            base = rule.revisions.filter(number=revision).first() if rule else None
            if not (base and base.content):
                raise Conflict(f"Revision {revision} of this rule is not in force.")
            if not (changes := documents.differences(fields, base.content, documents.RULE)):
                return self._unchanged()
            fields = base.content | changes
        content, _ = proven(fields | {"name": self.name, "memory": fields["memory"] or None})
        return self._known(Q(rule_draft__rule__name=self.name), revision, content) or self._propose(
            lambda: propose_rule(self.actor, content, base_revision=revision, why=WHY)
        )

    def _deleted(self) -> Edit:
        if self.path not in self.manifest.files:
            raise Invalid("This file is missing, and a skill's folder needs it.")
        if not self.path.startswith("memories/"):
            return Edit(self.path, "deleted", "Deleting the file withdraws nothing. Revoke it on its page.")
        memory = (
            Memory.objects.visible_to(self.actor).filter(project=self.actor.project, pk=self.name).first()
        )
        if not memory or memory.current_status not in (Memory.Status.ACTIVE, Memory.Status.ENFORCED):
            return self._unchanged()
        if copy.digest(memory_file(memory)) != self.manifest.files[self.path]:
            raise Conflict("This memory has changed since its file was exported.")

        def review() -> Proposal:
            with changing(self.actor.project):
                flag = {"code": "deleted_from_copy", "message": "It was deleted from a Markdown copy."}
                return memories.review_again(self.actor, memory, flag)

        return self._propose(review)

    def _known(self, subject: Q, revision: int | None, content: Mapping[str, Any]) -> Edit | None:
        """Importing twice proposes once, and does not bring back what was rejected."""
        proposals = Proposal.objects.visible_to(self.actor).filter(subject, base_revision=revision)
        for proposal in proposals.exclude(status__in=[Proposal.Status.OUTDATED, Proposal.Status.LAPSED]):
            if all(proposal.content.get(name) == value for name, value in content.items()):
                return self._proposed_before(proposal)
        return None

    def _proposed_before(self, proposal: Proposal) -> Edit:
        return Edit(self.path, "known", f"It was proposed before, and is {proposal.status}.", proposal)

    def _unchanged(self) -> Edit:
        return Edit(self.path, "unchanged", "There is nothing to propose.")

    def _propose(self, action: Callable[[], Proposal]) -> Edit:
        if self.dry_run:
            return Edit(self.path, "proposed", "An import would try to propose it.")
        proposal = action()
        return Edit(self.path, "proposed", f"{proposal.pk} is {proposal.status}.", proposal)
