from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.i18n import set_language

from .views import commands, details, pages, search

event_patterns = [
    path("older/", pages.older, name="older"),
    path("newer/", pages.newer, name="newer"),
    path("carried/", details.carried, name="carried"),
    path("earlier-version/", details.earlier_version, name="earlier-version"),
    path("source/", details.source, name="source"),
    path("editor/", details.editor, name="editor"),
    path("more/<slug:field>/", details.more, name="more"),
    path("resend/", commands.resend, name="resend"),
    path("regenerate/", commands.regenerate, name="regenerate"),
    path("withdraw/", commands.withdraw, name="withdraw"),
    path("pin/", commands.pin, name="pin-message"),
]
session_patterns = [
    path("", pages.session, name="session"),
    path("send/", commands.send, name="send"),
    path("stop/", commands.stop, name="stop"),
    path("resume/", commands.resume, name="resume"),
    path("compact/", commands.compact, name="compact"),
    path("approve/", commands.approve, name="approve"),
    path("choose/", commands.choose, name="choose"),
    path("fork/", commands.fork, name="fork"),
    path("with-rollover/", commands.continue_with_rollover, name="continue-with-rollover"),
    path("rename/", commands.rename, name="rename"),
    path("delete/", commands.delete, name="delete"),
    path("search/", search.within, name="search-session"),
    path("export/<slug:format>/", details.export, name="export"),
]
urlpatterns = [
    path("", pages.home, name="home"),
    path("start/", commands.start, name="start"),
    path("choose/", commands.choose, name="choose"),
    path("prepare/", commands.prepare, name="prepare"),
    path("sessions/", pages.sessions, name="sessions"),
    path("sessions/<uuid:session_id>/", include(session_patterns)),
    path("sessions/<uuid:session_id>/events/<int:seq>/", include(event_patterns)),
    path("search/", search.everywhere, name="search"),
    path("language/", login_not_required(set_language), name="set_language"),
    path("", include("sessions_app.web.panel.urls")),
]
