"""What the panel's forms share."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from sessions_app.models import Session
from sessions_app.web.views.pages import context_of


def saved() -> HttpResponse:
    """Close the editor, and refresh the panel without waiting for the socket."""
    return HttpResponse(status=204, headers={"HX-Trigger": "close-dialog, session-changed"})


def fresh_picker(request: HttpRequest, session: Session) -> dict[str, Any]:
    """Redraws the picker, which would otherwise send its old model and window again."""
    if request.method != "POST" or session.preset_locked:
        return {}
    return context_of(session) | {"fresh_picker": True}
