from datetime import timedelta

from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memgate.memory"
    periodic = {
        "memgate.memory.index.catch_up": timedelta(minutes=5),
        "memgate.memory.lifecycle.expire": timedelta(hours=1),
    }
