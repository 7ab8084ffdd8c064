"""What the user keeps beside the conversation: pins, notes, the plan and files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.utils.translation import gettext as _

from sessions_app.context import tokens
from sessions_app.context.errors import Conflict, Refused
from sessions_app.context.events import Assistant, Author, FileWrite, Pin, Plan, Todo, Unpin, User
from sessions_app.context.room import room_in
from sessions_app.models import Session
from sessions_app.store import events, files, notes
from sessions_app.store.files import Upload
from sessions_app.store.log import Log

from . import routing, setups
from .halting import recovered
from .tools.plan import check_plan

MAX_FILES = 1000


@contextmanager
def _editing(session: Session) -> Iterator[Log]:
    routing.look_up(session)
    with recovered(session.pk) as log:
        if not log.state.standing.setup:
            setups.refresh(log)
        yield log


def pin(session: Session, text: str = "", message_seq: int | None = None) -> Pin:
    """Pin a line of the user's own, or a whole message."""
    if message_seq is not None:
        message = events.get(session, message_seq)
        if not isinstance(message, User | Assistant):
            raise Refused(_("There is no message at %(seq)d to pin.") % {"seq": message_seq})
        text = message.text
    if not text.strip():
        raise Refused(_("A pin needs some text."))
    with _editing(session) as log:
        if existing := next((p for p in log.state.standing.pins if p.text == text), None):
            return existing
        free = max(room_in(log.state).pins, 0)
        if not tokens.fits(text, free):
            raise Refused(
                _(
                    "That pin takes %(size)d tokens, and this window has %(free)d left for pins. "
                    "Pin less, remove a pin, or choose a larger window."
                )
                % {"size": tokens.count(text), "free": free}
            )
        return log.append(Pin(text=text, message_seq=message_seq))


def unpin(session: Session, pin_seq: int) -> None:
    with _editing(session) as log:
        if any(pinned.seq == pin_seq for pinned in log.state.standing.pins):
            log.append(Unpin(pin_seq=pin_seq))


def save_note(session: Session, name: str, content: str | None, replaces: int | None) -> None:
    """Write a note, or delete it with None. `replaces` is the seq of the version last seen."""
    with _editing(session) as log:
        log.append(notes.checked_write(session, name, content, replaces, "user"))


def save_plan(session: Session, goal: str, todos: Sequence[Todo], replaces: int | None) -> None:
    plan = Plan(goal=goal, todos=tuple(todos), by="user")
    check_plan(plan)
    with _editing(session) as log:
        current = log.state.standing.plan
        if (current and current.seq) != replaces:
            raise Conflict(_("The plan has changed since you opened it. Look again, then save."))
        log.append(plan)


def store_file(log: Log, upload: Upload, by: Author = "user") -> None:
    """Add a file to the session, in place of any with its name."""
    if not log.state.standing.setup:
        setups.refresh(log)
    names = {event.file.name for event in log.state.standing.files}
    if len(names | {upload.ref.name}) > MAX_FILES:
        raise Refused(_("A session holds at most %(limit)d files.") % {"limit": MAX_FILES})
    files.keep(log.session, upload)
    log.append(FileWrite(file=upload.ref, by=by))
