"""The pages that show what an erasure will take, and ask for confirmation."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from memgate.checks.portable.plurals import counted
from memgate.core.access import Actor
from memgate.core.erasure.places import Kind
from memgate.core.forms import posted
from memgate.core.models import Role
from memgate.core.pages import PageRequest, go_to, page
from memgate.taskmemory.models import Task
from memgate.trajectories.models import Trajectory
from review.audit.sentences import Name, names_of
from review.erasure import actions, scanning
from review.erasure.forms import ErasureForm, SearchForm

LISTS = {
    "memory": "memory:list",
    "trajectory": "trajectories:list",
    "skill": "skills:list",
    "rule": "rules:list",
}
HEADINGS = {
    "erased": "Erased",
    "words_erased": "Loses the words that it copied, and goes back to review if it is in use",
    "withheld": "Withheld until it is approved again",
}


@page()
@require_http_methods(["GET", "HEAD", "POST"])
def confirm(request: PageRequest, kind: Kind, id: str) -> HttpResponse:
    actor = request.actor
    form = (ErasureForm if "confirmation" in request.POST else SearchForm)(posted(request))
    erased = None
    if isinstance(form, ErasureForm) and form.is_valid():
        with form.showing_refusals():
            erased = actions.erase(actor, kind, id, also=form.choice, typed=form.phrases)
            _tell(request, f"The {kind} is erased.", erased)
            return go_to(request, LISTS[kind])
    if form.is_bound and "words" not in form.errors:
        with form.showing_refusals():
            erased = actions.preview(actor, kind, id, typed=form.phrases)
    erased = erased or actions.preview(actor, kind, id)
    names = _names(actor, {each.id for each in (*erased.affected, *erased.others)})
    cited = Trajectory.objects.visible_to(actor).filter(
        steps__citations__observation__memory=id, erased_at=None
    )
    context = {
        "kind": kind,
        "erased": erased,
        "groups": [
            (heading, [(each.kind, names.get(each.id)) for each in erased.affected if each.effect == effect])
            for effect, heading in HEADINGS.items()
        ],
        "others": [(each, names.get(each.id)) for each in erased.others],
        "form": form,
        "sought": "\n".join(" ".join(phrase.split()) for phrase in erased.phrases),
        "runs": cited.distinct().with_request(),
        "back": LISTS[kind],
    }
    return render(request, "erasure/confirm.html", context, status=form.status)


@page(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def secrets(request: PageRequest) -> HttpResponse:
    form = ErasureForm(posted(request))
    if form.is_valid():
        erased = scanning.erase(request.actor, form.choice)
        done = "The secrets are erased from what you chose." if form.choice else "Nothing was chosen."
        _tell(request, done, erased, held="a secret")
        return go_to(request, "erasure:secrets")
    report = scanning.report(request.actor)
    names = _names(request.actor, {each.id for each in report.items})
    context = {"report": report, "items": [(each, names.get(each.id)) for each in report.items], "form": form}
    return render(request, "erasure/secrets.html", context, status=form.status)


@page(Role.ADMIN)
@require_POST
def start_scan(request: PageRequest) -> HttpResponse:
    scanning.start(request.actor)
    return go_to(request, "erasure:secrets")


def _names(actor: Actor, ids: set[str]) -> dict[str, Name]:
    tasks = Task.objects.visible_to(actor).filter(pk__in=ids).values_list("pk", "goal")
    links = {
        pk: Name(goal, reverse("taskmemory:detail", args=[actor.project.slug, pk])) for pk, goal in tasks
    }
    return names_of(actor, ids) | links


def _tell(request: PageRequest, done: str, erased: actions.Erased, held: str = "its words") -> None:
    if left := len(erased.others):
        holding = counted(left, "other item still holds", "other items still hold")
        messages.warning(request, f"{done} {holding} {held}, as do backups and clients' copies.")
    else:
        messages.success(request, f"{done} Backups and clients' copies are not changed.")
