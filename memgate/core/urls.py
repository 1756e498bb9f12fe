from django.urls import path

from memgate.core import settings_page, views

app_name = "core"

urlpatterns = [path("settings", settings_page.settings, name="settings")]

public_urlpatterns = [
    path("", views.home, name="home"),
    path("sign-in", views.sign_in, name="sign-in"),
    path("sign-in/<str:secret>", views.sign_in_link, name="sign-in-link"),
    path("sign-out", views.sign_out, name="sign-out"),
    path("healthz", views.healthz),
    path("readyz", views.readyz),
]
