"""The skill editor: a new skill, an edit of the latest revision, or a proposal worked over."""

import re
from dataclasses import dataclass, replace
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from memgate.core.access import Actor
from memgate.core.models import Role
from memgate.core.pages import PageRequest, page
from memgate.errors import Conflict, Invalid, MemgateError, NotFound
from memgate.text.decode import decode
from skills import delivery, editing
from skills.actions import audience, latest_revision, propose_skill
from skills.format.draft import SkillDraft, SkillFile, Triggers, check_size
from skills.format.merging import merge
from skills.format.risks import redacted, risks
from skills.matching import trigger_tests
from skills.models import Draft
from skills.triggers.evals import with_evals
from skills.views import go_to_review

EDITABLE_FILE_BYTES = 200_000
TEXTS = ("description", "body", "allowed_tools")
LISTS = ("paths", "should", "should_not")
FILE_FIELDS = ("file_path", "file_content")


@dataclass(frozen=True)
class Start:
    """What the form began with. It supplies whatever the form does not carry, such as binary files."""

    draft: SkillDraft
    base_revision: int | None = None
    earlier: Draft | None = None
    conflicts: tuple[str, ...] = ()


@page(Role.REVIEWER)
def edit(request: PageRequest) -> HttpResponse:
    actor = request.actor
    start = _start(actor, request.GET, request.POST.get("base_revision", ""))
    if request.method != "POST":
        return _form(request, start, start.draft)
    draft = _typed(request.POST, start)
    try:
        draft = _with_uploads(request, draft)
        if "preview" in request.POST:
            return _form(request, start, draft, preview=_preview(actor, draft))
        if start.earlier:
            submission = editing.propose_again(actor, start.earlier, draft, base_revision=start.base_revision)
        else:
            visibility = request.POST.get("visibility")
            submission = propose_skill(actor, draft, base_revision=start.base_revision, visibility=visibility)
    except MemgateError as error:
        if error.code == "BASE_OUTDATED":
            return _overtaken(request, start, draft)
        if error.code == "BASE_REVISION_REQUIRED":
            error = Conflict(f"There is a skill named {draft.name}. Edit it from its page, or rename this.")
        return _form(request, start, draft, error=error)
    return go_to_review(request, submission)


def _start(actor: Actor, query: QueryDict, base_revision: str = "") -> Start:
    if proposal_id := query.get("proposal"):
        earlier = editing.readable_draft(actor, proposal_id)
        merged = editing.rebased(actor, earlier)
        base = int(base_revision[:9]) if base_revision.isdecimal() else earlier.skill.latest_number
        return Start(merged.draft, base, earlier, merged.conflicts)
    if name := query.get("skill"):
        delivery.own_skill(actor, name)
        revision = delivery.revision_of(
            actor, name, int(base_revision[:9]) if base_revision.isdecimal() else None
        )
        if revision.is_erased:
            raise NotFound(f"Revision {revision.number} of {name} has been erased.")
        return Start(revision.read(), revision.number)
    return Start(SkillDraft("", "", ""))


def _overtaken(request: PageRequest, start: Start, draft: SkillDraft) -> HttpResponse:
    """A revision was published while the form was open: show the edit again, on top of it."""
    now = _start(request.actor, request.GET)
    merged = merge(start.draft, draft, now.draft)
    error = Conflict(f"Revision {now.base_revision} was published meanwhile. Check your edit on top of it.")
    return _form(request, replace(now, conflicts=merged.conflicts), merged.draft, error=error)


def _typed(form: QueryDict, start: Start) -> SkillDraft:
    """A field that reads as it was shown keeps its exact value, whatever the browser did to line ends."""

    def text(key: str, shown: str) -> str:
        typed = _unix(form.get(key, shown))
        return shown if typed == _unix(shown) else typed

    def lines(key: str, shown: tuple[str, ...]) -> list[str]:
        originals = {_one_line(item): item for item in shown}
        return [originals.get(line.strip(), line) for line in _unix(form.get(key, "")).split("\n")]

    old, triggers = start.draft, start.draft.triggers
    files = {file.path: file for file in old.files}
    for path, content in zip(*map(form.getlist, FILE_FIELDS), strict=False):
        shown = files[path].text if path in files else None
        if path.strip() and (shown is None or _unix(content) != _unix(shown)):
            files[path.strip()] = SkillFile(path.strip(), _unix(content).encode())
    typed: dict[str, Any] = {key: text(key, getattr(old, key)) for key in TEXTS}
    return replace(
        old,
        name=old.name or form.get("name", "").strip(),
        files=tuple(file for path, file in sorted(files.items()) if path not in form.getlist("remove")),
        triggers=Triggers.from_json(
            {key: text(key, getattr(triggers, key)) for key in ("use_when", "not_when")}
            | {key: lines(key, getattr(triggers, key)) for key in LISTS}
        ),
        **typed,
    )


def _with_uploads(request: PageRequest, draft: SkillDraft) -> SkillDraft:
    form = request.POST
    if any(
        text.strip() and not path.strip() for path, text in zip(*map(form.getlist, FILE_FIELDS), strict=False)
    ):
        raise Invalid("Give the new file a path, such as references/notes.md.")
    uploads = request.FILES.getlist("uploads")
    check_size(files=len(uploads), size=sum(upload.size or 0 for upload in uploads))
    files = {file.path: file for file in draft.files}
    for upload in uploads:
        path = f"assets/{upload.name}"
        files[path] = SkillFile(path, upload.read())
    triggers = draft.triggers
    for evals in request.FILES.getlist("evals"):
        check_size(files=1, size=evals.size or 0)
        triggers = with_evals(triggers, decode(evals.read()))
    return replace(draft, files=tuple(files.values()), triggers=triggers)


def _preview(actor: Actor, draft: SkillDraft) -> dict[str, Any]:
    draft.check()
    draft, redactions = redacted(draft)
    visibility = audience(actor, latest_revision(actor, draft.name), None, None)["visibility"]
    return {
        "draft": draft,
        "flags": [*redactions, *risks(draft)],
        "tests": sorted(trigger_tests(actor, draft, visibility), key=lambda test: test["passed"]),
    }


def _form(
    request: PageRequest,
    start: Start,
    draft: SkillDraft,
    *,
    preview: dict[str, Any] | None = None,
    error: MemgateError | None = None,
) -> HttpResponse:
    if request.htmx:
        return render(request, "skills/preview.html", {"preview": preview, "problem": error})
    context = {
        "start": start,
        "draft": draft,
        "lists": {key: "\n".join(map(_one_line, getattr(draft.triggers, key))) for key in LISTS},
        "files": [(f, f.text is not None and len(f.data) <= EDITABLE_FILE_BYTES) for f in draft.files],
        "removed": [file.path for file in start.draft.files if file.path in request.POST.getlist("remove")],
        "unnamed_file": ""
        if request.POST.get("file_path", "").strip()
        else request.POST.get("file_content", ""),
        "preview": preview,
        "error": error,
    }
    return render(request, "skills/editor.html", context, status=error.status if error else 200)


def _unix(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _one_line(text: str) -> str:
    return " ".join(text.split())
