"""Which events a page shows, and what each needs in order to be drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from django.db.models import QuerySet

from sessions_app import models
from sessions_app.context.events import Assistant, Delivery, Event, ToolResult, User
from sessions_app.context.parts import ToolCall
from sessions_app.models import Session
from sessions_app.store import events

SHOWN = {
    "user",
    "delivery",
    "assistant",
    "tool_result",
    "notice",
    "checkpoint",
    "rewind",
    "pause",
    "error",
    "info",
}
# Named the other way round for the database, which then walks the log in order and stops early.
UNSHOWN = [tag for kind in get_args(Event) if (tag := kind.__struct_config__.tag) not in SHOWN]


@dataclass(frozen=True)
class Size:
    events: int
    chars: int


FIRST_SCREENS = Size(events=12, chars=10_000)
PAGE = Size(events=40, chars=60_000)
SHORT_SESSION = Size(events=80, chars=60_000)


@dataclass(frozen=True)
class Item:
    event: Event
    position: int  # its own seq, or that of its delivery
    reply: Assistant | None = None  # that asked for a tool result

    @property
    def call(self) -> ToolCall | None:
        if not (self.reply and isinstance(self.event, ToolResult)):
            return None
        return next((call for call in self.reply.calls if call.id == self.event.call_id), None)

    @property
    def template(self) -> str:
        return f"chat/events/{self.event.kind}.html"


@dataclass(frozen=True)
class Page:
    items: list[Item]
    first_seq: int
    last_seq: int
    has_older: bool = False
    has_newer: bool = False


def before(session: Session, seq: int, size: Size = PAGE) -> Page:
    """The events that lead up to `seq`."""
    found, more = _take(session.events.filter(seq__lt=seq).order_by("-seq"), size)
    first_seq = found[-1].seq if found else seq
    return Page(_standing(session, found[::-1]), first_seq, seq - 1, has_older=more)


def after(session: Session, seq: int, size: Size = PAGE) -> Page:
    rows = session.events.filter(seq__gt=seq, seq__lte=session.last_seq).order_by("seq")
    found, more = _take(rows, size)
    last_seq = found[-1].seq if more else session.last_seq
    return Page(_standing(session, found), seq + 1, last_seq, has_newer=more)


def latest(session: Session) -> Page:
    """The end of a session, or all of a short one, which saves a second request."""
    size = SHORT_SESSION if session.last_seq <= SHORT_SESSION.events else FIRST_SCREENS
    return before(session, session.last_seq + 1, size)


def around(session: Session, seq: int) -> Page:
    head, rest = before(session, seq, FIRST_SCREENS), after(session, seq - 1, FIRST_SCREENS)
    return Page(
        head.items + rest.items, head.first_seq, rest.last_seq, head.has_older, rest.has_newer
    )


def _take(rows: QuerySet[models.Event], size: Size) -> tuple[list[Event], bool]:
    """As many of `rows` as fit, and whether there are more."""
    found = events.decoded(rows.exclude(kind__in=UNSHOWN)[: size.events + 1])
    chars = 0
    for count, event in enumerate(found):
        if count == size.events or chars > size.chars:
            return found[:count], True
        chars += len(event.text) if isinstance(event, User | Assistant) else 0
    return found, False


def _standing(session: Session, found: list[Event]) -> list[Item]:
    gone = events.taken_back(session, [event.seq for event in found])
    return items(session, [event for event in found if event.seq not in gone], known=found)


def items(session: Session, found: Iterable[Event], known: Sequence[Event] = ()) -> list[Item]:
    """`found` as the transcript has it. Events that are `known` need not be looked up."""
    shown, reply = [], None
    for event in found:
        match event:
            case User(queued=True):
                pass  # It stands where its delivery does.
            case Delivery(message_seq=seq):
                queued = next((old for old in reversed(known) if old.seq == seq), None)
                if message := queued or events.get(session, seq):
                    shown.append(Item(message, event.seq))
            case ToolResult():
                reply = reply or _reply_before(session, event.seq)
                shown.append(Item(event, event.seq, reply))
            case _ if event.kind in SHOWN:
                reply = event if isinstance(event, Assistant) else reply
                shown.append(Item(event, event.seq))
    return shown


def _reply_before(session: Session, seq: int) -> Assistant | None:
    rows = session.events.filter(kind="assistant", seq__lt=seq).order_by("-seq")[:1]
    return next((event for event in events.decoded(rows) if isinstance(event, Assistant)), None)
