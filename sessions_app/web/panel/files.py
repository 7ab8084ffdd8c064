"""The files panel, and serving a file in a way that can never run as a page."""

from io import BytesIO
from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from sessions_app.agent import actions
from sessions_app.agent.tools.files import downloads
from sessions_app.context.errors import Refused
from sessions_app.context.events import FileWrite
from sessions_app.context.parts import FileRef
from sessions_app.models import Folder, Session
from sessions_app.store import events, files
from sessions_app.web.access import refusing, session_for, user_of
from sessions_app.web.form_base import Form

LISTED_FILES = 200


class WorkspaceForm(Form):
    workspace = forms.ChoiceField(
        label=_("Workspace folder"),
        required=False,
        help_text=_("The model may read all of it, and asks before it writes."),
    )

    def __init__(self, data: Any, session: Session) -> None:
        super().__init__(data, initial={"workspace": session.workspace})
        paths = [session.workspace, *Folder.objects.values_list("path", flat=True)]
        self.folders = {path: path for path in paths if path}
        self.fields["workspace"].choices = {"": _("None")} | self.folders  # type: ignore[attr-defined]


def panel(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session, form = session_for(request, session_id), None
    data = request.POST if request.method == "POST" else None
    if user_of(request).is_superuser:
        form = WorkspaceForm(data, session)
        if form.is_valid():
            with form.refusals_beside("workspace"):
                session = actions.configure(session, **form.cleaned_data)
    elif data is not None:
        raise PermissionDenied
    return render(request, "panel/files.html", {"form": form, **_listing(session)})


def listing(request: HttpRequest, session_id: UUID) -> HttpResponse:
    return render(request, "panel/file_list.html", _listing(session_for(request, session_id)))


def _listing(session: Session) -> dict[str, Any]:
    stored = [write.file for write in reversed(events.state_of(session).standing.files)]
    context: dict[str, Any] = {"session": session, "files": stored}
    if session.workspace:
        try:
            on_disk = [entry for entry in downloads.listing(session).entries if not entry.ref]
        except Refused as refusal:
            return context | {"fault": refusal}
        context |= {"folder_files": on_disk[:LISTED_FILES], "more": len(on_disk) > LISTED_FILES}
    return context


def stored_file(request: HttpRequest, session_id: UUID, digest: str) -> FileResponse:
    session = session_for(request, session_id)
    ref = _ref(session, digest, request.GET.get("name"))
    data = files.contents(session, [digest]).get(digest)
    if ref is None or data is None:
        raise Http404
    inline = ref.media_type in downloads.PICTURES
    return FileResponse(
        BytesIO(data),
        as_attachment=not inline,
        filename=ref.name,
        content_type=ref.media_type if inline else "application/octet-stream",
        headers={"Content-Security-Policy": "default-src 'none'; sandbox"},
    )


def _ref(session: Session, digest: str, name: str | None) -> FileRef | None:
    """Files with the same bytes share a digest, so `name` chooses among them."""
    refs = [w.file for w in events.state_of(session).standing.files if w.file.digest == digest]
    if not refs:  # a version that has since been replaced
        writes = events.decoded(session.events.filter(kind="file", body__contains=digest))
        refs = [w.file for w in writes if isinstance(w, FileWrite) and w.file.digest == digest]
    return min(refs, key=lambda ref: ref.name != name, default=None)


@refusing
def folder_file(request: HttpRequest, session_id: UUID) -> HttpResponse:
    return downloads.download(session_for(request, session_id), request.GET.get("path", ""))
