"""What a user can do to a session. The page, the API and the CLI all call these."""

import re
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User as Account
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from sessions_app.context import codec, notices, tokens
from sessions_app.context.errors import Conflict, Refused
from sessions_app.context.events import (
    Approval,
    Pause,
    ResetRequest,
    Resume,
    User,
    Withdrawal,
)
from sessions_app.context.room import check_prefix_fits
from sessions_app.context.state import State
from sessions_app.models import AllowedTool, Session
from sessions_app.store import events, live, presets
from sessions_app.store.files import Upload
from sessions_app.store.log import Log

from . import halting, keepsakes, routing, runner, setups, windows
from .halting import recovered

MAX_MESSAGE_CHARS = 10_000_000
MAX_QUEUE = 50
TITLE_CHARS = 60


class Busy(Refused):
    """The user has as many turns running as they may."""


def blank_session(owner: Account, **fields: Any) -> Session:
    """A session with checked settings, not yet saved."""
    session = Session(owner=owner, model=routing.default_model())
    _set(session, {name: value for name, value in fields.items() if value not in (None, "")})
    check_prefix_fits(tokens.priced(setups.setup_for(session, State())))
    return session


def create_session(owner: Account, **fields: Any) -> Session:
    session = blank_session(owner, **fields)
    session.save()
    return session


def configure(session: Session, **fields: Any) -> Session:
    """Change a session's settings. A running turn takes them up at its next boundary."""
    if model := fields.get("model", "").strip():
        routing.check_allowed(session.owner, model)
        routing.window_of(model)  # may wait on the network, so not under the lock
    with recovered(session.pk) as log:
        session = log.session
        changes = {name: value for name, value in fields.items() if value != getattr(session, name)}
        if "preset" in changes and session.preset_locked:
            raise Conflict(_("The first message locked the preset. Fork the session to change it."))
        if changes.keys() & {"model", "context_window"}:
            session.learnt_window = None
        if "model" in changes:
            session.tools_refused = False
        _set(session, changes)
        if changes.keys() - {"title"}:
            setup = setups.setup_for(session, log.state)
            check_prefix_fits(tokens.priced(setup))
            if session.last_seq and not session.running:
                setups.adopt(log, setup)
    return session


def _set(session: Session, fields: dict[str, Any]) -> None:
    if "title" in fields:
        fields["title"] = one_line(fields["title"])
    if "preset" in fields:
        presets.get(session.owner_id, fields["preset"])
    if "model" in fields:
        fields["model"] = fields["model"].strip() or routing.default_model()
        if fields["model"]:
            routing.check_allowed(session.owner, fields["model"])
    for name, value in fields.items():
        field = Session._meta.get_field(name)
        try:
            setattr(session, name, field.clean(value, session))  # type: ignore[union-attr]
        except ValidationError as error:
            raise Refused(f"{name}: {' '.join(error.messages)}") from None


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", codec.scrub(text)).split())


def title_from(text: str) -> str:
    title = one_line(text.lstrip()[: TITLE_CHARS * 4]).lstrip("#>*- ")
    if len(title) <= TITLE_CHARS:
        return title
    cut = title[:TITLE_CHARS]
    return (cut.rpartition(" ")[0] if " " in cut[TITLE_CHARS // 2 :] else cut) + "…"


def send(
    session: Session, text: str, *, steer: bool = False, attachments: Sequence[Upload] = ()
) -> Session:
    """Accept a message: it is on disk when this returns. During a turn it is queued."""
    if not attachments and (command := re.fullmatch(r"\s*/compact(\s.*)?", text, re.DOTALL)):
        return compact(session, command[1] or "")
    check_message(text, attachments)
    routing.look_up(session)
    with recovered(session.pk) as log:
        queued = log.session.running or bool(log.state.standing.queue)
        accept(log, User(text=text, steer=steer, queued=queued), attachments)
    return log.session


def check_message(text: str, attachments: Sequence[object] = ()) -> None:
    if len(text) > MAX_MESSAGE_CHARS:
        raise Refused(
            _("That message has %(size)d characters, and the limit is %(limit)d. Send it in parts.")
            % {"size": len(text), "limit": MAX_MESSAGE_CHARS}
        )
    if not attachments and (not text or text.isspace()):
        raise Refused(_("The message is empty. Type something to send."))


def accept(log: Log, message: User, attachments: Sequence[Upload] = ()) -> None:
    session, state = log.session, log.state
    if message.queued and len(state.standing.queue) >= MAX_QUEUE:
        raise Conflict(
            _("%(limit)d messages are waiting already, which is the limit. Remove one, or wait.")
            % {"limit": MAX_QUEUE}
        )
    session.model = session.model or routing.default_model()
    session.title = session.title or title_from(message.text or attachments[0].ref.name)
    for upload in attachments:
        keepsakes.store_file(log, upload)
    if not session.running:
        setups.refresh(log)
        if not state.surface and not state.checkpoint and (notice := notices.window_notice(state)):
            log.append(notice)
    windows.append_message(log, message, attachments)
    if not session.running:
        start_turn(log)


def start_turn(log: Log) -> None:
    # Locked, so that two sessions cannot both take the user's last free turn.
    owner = Account.objects.select_for_update(no_key=True).get(pk=log.session.owner_id)
    routing.check_allowed(owner, log.state.setup.model)
    running = Session.objects.filter(owner=owner, lease_until__isnull=False)
    if running.count() >= settings.MAX_RUNNING_TURNS:
        raise Busy(
            _("You have %(limit)d turns running, which is the limit. Wait for one, or stop it.")
            % {"limit": settings.MAX_RUNNING_TURNS}
        )
    runner.start(log)


def require_idle(session: Session) -> None:
    if session.running:
        raise Conflict(_("A turn is running. Wait for it to finish, or stop it."))


def compact(session: Session, handoff: str = "") -> Session:
    """Ask for a new window now. The session runs until it is open."""
    with recovered(session.pk) as log:
        require_idle(log.session)
        if not log.state.news:
            raise Conflict(_("Nothing has happened in this window yet."))
        handoff = handoff.strip()
        windows.check_handoff(log.state, handoff)
        log.append(ResetRequest(reason="manual", handoff=handoff))
        start_turn(log)
    return log.session


def stop(session: Session) -> Session:
    """End the running turn, in whichever process it runs, and hold the queue."""
    with recovered(session.pk) as log:
        holder = log.session.lease_holder
        if holder:
            halting.halt(log, Pause(reason="stopped", text=_("Stopped.")))
    runner.cancel(holder)
    return log.session


def resume(session: Session) -> Session:
    """Continue a turn that was halted, and release the queue."""
    routing.look_up(session)
    with recovered(session.pk) as log:
        require_idle(log.session)
        if not (log.state.can_continue or log.state.standing.queue):
            raise Conflict(_("There is nothing to continue."))
        setups.refresh(log)
        log.append(Resume())
        start_turn(log)
    return log.session


def withdraw(session: Session, seq: int) -> None:
    with recovered(session.pk) as log:
        if all(message.seq != seq for message in log.state.standing.queue):
            raise Conflict(_("That message is no longer in the queue."))
        log.append(Withdrawal(message_seq=seq))


def answer_approval(session: Session, call_id: str, *, allowed: bool, always: bool = False) -> None:
    with recovered(session.pk) as log:
        asked = next((a for a in log.state.approvals if a.call.id == call_id), None)
        if asked is None:
            raise Conflict(_("That call is no longer waiting for approval."))
        if allowed and always:
            AllowedTool.objects.get_or_create(user_id=session.owner_id, name=asked.call.name)
        log.append(Approval(call_id=call_id, allowed=allowed))


def delete(session: Session) -> None:
    """Remove a session with its log, notes, files and index."""
    session_id = session.pk
    with transaction.atomic():
        rows = Session.objects.select_for_update().filter(pk=session_id)
        holder = rows.values_list("lease_holder", flat=True).first()
        rows.delete()
    runner.cancel(holder or "")
    events.forget(session_id)
    live.announce(session_id)
