from django.urls import path

from review.markdown_copy import views

app_name = "markdown_copy"

urlpatterns = [
    path("briefs/markdown-copy", views.index, name="index"),
    path("briefs/markdown-copy.zip", views.download, name="download"),
]
