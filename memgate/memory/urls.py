from django.urls import path

from memgate.memory import playground

app_name = "memory"

urlpatterns = [path("playground", playground.playground, name="playground")]
