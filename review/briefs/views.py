from django.http import HttpResponse
from django.shortcuts import render

from memgate.core.pages import PageRequest, page
from review.briefs.composing import compose


@page()
def index(request: PageRequest) -> HttpResponse:
    topic, asked = request.GET.get("topic", ""), request.GET.get("page", "")
    number = max(int(asked[:9]), 1) if asked.isdecimal() else 1
    brief = compose(request.actor, topic, page=number)
    return render(request, "briefs/index.html", {"brief": brief, "topic": topic, "previous_page": number - 1})
