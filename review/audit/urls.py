from django.urls import path

from review.audit import views

app_name = "audit"

urlpatterns = [
    path("audit", views.log, name="log"),
    path("audit.jsonl", views.download, {"format": "jsonl"}, name="jsonl"),
    path("audit.csv", views.download, {"format": "csv"}, name="csv"),
]
