"""The blank page, a session's page, and the pieces that they load as the user scrolls."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User as Account
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from sessions_app.agent import branches, routing, setups
from sessions_app.context.errors import Refused
from sessions_app.context.events import User
from sessions_app.context.presets import PICKER_DEFAULT
from sessions_app.models import Preference, Session
from sessions_app.store import events, presets
from sessions_app.web import transcript
from sessions_app.web.access import refusing, session_for, user_of
from sessions_app.web.forms import number_in
from sessions_app.web.present import Present
from sessions_app.web.templatetags import session_list

WINDOW_CHOICES = (4096, 8192, 16_384, 32_768, 65_536, 131_072, 262_144)
MAX_MATCH_CHARS = 200


def render_main(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """The whole page, or only its main column for a click inside the app."""
    frame = "shell/main_only.html" if request.headers.get("HX-Target") == "main" else "base.html"
    return render(request, template, {**context, "frame": frame})


def context_of(session: Session) -> dict[str, Any]:
    state = setups.present_state(session)
    context = {"session": session, "present": Present(session, state), "seq": session.last_seq}
    if session.preset_locked:
        return context
    largest = state.setup.model_window
    sizes = {size for size in WINDOW_CHOICES if not largest or size < largest}
    return context | {
        "models": [*dict.fromkeys(filter(None, [*routing.offered_models(), session.model]))],
        "windows": sorted(filter(None, sizes | {session.context_window})),
    }


def render_session(
    request: HttpRequest, session: Session, at: int | None = None, **extra: Any
) -> HttpResponse:
    page = transcript.around(session, _place_of(session, at)) if at else transcript.latest(session)
    return render_main(
        request, "chat/page.html", {**context_of(session), "page": page, "at": at, **extra}
    )


def _place_of(session: Session, seq: int) -> int:
    event = events.get(session, seq)
    if isinstance(event, User):
        with suppress(Refused):  # it never left the queue
            return branches.position_of(session, event)
    return min(seq, session.last_seq + 1)


def _match_in(session: Session, seq: int, start: int, end: int) -> dict[str, Any]:
    """A place in a message as a word and its count so far, which markdown does not shift."""
    text = getattr(events.get(session, seq), "text", "")
    word = text[start:end][:MAX_MATCH_CHARS]
    return {"word": word, "earlier": text.count(word, 0, start)} if word else {}


def _last_preset(user: Account) -> str:
    last = Preference.objects.filter(user=user).values_list("preset", flat=True).first()
    return next((p.id for p in presets.available(user) if p.id == last), PICKER_DEFAULT)


@require_safe
@never_cache
def home(request: HttpRequest) -> HttpResponse:
    """The session that a first message would start. It is not saved."""
    user = user_of(request)
    blank = Session(owner=user, preset=_last_preset(user), model=routing.default_model())
    return render_main(request, "chat/page.html", {**context_of(blank), "blank": True})


@require_safe
@never_cache
@refusing
def session(request: HttpRequest, session_id: UUID) -> HttpResponse:
    session = session_for(request, session_id)
    at, start, end = (number_in(request.GET, name) for name in ("at", "start", "end"))
    match = _match_in(session, at, start or 0, end) if at and end else None
    return render_session(request, session, at, match=match)


@require_safe
def older(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    session = session_for(request, session_id)
    context = {"session": session, "page": transcript.before(session, seq)}
    return render(request, "chat/older.html", context)


@require_safe
def newer(request: HttpRequest, session_id: UUID, seq: int) -> HttpResponse:
    session = session_for(request, session_id)
    context = {**context_of(session), "page": transcript.after(session, seq)}
    return render(request, "chat/newer.html", context)


@require_safe
@refusing
def sessions(request: HttpRequest) -> HttpResponse:
    context = session_list(user_of(request), number_in(request.GET, "offset") or 0)
    return render(request, "shell/sessions.html", context)
