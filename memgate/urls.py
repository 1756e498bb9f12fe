"""Finds each app's `api.router`, `urls.urlpatterns` and `urls.public_urlpatterns` by name."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from memgate.core.rest import build_api


def modules_named(name: str) -> Iterator[ModuleType]:
    for app in settings.MEMGATE_APPS:
        if find_spec(f"{app}.{name}"):
            yield import_module(f"{app}.{name}")


api = build_api()
for module in modules_named("api"):
    api.add_router("", module.router)

urlpatterns: list[URLPattern | URLResolver] = [path("api/v1/", api.urls)]
for module in modules_named("urls"):
    urlpatterns += getattr(module, "public_urlpatterns", [])
    urlpatterns.append(path("p/<slug:project>/", include(module)))

handler400 = "memgate.core.views.bad_request"
handler404 = "memgate.core.views.not_found"
handler500 = "memgate.core.views.server_error"
