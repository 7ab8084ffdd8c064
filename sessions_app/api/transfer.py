"""Import and export."""

import json
from typing import Any, Literal

from django.http import HttpResponse, StreamingHttpResponse
from ninja import File, Router, Status, UploadedFile

from sessions_app.agent.outcomes import describe
from sessions_app.context.errors import Refused
from sessions_app.context.presets import HEADLESS_DEFAULT
from sessions_app.transfer import exporting
from sessions_app.transfer.importing import import_file

from .access import Call, own_session
from .schemas import SessionOut

router = Router(tags=["import and export"])


@router.post("/import", response={201: list[SessionOut]})
def import_sessions(
    request: Call,
    response: HttpResponse,
    file: File[UploadedFile],
    preset: str = HEADLESS_DEFAULT,
    model: str = "",
    context_window: int | None = None,
) -> Status[list[dict[str, Any]]]:
    """The sessions, in the file's order. The `Import-Report` header counts what was left out."""
    # Either would be dropped in silence.
    if len(request.FILES.getlist("file")) > 1:
        raise Refused("Send one file at a time, or several in one zip.")
    if astray := {"preset", "model", "context_window"} & (request.POST.keys() - request.GET.keys()):
        raise Refused(f"Give {min(astray)} in the address, as /api/import?{min(astray)}=...")
    report = import_file(
        request.auth, file, preset=preset, model=model, context_window=context_window
    )
    response["Import-Report"] = json.dumps({"left_out": +report.left_out, "mended": +report.mended})
    return Status(201, [describe(session) for session in report.sessions])


@router.get("/sessions/{session_id}/export")
def export_session(
    request: Call, session_id: str, format: Literal["jsonl", "markdown"] = "jsonl"
) -> StreamingHttpResponse:
    """JSON Lines that import back to the same session, or markdown to read."""
    return exporting.download(own_session(request, session_id), format)
