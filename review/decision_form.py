"""The form on a card, and how it becomes a ruling."""

import copy
import re
from typing import Any

from django import forms
from django.http import QueryDict
from pydantic import ValidationError

from memgate import limits
from memgate.core.forms import Form
from memgate.core.models import Proposal
from memgate.core.proposals.cycle import OverrideNeeded
from memgate.core.proposals.kinds import Caution
from memgate.errors import MemgateError
from memgate.memory.forms import MemoryForm, as_changes, as_shown
from review.ruling import Ruling
from review.widgets import Renderer

CONDITIONS = {
    "other_condition": "When the existing memory holds",
    "condition": "When the proposed memory holds",
}
CONDITION_LENGTH = 200

# A button's value is one of these, and after colons what it acts with.
APPROVING = ("approve", "rule", "supersede", "both", "except", "baseline")
HANDING_ON = ("revise", "revise-both")
KEEPING_BOTH = ("both", "revise-both")
CLOSING = ("reject", "merge")
BUTTONS = (*APPROVING, *HANDING_ON, *CLOSING, "snooze", "restore", "undo")

_FOR_PROGRAMS = re.compile(r" \(`\w+`\)| To undo that, name it as .*")


def in_pages_words(error: MemgateError) -> str:
    """Without the hints about which field of the API to send."""
    return _FOR_PROGRAMS.sub("", error.message)


def _note(label: str, **attrs: str) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "off", "aria-label": label, **attrs})
    return forms.CharField(
        label=label, required=False, max_length=limits.OBSERVATION_CHARACTERS, widget=widget
    )


class DecisionForm(Form):
    """A field that is not sent keeps what was proposed."""

    use_required_attribute = False
    default_renderer = Renderer()

    do = forms.CharField(required=False)
    digest = forms.CharField(label="Card", max_length=64)
    next = forms.CharField(required=False)
    last_evidence = forms.IntegerField(required=False)
    shown = forms.CharField(required=False)
    stage = forms.CharField(required=False)
    exceptions = forms.CharField(required=False)
    reason = _note(
        "Note for the agent", placeholder="Note for the agent (n)", **{"data-key": "n", "data-draft-note": ""}
    )
    override = _note(
        "Reason for approving despite the flag", placeholder="Why it is safe. This is kept with the decision."
    )

    def __init__(self, data: QueryDict | None, proposal: Proposal) -> None:
        super().__init__(None if data is None else data.copy(), auto_id="edit-%s")
        self.proposal = proposal
        self.asked: list[Caution] = []  # for which a refusal wants a reason
        self._proposed: dict[str, str] = {}
        if proposal.kind == Proposal.Kind.MEMORY and proposal.content:
            self._add_editor(proposal.content)
        for name in data or ():
            if memory := re.fullmatch(r"(?:other_)?condition_(\w+)", name):
                self.conditions(memory[1])
        for field in self.fields.values():
            field.widget.attrs["form"] = "decision"

    def _add_editor(self, content: dict[str, Any]) -> None:
        self.fields |= copy.deepcopy(MemoryForm.base_fields)
        self._proposed = as_shown(content)
        self.initial = dict(self._proposed)
        for name, value in self._proposed.items():
            self.fields[name].required = False
            if isinstance(self.data, QueryDict):
                self.data.setdefault(name, value)

    def conditions(self, memory_id: str) -> list[forms.BoundField]:
        """The fields for keeping both this and that memory."""
        for (name, label), example in zip(
            CONDITIONS.items(), ("On the release branch", "On main"), strict=True
        ):
            widget = forms.TextInput({"form": "decision", "aria-label": label, "placeholder": example})
            field = forms.CharField(label=label, required=False, max_length=CONDITION_LENGTH, widget=widget)
            self.fields.setdefault(f"{name}_{memory_id}", field)
        return [self[f"{name}_{memory_id}"] for name in CONDITIONS]

    def keys_shown(self, on_card: list[Caution]) -> str:
        """Of the cautions that the reviewer has seen by now. Only those does a reason pass."""
        keys = [*str(self["shown"].data or "").split(), *(caution.key for caution in on_card + self.asked)]
        return " ".join(dict.fromkeys(keys))

    @property
    def button(self) -> str:
        return str(self.data.get("do", "")).partition(":")[0]

    @property
    def _arguments(self) -> list[str]:
        return str(self.data.get("do", "")).split(":")[1:]

    @property
    def edited(self) -> list[str]:
        """The editor's fields that differ from the proposal, whatever line ends the browser sent."""
        return [
            name
            for name, proposed in self._proposed.items()
            if self.is_bound and str(self.data[name]).strip().splitlines() != proposed.strip().splitlines()
        ]

    def clean(self) -> None:
        if self.button not in BUTTONS:
            self.add_error(None, "Press one of the card's buttons.")
        elif self.button in (*APPROVING, *HANDING_ON, *CLOSING) and self.proposal.is_open:
            self._require_nothing_ignored()

    def _require_nothing_ignored(self) -> None:
        kept = self._arguments[0] if self.button in KEEPING_BOTH and self._arguments else ""
        wanted = [field.name for field in self.conditions(kept)] if kept else []
        for name in wanted:
            if not self.cleaned_data.get(name) and name not in self.errors:
                self.add_error(name, "Say this too, to keep both.")
        if any(
            value and "condition_" in name and name not in wanted for name, value in self.cleaned_data.items()
        ):
            self.add_error(None, "This would ignore a condition that you typed. Keep both, or clear it.")
        if self.button in CLOSING and self.edited:
            self.add_error(None, "This would ignore your edit. Discard the edit first, or approve it.")
        elif self.cleaned_data.get("text") == "":
            self.add_error("text", "Write the lesson, or discard the edit.")

    def ruling(self) -> Ruling | None:
        """None if the form has errors."""
        if not self.is_valid():
            return None
        try:
            return Ruling.model_validate(self._ruling_fields())
        except ValidationError as error:
            for problem in error.errors():
                self._blame([str(part) for part in problem["loc"]], problem["msg"])
            return None

    def _ruling_fields(self) -> dict[str, Any]:
        typed, argument = self.cleaned_data, next(iter(self._arguments), None)
        fields = {"action": self.button, "digest": typed["digest"], "reason": typed["reason"] or None}
        if name := {"reject": "reason_code", "undo": "decision", "merge": "into"}.get(self.button):
            return fields | {name: argument}
        if self.button in APPROVING:
            approval = {
                "action": "approve",
                "override": typed["override"] or None,
                "shown": typed["shown"].split(),
                "draft_rule": self.button == "rule",
            }
            return fields | approval | self._choices()
        if self.button in HANDING_ON:
            return fields | {"action": "revise"} | self._choices()
        return fields

    def _choices(self) -> dict[str, Any]:
        typed = self.cleaned_data
        choices = {"stage": typed["stage"] or None, "last_evidence": typed["last_evidence"]}
        edited = {name: typed[name] for name in self.edited}
        choices |= as_changes(self.proposal.content.get("cues", {}), edited)
        if self.button == "except":
            choices["exceptions"] = typed["exceptions"].splitlines()
        if self.button == "baseline":
            choices["baseline"] = "".join(self._arguments)
        if self.button == "supersede":
            choices["supersedes"] = self._arguments
        if self.button in KEEPING_BOTH:
            other = dict(zip(("memory", "revision"), self._arguments, strict=False))
            choices["keep_both"] = other | {
                name: typed.get(f"{name}_{other.get('memory')}") for name in CONDITIONS
            }
        return choices

    def _blame(self, location: list[str], message: str) -> None:
        name = f"cue_{location[1]}" if location[0] == "cues" else location[0]
        if name in self.fields:
            said = message.removeprefix("Value error, ").replace("String", "A line")
            self.add_error(name, f"{said[0].upper()}{said[1:]}.")
        else:
            self.add_error(None, "This button is out of date. Look at the card again.")

    def refuse(self, error: MemgateError) -> None:
        if isinstance(error, OverrideNeeded):
            self.asked = error.cautions
            self.fields["override"].widget.attrs["aria-invalid"] = "true"
        overtaken = "The other memory was edited meanwhile. Read it again before keeping both."
        error.message = overtaken if error.code == "BASE_CHANGED" else in_pages_words(error)
        super().refuse(error)


class SelectionForm(Form):
    """`reason` is for each item that has no note of its own. `edited` names those with an unsent edit."""

    do = forms.ChoiceField(
        label="Button", choices=[(name, name) for name in ("approve", "reject", "restore")]
    )
    reason = _note("Note for the agent")
    reason_from = forms.CharField(required=False)

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self.digests = {
            pk: digest for pk, _, digest in (item.partition(":") for item in data.getlist("item"))
        }
        self.edited = (
            set(data.getlist("edited")) & self.digests.keys() if data.get("do") != "restore" else set()
        )
        self.fields |= {f"reason_{pk}": _note("Note for the agent") for pk in self.digests}

    def clean(self) -> None:
        if not self.digests:
            self.add_error(None, "Select some items first.")

    def rulings(self) -> list[tuple[str, Ruling]]:
        typed = self.cleaned_data
        return [
            (
                pk,
                Ruling(
                    action=typed["do"],
                    digest=digest[:64],
                    reason=typed[f"reason_{pk}"] or typed["reason"] or None,
                ),
            )
            for pk, digest in self.digests.items()
            if pk not in self.edited
        ]
