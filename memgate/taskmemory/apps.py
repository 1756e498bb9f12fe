from datetime import timedelta

from django.apps import AppConfig


class TaskMemoryConfig(AppConfig):
    name = "memgate.taskmemory"
    periodic = {"memgate.taskmemory.actions.delete_expired": timedelta(hours=1)}
