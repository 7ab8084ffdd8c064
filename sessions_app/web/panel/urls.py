from django.urls import include, path

from . import context, files, notes, pins, plan, preview, seen, settings

within_a_session = [
    path("panel/context/", context.panel, name="panel-context"),
    path("panel/usage/", context.live_part, {"template": "panel/usage.html"}, "panel-usage"),
    path("panel/windows/", context.live_part, {"template": "panel/windows.html"}, "panel-windows"),
    path("panel/notes/", notes.panel, name="panel-notes"),
    path("panel/notes/kept/", notes.kept, name="panel-kept"),
    path("panel/note/", notes.edit, name="note-edit"),
    path("panel/plan/", plan.edit, name="plan-edit"),
    path("panel/pins/new/", pins.edit, name="pin-new"),
    path("panel/pins/<int:seq>/", pins.edit, name="pin-edit"),
    path("panel/pins/<int:seq>/delete/", pins.delete, name="pin-delete"),
    path("panel/files/", files.panel, name="panel-files"),
    path("panel/files/list/", files.listing, name="panel-file-list"),
    path("panel/settings/", settings.panel, name="panel-settings"),
    path("notes.zip", notes.download_all, name="notes-download"),
    path("note/", notes.download, name="note-download"),
    path("files/<slug:digest>/", files.stored_file, name="file"),
    path("folder/", files.folder_file, name="folder-file"),
    path("preview/", preview.preview, name="preview-rollover"),
    path("preview/window/", preview.next_window, name="preview-window"),
    path("seen/<int:seq>/", seen.request_seen, name="request-seen"),
]

urlpatterns = [path("sessions/<uuid:session_id>/", include(within_a_session))]
