"""Following a session as it happens: the socket, the event stream and the CLI all read this."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from uuid import UUID

from django.db import DatabaseError

from sessions_app.context.events import Event
from sessions_app.context.state import State
from sessions_app.models import Session

from . import drafts, events, live
from .drafts import Draft
from .threads import db

POLL_SECONDS = 1.0
IDLE_POLL_SECONDS = 3.0


@dataclass(frozen=True)
class Update:
    session: Session
    state: State
    events: list[Event]  # those not given before
    draft: Draft | None  # all of it so far
    logged: bool = True  # False if only the draft has changed

    @property
    def caught_up(self) -> bool:
        return not self.events or self.events[-1].seq >= self.state.seq

    @property
    def settled(self) -> bool:
        """Whether the turn is over, waits for the user, or has a fault that it cannot log."""
        stuck = bool(self.state.approvals or (self.draft and self.draft.fault))
        return self.caught_up and (stuck or not self.session.running)


def _read(session_id: UUID, after: int | None) -> Update:
    session = Session.objects.get(pk=session_id)
    state = events.state_of(session)
    if state.seq > session.last_seq:  # it moved on between the two reads
        return _read(session_id, after)
    missed = 0 if after is None else state.seq - after
    if missed <= 0:
        new = []
    elif missed <= len(state.events) and state.events[-missed].seq == state.seq - missed + 1:
        new = state.events[-missed:]
    else:
        new = events.read(session, state.seq - missed, min(missed, events.BATCH))
    return Update(session, state, new, drafts.saved(session_id) if session.running else None)


async def follow(session_id: UUID, after: int | None = None) -> AsyncGenerator[Update]:
    """The present state with the events since `after`, then each change. Ends on deletion."""
    shown: object = None
    stale = True
    with live.watching(session_id) as watcher:
        while True:
            if stale:
                try:
                    read = await db(_read, session_id, after)
                except Session.DoesNotExist:
                    return
                except DatabaseError:  # it is restarting
                    await asyncio.sleep(POLL_SECONDS)
                    continue
            session, draft = read.session, None
            if session.running and read.caught_up:
                draft = drafts.newest(read.state, live.draft_of(session_id), read.draft)
            showing = (
                read.state.seq,
                session.running,
                session.title,
                session.model,
                session.preset,
            )
            logged = bool(read.events) or shown != showing
            if logged or not stale or read.draft:
                yield replace(read, draft=draft, logged=logged)
            after = read.events[-1].seq if read.events else read.state.seq
            poll = POLL_SECONDS if session.running else IDLE_POLL_SECONDS
            stale = not read.caught_up or await watcher.wait(poll)
            shown, read = showing, replace(read, events=[])


async def until_settled(session_id: UUID) -> None:
    async with aclosing(follow(session_id)) as updates:
        async for update in updates:
            if update.settled:
                return
