"""The list of instruction files, and each one's page."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import render

from memgate.checks.portable.plurals import counted
from memgate.core.forms import posted
from memgate.core.models import Proposal, Role
from memgate.core.pages import PageRequest, go_to, page
from memgate.errors import MemgateError
from memgate.intake.models import FileLine, InstructionFile
from review.actions import Decided
from review.batches import undo_batch
from review.decision_form import in_pages_words
from review.files import actions, findings
from review.files.forms import FileForm

PAGE_ROWS = 25
SECTIONS = {
    "contradicted": "Contradicted",
    "gone": "Cite what is gone",
    "broken": "Broken again and again",
    "held": "Held back",
    "unused": "Never came up",
    "waiting": "Waiting",
    "other": "Other lines",
}


@page()
def listing(request: PageRequest) -> HttpResponse:
    pending = {"memory__candidates__proposal__status": Proposal.Status.PENDING}
    waits = Exists(FileLine.objects.visible_to(request.actor).filter(file=OuterRef("pk"), **pending))
    files = InstructionFile.objects.visible_to(request.actor).alias(waits=waits).select_related("owner")
    shown = Paginator(files.order_by("-waits", "-tokens", "pk"), PAGE_ROWS).get_page(request.GET.get("page"))
    return render(
        request, "files/list.html", {"page": shown, "files": findings.inspect(request.actor, shown)}
    )


@page()
def detail(request: PageRequest, id: str) -> HttpResponse:
    actor, form = request.actor, FileForm(posted(request))
    if form.is_bound:
        actor.require(Role.REVIEWER)
    if form.is_valid():
        with form.showing_refusals():
            _press(request, id, form)
            has_ticks = form.cleaned_data["approve"] or form.cleaned_data["reject"]
            if ":" not in form.cleaned_data["do"] or not has_ticks:
                return go_to(request, "files:detail", id=id)
    inspected = actions.find_file(actor, id)
    sections = defaultdict(list)
    for line in inspected.lines:
        sections[_section(line)].append(line)
    context = {
        "form": form,
        "shown": inspected,
        "file": inspected.file,
        "sections": [
            (name, title, lines, sum(line.row.tokens for line in lines))
            for name, title in SECTIONS.items()
            if (lines := sections[name])
        ],
        "is_open": any(line.is_open for line in inspected.lines),
        "last_decision": actions.last_decisions(actor, inspected.file).last(),
        "has_history": actor.project.trajectories.exists(),
        "enough_sessions": findings.ENOUGH_SESSIONS,
    }
    return render(request, "files/detail.html", context, status=form.status)


def _section(line: findings.Line) -> str:
    """A line is listed once, under the first that applies."""
    standing = "waiting" if line.is_clear else "held" if line.is_open else "other"
    return next(name for name in SECTIONS if name in (*line.findings, standing))


def _press(request: PageRequest, id: str, form: FileForm) -> None:
    actor, typed = request.actor, form.cleaned_data
    button, _, subject = typed["do"].partition(":")
    if button == "undo":
        _report(request, undo_batch(actor, subject))
    elif button == "dismiss":
        actions.dismiss(actor, actions.find_file(actor, id), subject)
        messages.success(request, "They are no longer called a contradiction.")
    elif button == "rule":
        line = actions.draft_rule(actor, actions.find_file(actor, id), subject)
        told = "It reaches the queue at once if its words give a check, or else after `memgate reflect`."
        messages.success(request, f"A rule for line {line.row.number} is being drafted. {told}")
    else:
        singled_out = {name: typed[name] for name in ("approve", "reject")}
        _report(request, actions.decide(actor, id, button, typed["digest"], **singled_out).results.values())


def _report(request: PageRequest, results: Iterable[Decided | MemgateError]) -> None:
    done = Counter(each.decision.verb for each in results if isinstance(each, Decided))
    left = Counter(in_pages_words(each) for each in results if isinstance(each, MemgateError))
    for verb, count in done.items():
        messages.success(request, f"{verb.capitalize()}: {counted(count, 'line')}.")
    for reason, count in left.items():
        messages.error(request, f"Left {counted(count, 'line')}. {reason}")
