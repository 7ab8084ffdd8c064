"""What the editors of notes, pins and the plan share."""

from django.http import HttpResponse


def saved() -> HttpResponse:
    """Close the editor, and refresh the panel without waiting for the socket."""
    return HttpResponse(status=204, headers={"HX-Trigger": "close-dialog, session-changed"})
