"""The files panel, and serving a file in a way that can never run as a page."""

from io import BytesIO
from typing import IO, Any
from uuid import UUID

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from sessions_app.agent import actions
from sessions_app.context.events import FileWrite
from sessions_app.context.parts import FileRef
from sessions_app.models import Folder, Session
from sessions_app.store import events, files
from sessions_app.web.access import refusing, session_for, user_of
from sessions_app.web.form_base import Form

# SVG is left out, since it can hold a script.
INLINE_TYPES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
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
    return {"session": session, "files": stored}


def stored_file(request: HttpRequest, session_id: UUID, digest: str) -> FileResponse:
    session = session_for(request, session_id)
    ref = _ref(session, digest, request.GET.get("name"))
    data = files.contents(session, [digest]).get(digest)
    if ref is None or data is None:
        raise Http404
    return _serve(BytesIO(data), ref.name, ref.media_type)


def _ref(session: Session, digest: str, name: str | None) -> FileRef | None:
    """Files with the same bytes share a digest, so `name` chooses among them."""
    refs = [w.file for w in events.state_of(session).standing.files if w.file.digest == digest]
    if not refs:  # a version that has since been replaced
        writes = events.decoded(session.events.filter(kind="file", body__contains=digest))
        refs = [w.file for w in writes if isinstance(w, FileWrite) and w.file.digest == digest]
    return min(refs, key=lambda ref: ref.name != name, default=None)


@refusing
def folder_file(request: HttpRequest, session_id: UUID) -> FileResponse:
    raise Http404


def _serve(file: IO[bytes], name: str, media_type: str = "") -> FileResponse:
    inline = media_type in INLINE_TYPES
    return FileResponse(
        file,
        as_attachment=not inline,
        filename=name,
        content_type=media_type if inline else "application/octet-stream",
        headers={"Content-Security-Policy": "default-src 'none'; sandbox"},
    )
