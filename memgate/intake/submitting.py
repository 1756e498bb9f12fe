"""Submits imported lessons as observations, each only once, so that importing again revives nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction
from pydantic import ValidationError

from memgate.core.access import Actor
from memgate.core.audit import digest_of
from memgate.core.models import Project
from memgate.core.rest import validation_error
from memgate.core.transactions import lock
from memgate.errors import Invalid
from memgate.gate.types import Origin
from memgate.intake.leads import showing
from memgate.intake.leads.citing import Cited, same_as
from memgate.intake.leads.models import Sighting
from memgate.intake.lessons import Extraction, Lesson
from memgate.intake.memoryfiles import FileLesson
from memgate.intake.models import Receipt
from memgate.intake.report import Report
from memgate.memory import grouping, index
from memgate.memory.actions import Observed, Source, observe
from memgate.memory.known import readable
from memgate.memory.models import Evidence, Memory
from memgate.memory.schemas import ObservationIn
from memgate.repeats import tuning
from memgate.text.redact import has_marker, redact
from memgate.trajectories.models import Revocation, Trajectory

KNOWN = "lesson imported before"
# Instruction files copy each other, so all of them together are one occurrence.
FILES_SESSION = "memory files"
_EVIDENCE_KINDS: dict[Origin, str] = {
    "person": "human",
    "tool": "command",
    "web": "doc",
    "agent": "trajectory",
}


def lock_receipts(project: Project) -> None:
    """Take it before the project's own lock."""
    lock(f"receipts of {project.pk}")


@dataclass
class Submitter:
    actor: Actor
    report: Report
    _redacted_lines: Counter[tuple[str, str]] = field(default_factory=Counter)

    def from_run(self, trajectory: Trajectory, extraction: Extraction) -> None:
        if Revocation.objects.filter(trajectory=trajectory).exists():
            self.report.skipped["run that was revoked"] += 1
            return
        for lesson in extraction.lessons:
            self._lesson(trajectory, lesson)
        names = {
            digest_of(self._card_name(each.name)): each.name for each in extraction.sightings if each.name
        }
        receipts = Receipt.objects.filter(project=self.actor.project, digest__in=names)
        with_cards = set(receipts.values_list("digest", flat=True))
        for digest, name in names.items():
            if digest in with_cards:
                self._add_other_sessions(name)

    @transaction.atomic
    def _lesson(self, trajectory: Trajectory, lesson: Lesson) -> None:
        cited = trajectory.steps.filter(key__in=[citation.key for citation in lesson.steps])
        steps = {step.key: step for step in cited.only("trajectory", "key", "number", "at")}
        evidence = [
            {
                "kind": _EVIDENCE_KINDS[citation.origin],
                "summary": citation.summary,
                "quote": citation.quote,
                "path": citation.path,
                "trajectory": trajectory.pk,
                "step": steps[citation.key].number,
            }
            for citation in lesson.steps
        ]
        session = trajectory.session or trajectory.pk
        first, at = lesson.steps[0], steps[lesson.steps[0].key].at
        # A fork or a resumed session copies history: under the same session, or with the same records.
        names: list[object] = [[trajectory.pk, lesson.key], [session, first.quote, lesson.text]]
        names += [[first.key, at.isoformat(), first.quote, lesson.text]] if at else []
        met = {"session": session, "evidence": evidence}
        source = Source(self.report.batch, wording=lesson.wording)
        if memory := self._known(names):
            if self._has_follow_up(trajectory, memory, [step.number for step in steps.values()]):
                self._submit([], source, **self._repeating(memory), **met)
            else:
                self.report.skipped[KNOWN] += 1
        elif memory := self._card(lesson.name):
            self._submit(names, source, **self._repeating(memory), **met)
        elif (times_met := self._times_met(lesson, session)) >= lesson.sessions:
            names += [self._card_name(lesson.name)] if lesson.name else []
            cues = {"commands": lesson.commands, "errors": lesson.errors}
            content = {"text": lesson.text, "kind": lesson.kind, "paths": lesson.paths, "cues": cues}
            content = tuning.for_new_card(self.actor, content, [steps[first.key]], times_met)
            self._submit(names, source, **content, **met)
        else:
            self.report.left_out["met in too few sessions so far"] += 1

    def _times_met(self, lesson: Lesson, session: str) -> int:
        return len({session, *(each.session for each in self._sightings(lesson.name))})

    def _add_other_sessions(self, name: str) -> None:
        """A session that met the same failure or request counts, even if it shows no fix."""
        card = self._card(name)
        if not card or not (card.is_approved or card.latest_candidate().proposal.is_open):
            return
        counted = {
            session.removeprefix("session:") for (session,) in card.observations.values_list("session")
        }
        for shown in showing.show([each for each in self._sightings(name) if each.session not in counted]):
            met = {
                "session": shown.sighting.session,
                "evidence": [Cited(shown.own.step, shown.own.text).as_evidence()],
            }
            self._submit([], Source(self.report.batch), **self._repeating(card), **met)

    def _repeating(self, card: Memory) -> dict[str, Any]:
        """A submitter can read what it submits, so a card's words are used only if it may read them."""
        if readable(self.actor).filter(pk=card.pk).exists():
            return same_as(card)
        user = self.actor.user
        own = card.observations.filter(owner=user, evidence__step__trajectory__owner=user).exclude(text="")
        return same_as(card) | {"text": own.values_list("text", flat=True).first() or ""}

    def _sightings(self, name: str) -> list[Sighting]:
        named = Sighting.objects.visible_to(self.actor).filter(name=digest_of(name), lead__dismissed=False)
        return showing.one_per_session(named.select_related("step").defer("vector")) if name else []

    def _card(self, name: str) -> Memory | None:
        """The memory that a lesson of this name became, whose example may differ."""
        memory = self._known([self._card_name(name)]) if name else None
        if not memory or memory.status == Memory.Status.ERASED:
            return None
        return grouping.leader_of(memory) or memory

    def _card_name(self, name: str) -> list[str | None]:
        # Each person's own, since the card's text comes from a transcript that only their agents may read.
        return ["card", self.actor.user_id, name]

    @transaction.atomic
    def from_file(
        self, name: str, lesson: FileLesson, *, loaded: bool, earlier: Memory | None = None
    ) -> Memory | None:
        """`earlier` is what the line became when it was worded otherwise."""
        quote, audience = redact(lesson.quote).text, lesson.audience
        # What is not shared is known only among its owner's imports.
        whose = [] if audience.visibility == "shared" else [audience.visibility, self.actor.user_id]
        names = [[redact(lesson.text).text, *lesson.globs, *whose]]
        if has_marker(text := redact(lesson.text).text):
            # Lines that redaction made equal are told apart by their file, and their order in it.
            self._redacted_lines[name, text] += 1
            order, known = self._redacted_lines[name, text], self._known(names)
            if order > 1 or (known and not Evidence.objects.of(known).filter(path=name).exists()):
                names, earlier = [[*names[0], name, str(order)]], None
        bare = self._known([[quote, *lesson.globs]]) if quote != lesson.text else None
        erased = bare if bare and bare.status == Memory.Status.ERASED else None
        if memory := self._known(names) or erased or earlier:
            project, digest = self.actor.project, digest_of(names[0])
            Receipt.objects.get_or_create(project=project, digest=digest, defaults={"memory": memory})
            self.report.skipped[KNOWN] += 1
            return memory
        evidence = {
            "kind": "doc",
            "summary": lesson.heading,
            "quote": quote,
            "path": name,
            "line": lesson.line,
        }
        fields: dict[str, Any] = {
            "text": lesson.text,
            "kind": lesson.kind,
            "paths": lesson.globs,
            "tags": lesson.tags,
        }
        fields |= {"session": FILES_SESSION, "evidence": [evidence], **asdict(audience)}
        source = Source(self.report.batch, apart=True, loaded_from=name if loaded else "")
        bare_lines = index.embed([quote] if lesson.quote_suffices and quote != lesson.text else [])
        try:
            observed = self._submit(names, source, **fields)
        except Invalid as error:
            self.report.skipped[f"line {lesson.line} refused ({redact(error.message).text})"] += 1
            return None
        if observed and observed.outcome == "new" and bare_lines:
            index.wording_of(observed.memory, bare_lines[0]).save()  # so that the bare line merges too
        return observed.memory if observed else None

    def _known(self, names: Sequence[object]) -> Memory | None:
        lock_receipts(self.actor.project)
        receipt = Receipt.objects.filter(project=self.actor.project, digest__in=map(digest_of, names)).first()
        return receipt.memory if receipt else None

    @staticmethod
    def _has_follow_up(trajectory: Trajectory, memory: Memory, numbers: list[int]) -> bool:
        """Whether the run has grown, with more to say about a candidate that is still undecided."""
        grown = min(numbers) <= trajectory.examined_steps < max(numbers)
        return (
            grown and memory.status == Memory.Status.CANDIDATE and memory.latest_candidate().proposal.is_open
        )

    def _submit(self, names: Sequence[object], source: Source, **fields: Any) -> Observed | None:
        try:
            observation = ObservationIn(**fields)
        except ValidationError as error:
            self.report.skipped[f"lesson refused ({validation_error(error.errors()).message})"] += 1
            return None
        observed = observe(self.actor, observation, source)
        receipts = [
            Receipt(project=self.actor.project, digest=digest_of(name), memory=observed.memory)
            for name in names
        ]
        Receipt.objects.bulk_create(receipts, ignore_conflicts=True)
        self.report.add_proposal(observed.proposal)
        return observed
