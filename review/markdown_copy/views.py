from django.http import HttpResponse
from django.shortcuts import render

from memgate.core.pages import PageRequest, page
from memgate.errors import Invalid
from review.markdown_copy.api import copy_response
from review.markdown_copy.importing import import_copy


@page()
def index(request: PageRequest) -> HttpResponse:
    edits = None
    if request.method == "POST":
        if not (files := request.FILES.getlist("file")):
            raise Invalid("Choose a zip of the edited folder.")
        edits = import_copy(request.actor, files[0].open())
    return render(request, "markdown_copy/index.html", {"edits": edits})


@page()
def download(request: PageRequest) -> HttpResponse:
    return copy_response(request.actor)
