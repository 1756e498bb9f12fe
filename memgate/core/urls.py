from django.urls import path

from memgate.core import settings_page, views

app_name = "core"

urlpatterns = [path("settings", settings_page.settings, name="settings")]

public_urlpatterns = [
    path("", views.home, name="home"),
    path("healthz", views.healthz),
    path("readyz", views.readyz),
]
