"""What the chat page can do to a session. The result reaches the page through its socket."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseLocation, push_url

from sessions_app.agent import actions, attachments, branches, keepsakes, routing
from sessions_app.context.presets import HEADLESS_DEFAULT
from sessions_app.models import Preference, Session
from sessions_app.store import events, presets
from sessions_app.store.files import Upload
from sessions_app.web.access import View, refusing, session_for, user_of
from sessions_app.web.forms import choices_in, number_in, text_in

from .pages import context_of, render_session


def command(act: Callable[..., Session | None]) -> View:
    """A view that acts on the user's own session, and goes to the fork if the act made one."""

    @require_POST
    @refusing
    @wraps(act)
    def view(request: HttpRequest, session_id: UUID, **kwargs: Any) -> HttpResponse:
        result = act(request, session_for(request, session_id), **kwargs)
        if result and result.pk != session_id:
            return HttpResponseLocation(result.get_absolute_url(), target="#main")
        return HttpResponse(status=204)

    return view


def _uploads(request: HttpRequest) -> list[Upload]:
    return attachments.read_posted(request.FILES.getlist("files"))


def _remember_preset(request: HttpRequest, preset: str | None) -> None:
    if preset:
        presets.get(user_of(request), preset)
        Preference.objects.update_or_create(user=user_of(request), defaults={"preset": preset})


@require_POST
@refusing
def start(request: HttpRequest) -> HttpResponse:
    """The first message makes the session. If it is refused, none is left behind."""
    choices, uploads = choices_in(request.POST), _uploads(request)
    # This may wait on the network, so not inside the transaction.
    routing.window_of(choices.get("model") or routing.default_model())
    with transaction.atomic():
        session = actions.create_session(user_of(request), **choices)
        session = actions.send(session, text_in(request.POST), attachments=uploads)
    return push_url(render_session(request, session), session.get_absolute_url())


@require_POST
@refusing
def prepare(request: HttpRequest) -> HttpResponse:
    """Make the session early, so that it can have instructions or a workspace from the start."""
    session = actions.create_session(user_of(request), **choices_in(request.POST))
    response = render_session(request, session, show_settings=True)
    return push_url(response, session.get_absolute_url())


@require_POST
@refusing
def choose(request: HttpRequest, session_id: UUID | None = None) -> HttpResponse:
    """A change of preset, model or window before the first message."""
    choices = choices_in(request.POST)
    if session_id:
        session = actions.configure(session_for(request, session_id), **choices)
    else:
        session = actions.blank_session(user_of(request), **choices)
    _remember_preset(request, choices.get("preset"))
    new_model = request.headers.get("HX-Trigger-Name") == "model"
    return render(request, "chat/chosen.html", {**context_of(session), "new_model": new_model})


@command
def send(request: HttpRequest, session: Session) -> None:
    steer = request.POST.get("delivery") == "steer"
    actions.send(session, text_in(request.POST), steer=steer, attachments=_uploads(request))


@command
def stop(request: HttpRequest, session: Session) -> None:
    actions.stop(session)


@command
def resume(request: HttpRequest, session: Session) -> None:
    actions.resume(session)


@command
def compact(request: HttpRequest, session: Session) -> None:
    actions.compact(session)


@command
def withdraw(request: HttpRequest, session: Session, seq: int) -> None:
    actions.withdraw(session, seq)


@command
def approve(request: HttpRequest, session: Session) -> None:
    call_id, answer = request.POST.get("call", ""), request.POST.get("answer")
    allowed = answer in ("allow", "always")
    actions.answer_approval(session, call_id, allowed=allowed, always=answer == "always")


@command
def resend(request: HttpRequest, session: Session, seq: int) -> Session:
    return branches.edit_message(session, seq, text_in(request.POST))


@command
def regenerate(request: HttpRequest, session: Session, seq: int) -> Session:
    return branches.regenerate(session, seq)


@command
def fork(request: HttpRequest, session: Session) -> Session:
    return branches.fork(session, number_in(request.POST, "seq"), request.POST.get("preset"))


@command
def continue_with_rollover(request: HttpRequest, session: Session) -> Session:
    unfinished = events.state_of(session).standing.turn == "halted"
    forked = branches.fork(session, preset=HEADLESS_DEFAULT)
    return actions.resume(forked) if unfinished else forked


@command
def pin(request: HttpRequest, session: Session, seq: int) -> None:
    """Pin a message, or unpin it."""
    pins = events.state_of(session).standing.pins
    if pinned := next((pin for pin in pins if pin.message_seq == seq), None):
        keepsakes.unpin(session, pinned.seq)
    else:
        keepsakes.pin(session, message_seq=seq)


@command
def rename(request: HttpRequest, session: Session) -> None:
    actions.configure(session, title=request.POST.get("title", ""))


@require_POST
def delete(request: HttpRequest, session_id: UUID) -> HttpResponse:
    actions.delete(session_for(request, session_id))
    return HttpResponseClientRedirect("/")
