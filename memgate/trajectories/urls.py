from importlib import import_module

app_name = "trajectories"

# The pages make candidates and approve nominations, so they live above this app.
urlpatterns = import_module("review.trajectory_pages").urlpatterns
