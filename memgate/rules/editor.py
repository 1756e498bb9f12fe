"""The rule editor. Its proof runs on every keystroke, and every button also works as a plain form."""

import json
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from memgate import limits
from memgate.checks import schema
from memgate.checks.matching import hits
from memgate.core.access import Actor
from memgate.core.models import Proposal, Role
from memgate.core.pages import PageRequest, go_to, page
from memgate.errors import Invalid, MemgateError, NotFound
from memgate.rules import actions, backtest, cards, drafting
from memgate.rules.describe import STAGE_MEANINGS
from memgate.rules.suggest import Suggestion, suggest

EXAMPLES: dict[str, dict[str, Any]] = {
    "command": {"argv": ["git", "push"], "flags": ["--force"], "unless": ["--dry-run"]},
    "import": {"language": "python", "module": "requests"},
    "code": {"language": "javascript", "pattern": "console.log($$$)", "except": ["**/tests/**"]},
    "path": {"globs": ["vendor/**"]},
    "companion": {"when": ["**/models.py"], "require": ["**/migrations/**"]},
    "text": {"text": "DO NOT MERGE", "files": ["src/**"]},
    "reminder": {"paths": ["billing/**"], "commands": [["make", "deploy"]]},
}
_PLAIN_FIELDS = ("name", "message", "stage", "check", "memory", "base_revision", "replaces")


@dataclass
class Typed:
    """The form as text, valid or not."""

    name: str = ""
    message: str = ""
    stage: str = "remind"
    check: str = ""
    memory: str = ""
    base_revision: str = ""
    replaces: str = ""
    violations: list[dict[str, str]] = field(default_factory=list)
    allowed: list[dict[str, str]] = field(default_factory=list)
    note: str = ""

    @classmethod
    def posted(cls, form: QueryDict) -> "Typed":
        def samples(name: str) -> list[dict[str, str]]:
            pairs = zip_longest(form.getlist(f"{name}_text"), form.getlist(f"{name}_path"), fillvalue="")
            return [
                {"text": text.replace("\r\n", "\n"), "path": path.strip()}
                for text, path in pairs
                if text.strip()
            ]

        plain = {name: form.get(name, "").replace("\r\n", "\n").strip() for name in _PLAIN_FIELDS}
        return cls(**plain, violations=samples("violations"), allowed=samples("allowed"))

    @classmethod
    def of(cls, content: dict[str, Any], base_revision: int | None = None, replaces: str = "") -> "Typed":
        if not content:
            raise NotFound("There is nothing to edit: this rule has no approved content.")
        check = cards.as_text(content["check"]) if content["check"] else ""
        fields: dict[str, Any] = content | {"check": check, "memory": content.get("memory") or ""}
        return cls(**fields, base_revision=str(base_revision or ""), replaces=replaces)

    def adopt(self, suggestion: Suggestion, actor: Actor) -> None:
        self.note = suggestion.reason
        drafted = drafting.as_fields(suggestion, self.message, actor.project)
        if drafted["check"]:
            self.name = self.name or drafted["name"]
            self.check = cards.as_text(drafted["check"])
            self.violations += [
                sample for sample in drafted["violations"] if not _listed(sample, self.violations)
            ]
            self.allowed += [sample for sample in drafted["allowed"] if not _listed(sample, self.allowed)]

    def parsed_check(self) -> schema.Check:
        if not self.check:
            raise Invalid("Draft a check from the message, or start from an example.")
        try:
            return schema.parse_check(json.loads(self.check))
        except (ValueError, RecursionError) as error:
            raise Invalid(f"The check is not JSON: {error}.") from None

    def fields(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("name", "message", "stage", "violations", "allowed")}
        return plain | {"check": self.parsed_check().as_json(), "memory": self.memory or None}


def _listed(sample: dict[str, str], samples: list[dict[str, str]]) -> bool:
    return any(
        (each["text"], each.get("path", "")) == (sample["text"], sample.get("path", "")) for each in samples
    )


@require_http_methods(["GET", "POST"])
@page(Role.REVIEWER)
def editor(request: PageRequest) -> HttpResponse:
    actor, status = request.actor, 200
    typed = Typed.posted(request.POST) if request.method == "POST" else _opening(actor, request.GET)
    button, _, kind = request.POST.get("do", "").partition(":")
    context: dict[str, Any] = {}
    try:
        if button == "propose":
            return go_to(request, "review:proposal", id=_propose(actor, typed).pk)
        if button == "suggest":
            if len(typed.message) > limits.OBSERVATION_CHARACTERS:
                raise Invalid(f"A message is at most {limits.OBSERVATION_CHARACTERS} characters.")
            typed.adopt(suggest(typed.message), actor)
        elif button == "example" and kind in EXAMPLES:
            typed.check = cards.as_text({"kind": kind, **EXAMPLES[kind]})
        elif button == "backtest":
            replayed = backtest.replay(actor, typed.parsed_check(), latest=backtest.WHILE_WAITING)
            context = cards.of_backtest(actor, replayed.model_dump())
    except MemgateError as error:
        messages.error(request, error.message)
        status = error.status
    context |= {"typed": typed, "examples": EXAMPLES, "meanings": STAGE_MEANINGS, **_proof(typed)}
    context["sample_lists"] = [
        ("violations", "Must hit", [*typed.violations, {}]),
        ("allowed", "Must spare", [*typed.allowed, {}]),
    ]
    return render(request, "rules/editor.html", context, status=status)


@require_POST
@page(Role.REVIEWER)
def proof(request: PageRequest) -> HttpResponse:
    return render(request, "rules/proof.html", _proof(Typed.posted(request.POST)))


def _opening(actor: Actor, query: QueryDict) -> Typed:
    if name := query.get("rule"):
        rule = actions.find_rule(actor, name)
        content = rule.revision.content if rule.revision else {}
        if content and not rule.in_force and not (rule.memory and rule.memory.is_approved):
            content = content | {"memory": None}
        return Typed.of(content, rule.number)
    if proposal_id := query.get("proposal"):
        proposal = Proposal.objects.visible_to(actor).filter(pk=proposal_id, kind=Proposal.Kind.RULE).first()
        if not proposal:
            raise NotFound(f"There is no rule proposal {proposal_id} in this project.")
        return Typed.of(proposal.content, proposal.base_revision, replaces=proposal.pk)
    typed = Typed()
    if memory_id := query.get("memory"):
        memory = actions.source_memory(actor, memory_id)
        typed.message, typed.memory = memory.text, memory.pk
        typed.adopt(drafting.suggest_for(actor, memory), actor)
    return typed


def _propose(actor: Actor, typed: Typed) -> Proposal:
    base = int(typed.base_revision[:9]) if typed.base_revision.isdecimal() else None
    return actions.propose_rule(actor, typed.fields(), base_revision=base, replaces=typed.replaces)


def _proof(typed: Typed) -> dict[str, Any]:
    """Each sample's result as soon as the check is valid, and then whatever still stands in the way."""
    found: dict[str, Any] = {}
    try:
        check = typed.parsed_check()
        found["results"] = [
            (sample, wanted, hits(check, sample))
            for samples, wanted in ((typed.violations, True), (typed.allowed, False))
            for sample in schema.parse_samples(samples)
        ]
        content, _ = actions.proven(typed.fields())
        found |= cards.of_content(schema.parse_rule({**content, "revision": 0}))
    except Invalid as error:
        found["problem"] = error.message
    return found
