from django.urls import path

from review.briefs import views

app_name = "briefs"

urlpatterns = [path("briefs", views.index, name="index")]
