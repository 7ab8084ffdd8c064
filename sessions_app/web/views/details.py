"""What the transcript loads only when it is asked for."""

from typing import TypeVar
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from sessions_app.context.events import Assistant, Checkpoint, Event, Rewind, User
from sessions_app.models import Session
from sessions_app.store import events
from sessions_app.transfer import exporting
from sessions_app.web import transcript
from sessions_app.web.access import refusing, session_for
from sessions_app.web.forms import number_in
from sessions_app.web.templatetags import text_part

E = TypeVar("E", bound=Event)

MORE_CHARS = 200_000
LONG_FIELDS = ("text", "reasoning", "diff")


def _event(session: Session, seq: int, kind: type[E]) -> E:
    event = events.get(session, seq)
    if not isinstance(event, kind):
        raise Http404
    return event


@require_safe
def carried(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    checkpoint = _event(session_for(request, session_id), seq, Checkpoint)
    return render(request, "chat/carried.html", {"checkpoint": checkpoint})


@require_safe
def earlier_version(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    session = session_for(request, session_id)
    rewind = _event(session, seq, Rewind)
    rows = session.events.filter(seq__in=rewind.seqs).order_by("seq")
    items = transcript.items(session, events.decoded(rows))
    return render(request, "chat/items.html", {"session": session, "items": items, "past": True})


@require_safe
def source(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    message = events.get(session_for(request, session_id), seq)
    if not isinstance(message, User | Assistant):
        raise Http404
    return HttpResponse(message.text, "text/plain; charset=utf-8")


@require_safe
def editor(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    session = session_for(request, session_id)
    context = {"session": session, "event": _event(session, seq, User)}
    return render(request, "chat/editor.html", context)


@require_safe
@refusing
def more(request: HttpRequest, session_id: UUID, seq: int, field: str) -> HttpResponse:
    """The next part of a text that is too long to show at once."""
    session = session_for(request, session_id)
    event = events.get(session, seq)
    if event is None or field not in LONG_FIELDS or not hasattr(event, field):
        raise Http404
    context = text_part(session, event, field, MORE_CHARS, number_in(request.GET, "offset") or 0)
    return render(request, "chat/text_part.html", context)


@require_safe
@refusing
def export(request: HttpRequest, session_id: UUID, format: str) -> HttpResponseBase:
    return exporting.download(session_for(request, session_id), format)
