"""Reading a session's log."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from threading import Lock
from uuid import UUID

from cachetools import LRUCache
from django.db import transaction
from django.db.models import QuerySet

from sessions_app import models
from sessions_app.context import codec
from sessions_app.context.events import Event, Excerptable, Rewind, Withdrawal
from sessions_app.context.state import State
from sessions_app.models import Session

BATCH = 500
CACHE_BYTES = 64_000_000


def _weight(state: State) -> int:
    pasted = sum(len(e.text) for e in state.events if isinstance(e, Excerptable) and e.shown)
    return min(20_000 + state.body_tokens * 12 + pasted, CACHE_BYTES)


# A log only grows and a state is a pure fold of it, so an entry is never wrong, only behind.
_states: LRUCache[UUID, State] = LRUCache(CACHE_BYTES, getsizeof=_weight)
_guard = Lock()


def remember(session_id: UUID, state: State) -> None:
    with _guard:
        if session_id not in _states or _states[session_id].seq < state.seq:
            _states[session_id] = state


def forget(session_id: UUID) -> None:
    with _guard:
        _states.pop(session_id, None)


def state_of(session: Session) -> State:
    """The session's present. It is shared between threads: copy it before changing it."""
    with _guard:
        state = _states.get(session.pk) or State()
    if state.seq < session.last_seq:
        state = _catch_up(session, state, session.last_seq)
        transaction.on_commit(partial(remember, session.pk, state))
    return state


def state_at(session: Session, seq: int) -> State:
    """The session as it was just after `seq`."""
    return _catch_up(session, State(), seq)


def _catch_up(session: Session, state: State, seq: int) -> State:
    rows = session.events.filter(seq__gt=state.seq, seq__lte=seq)
    opened = rows.filter(kind="checkpoint").order_by("-seq").values_list("seq", flat=True).first()
    start = opened or state.seq + 1
    return state.after(decoded(session.events.filter(seq__range=(start, seq)).order_by("seq")))


def decoded(rows: QuerySet[models.Event]) -> list[Event]:
    events = []
    for version, body in rows.values_list("version", "body"):
        codec.check_version(version)
        events.append(codec.decode(body))
    return events


def read(session: Session, after: int = 0, limit: int = BATCH) -> list[Event]:
    """The events that follow `after`, oldest first."""
    return decoded(session.events.filter(seq__gt=after).order_by("seq")[:limit])


def get(session: Session, seq: int) -> Event | None:
    return next(iter(decoded(session.events.filter(seq=seq))), None)


def iterate(session: Session, upto: int | None = None) -> Iterator[Event]:
    """The whole log, in constant memory."""
    last = session.last_seq if upto is None else upto
    for after in range(0, last, BATCH):
        yield from read(session, after, min(BATCH, last - after))


def taken_back(session: Session, seqs: Collection[int]) -> set[int]:
    """Those of `seqs` that were later rewound, or withdrawn from the queue."""
    if not seqs:
        return set()
    later = session.events.filter(kind__in=["rewind", "withdrawal"], seq__gt=min(seqs))
    return {seq for event in decoded(later) for seq in undone_by(event)} & set(seqs)


def undone_by(event: Event) -> Iterable[int]:
    match event:
        case Rewind():
            return event.seqs
        case Withdrawal():
            return [event.message_seq]
    return []
