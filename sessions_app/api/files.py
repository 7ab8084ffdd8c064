"""A session's files: adding, attaching, listing and downloading them."""

from typing import Any

from django.http import HttpResponse
from ninja import File, Form, Router, Status, UploadedFile

from sessions_app.agent import actions, attachments, keepsakes
from sessions_app.agent.halting import recovered
from sessions_app.agent.tools.files import downloads
from sessions_app.agent.tools.files.workspace import ATTACHED, Entry
from sessions_app.store.threads import db, slow

from .access import AsyncBearerToken, Call, own_session
from .schemas import Answer, SessionOut, TurnOut
from .sessions import answer

router = Router(tags=["files"])


class FileOut(Answer):
    """A file of the session's folder has only a path and a size."""

    path: str
    size: int
    media_type: str | None = None
    pages: int | None = None
    tokens: int | None = None


def _described(entry: Entry) -> FileOut:
    facts = {name: getattr(entry.ref, name, None) for name in ("media_type", "pages", "tokens")}
    return FileOut(path=entry.path, size=entry.size, **facts)


@router.get("/sessions/{session_id}/files", response=list[FileOut])
def list_files(request: Call, session_id: str, path: str = "") -> list[FileOut]:
    """The session's own files, and then those of its folder."""
    return list(map(_described, downloads.listing(own_session(request, session_id), path).entries))


@router.post("/sessions/{session_id}/files", response={201: list[FileOut]})
def add_files(
    request: Call, session_id: str, file: File[list[UploadedFile]]
) -> Status[list[FileOut]]:
    """Store files for the file tools, with no message. Repeat `file` for several."""
    session = own_session(request, session_id)
    uploads = attachments.read_posted(file)
    with recovered(session.pk) as log:
        for upload in uploads:
            keepsakes.store_file(log, upload)
    refs = {upload.ref for upload in uploads}
    stored = downloads.listing(log.session, ATTACHED).entries
    return Status(201, [_described(entry) for entry in stored if entry.ref in refs])


@router.get("/sessions/{session_id}/files/{path:path}")
def download_file(request: Call, session_id: str, path: str) -> HttpResponse:
    return downloads.download(own_session(request, session_id), path)


@router.post(
    "/sessions/{session_id}/messages/with-files",
    response={200: TurnOut, 202: SessionOut},
    auth=AsyncBearerToken(),
)
async def send_with_files(
    request: Call,
    session_id: str,
    file: File[list[UploadedFile]],
    text: Form[str] = "",
    steer: Form[bool] = False,
    wait: bool = False,
) -> Status[dict[str, Any]]:
    """As `messages`, in multipart form, with one `file` for each attachment."""
    session = await db(own_session, request, session_id)
    uploads = await slow(attachments.read_posted, file)
    return await answer(
        await slow(actions.send, session, text, steer=steer, attachments=uploads), wait
    )
