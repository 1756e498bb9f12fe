from django.urls import path

from memgate.taskmemory import views

app_name = "taskmemory"

urlpatterns = [
    path("tasks", views.task_list, name="list"),
    path("tasks/<str:id>", views.detail, name="detail"),
    path("tasks/<str:id>/nodes/<str:node>", views.task_node, name="node"),
    path("tasks/<str:id>/close", views.close, name="close"),
    path("tasks/<str:id>/handoff", views.hand_over, name="hand-over"),
    path("handoffs/<str:id>/claim", views.claim, name="claim"),
    path("trajectories/<str:id>/map", views.trajectory_map, name="trajectory-map"),
    path("trajectories/<str:id>/nodes/<str:node>", views.trajectory_node, name="trajectory-node"),
]
