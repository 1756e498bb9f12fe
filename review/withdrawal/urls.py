from django.urls import path

from review.withdrawal import views

app_name = "withdrawal"

urlpatterns = [
    path("rules/<slug:name>/revoke", views.revoke_rule, name="rule"),
    path("skill-sources/revoke", views.revoke_trajectory, name="trajectory"),
]
