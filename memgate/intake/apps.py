from datetime import timedelta

from django.apps import AppConfig


class IntakeConfig(AppConfig):
    name = "memgate.intake"
    periodic = {"memgate.intake.tasks.sweep_uploads": timedelta(minutes=10)}
