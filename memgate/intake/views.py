"""The imports page: an upload form, and what became of each import."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.db.models import Count, F, Func, IntegerField, Q, QuerySet, Sum
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from memgate import limits
from memgate.core.access import Actor
from memgate.core.jobs import UNFINISHED, worker_is_alive
from memgate.core.models import Job, Proposal
from memgate.core.pages import PageRequest, go_to, page
from memgate.errors import Invalid
from memgate.intake.actions import start_import
from memgate.intake.models import Upload
from memgate.trajectories.formats import FORMATS

IMPORTS_A_PAGE = 10
FILES_IN_BRIEF = 5
FILES_A_PAGE = 100


@dataclass(frozen=True)
class Summary:
    first: Upload
    uploads: QuerySet[Upload]  # failures first, then those with the most candidates
    files: int
    unfinished: int
    failed: int
    progress: float
    proposals: dict[str, int]  # by status

    @property
    def brief(self) -> QuerySet[Upload]:
        return self.uploads[:FILES_IN_BRIEF]


@page()
def imports(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        return _upload(request)
    shown = Paginator(_first_uploads(request.actor).order_by("-pk"), IMPORTS_A_PAGE).get_page(
        request.GET.get("page")
    )
    summaries = [_summary(request.actor, first) for first in shown]
    context = {"page": shown, "imports": summaries, "formats": FORMATS, "limit": limits.UPLOAD_BYTES}
    return render(request, "intake/imports.html", context | _activity(summaries))


@page()
def one_import(request: PageRequest, batch: str) -> HttpResponse:
    summary = _summary(request.actor, get_object_or_404(_first_uploads(request.actor), pk=batch))
    shown = Paginator(summary.uploads, FILES_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "intake/import.html", {"page": shown, "import": summary} | _activity([summary]))


def _upload(request: PageRequest) -> HttpResponse:
    files, batch = request.FILES.getlist("file"), request.POST.get("batch", "")
    if not files:
        raise Invalid("Choose a file to import.")
    for file in files:
        batch = start_import(request.actor, file, batch=batch).batch
    return HttpResponse(batch, "text/plain", status=202) if request.htmx else go_to(request, "intake:upload")


def _first_uploads(actor: Actor) -> QuerySet[Upload]:
    return Upload.objects.visible_to(actor).filter(batch=F("pk")).select_related("job__user")


def _summary(actor: Actor, first: Upload) -> Summary:
    uploads = Upload.objects.visible_to(actor).filter(batch=first.pk)
    failed, unfinished = Q(job__state=Job.State.FAILED), Q(job__state__in=UNFINISHED)
    totals = uploads.aggregate(
        files=Count("pk"),
        unfinished=Count("pk", filter=unfinished),
        failed=Count("pk", filter=failed),
        progress=Sum("job__progress", filter=unfinished, default=0),
    )
    totals["progress"] += totals["files"] - totals["unfinished"]
    by_status = Proposal.objects.visible_to(actor).filter(batch=first.pk).values_list("status")
    found = Coalesce(
        Func("job__result__candidates", function="jsonb_array_length", output_field=IntegerField()), 0
    )
    ordered = (
        uploads.select_related("job").alias(failed=failed, found=found).order_by("-failed", "-found", "pk")
    )
    return Summary(
        first, ordered, proposals=dict(by_status.annotate(Count("pk")).order_by("status")), **totals
    )


def _activity(summaries: list[Summary]) -> dict[str, bool]:
    busy = any(summary.unfinished for summary in summaries)
    return {"busy": busy, "stalled": busy and not worker_is_alive()}
