"""A session's files, as the page and the API give them out."""

from pathlib import PurePosixPath

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from sessions_app.context.errors import Refused
from sessions_app.context.parts import FileRef
from sessions_app.models import Session
from sessions_app.store import events

from .workspace import Listing, Workspace

# Any other type, above all one from an imported file, might be run by a browser.
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def _workspace(session: Session) -> Workspace:
    return Workspace(session, events.state_of(session), session.workspace)


def listing(session: Session, path: str = "") -> Listing:
    """The session's own files, and then its folder's. Refuses if all it has is a lost folder."""
    return _workspace(session).listing(path)


def download(session: Session, path: str) -> HttpResponse:
    """The file that `listing` gives as `path`."""
    workspace = _workspace(session)
    path = workspace.exact(path)
    try:
        found = workspace.find(path)
    except Refused as refusal:
        raise Http404 from refusal
    media_type = found.media_type if isinstance(found, FileRef) else ""
    name = PurePosixPath(found.name).name
    return HttpResponse(
        workspace.data(path),
        content_type=media_type if media_type in PICTURES else "application/octet-stream",
        headers={
            "Content-Disposition": content_disposition_header(True, name),
            "Content-Security-Policy": "sandbox; default-src 'none'",
        },
    )
