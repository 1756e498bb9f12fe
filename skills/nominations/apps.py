from datetime import timedelta

from django.apps import AppConfig


class NominationsConfig(AppConfig):
    name = "skills.nominations"
    periodic = {"skills.nominations.scouting.scout": timedelta(minutes=15)}
