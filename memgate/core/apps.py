from datetime import timedelta

from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "memgate.core"
    periodic = {"memgate.core.housekeeping.tidy": timedelta(hours=6)}
