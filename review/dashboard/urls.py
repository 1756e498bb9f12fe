from django.urls import path

from review.dashboard import views

app_name = "dashboard"

urlpatterns = [
    path("dashboard", views.dashboard, name="index"),
    path("dashboard/spot-checks/<str:id>", views.spot_check, name="spot-check"),
    path("dashboard/refit", views.refit, name="refit"),
]
