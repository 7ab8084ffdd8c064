from django.contrib.auth.decorators import login_not_required
from django.urls import path
from django.views.generic import TemplateView
from django.views.i18n import set_language

urlpatterns = [
    path("", TemplateView.as_view(template_name="base.html"), name="home"),
    path(
        "sessions/<uuid:session_id>/",
        TemplateView.as_view(template_name="base.html"),
        name="session",
    ),
    path("language/", login_not_required(set_language), name="set_language"),
]
