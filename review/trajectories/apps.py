from django.apps import AppConfig


class TrajectoryPagesConfig(AppConfig):
    name = "review.trajectories"
    label = "trajectory_pages"
