from django.urls import path

from memgate.intake import views

app_name = "intake"

urlpatterns = [
    path("imports", views.imports, name="upload"),
    path("imports/<str:batch>", views.one_import, name="import"),
]
