from django.urls import path

from memgate.agents import installing, views

app_name = "agents"

urlpatterns = [
    path("agents", views.agents, name="list"),
    path("agents/approve", views.approve, name="approve"),
    path("agents/<str:id>/limits", views.limits, name="limits"),
    path("agents/<str:id>/revoke", views.revoke, name="revoke"),
]
public_urlpatterns = [
    path("client/requirements.txt", installing.requirements, name="client-requirements"),
    path("client/<str:name>", installing.download, name="client-wheel"),
]
