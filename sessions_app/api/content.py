"""What is in a session: its events, history, notes and pins."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from ninja import Router, Status
from ninja.params.functions import Header, Query

from sessions_app.agent import keepsakes
from sessions_app.agent.outcomes import describe
from sessions_app.context.errors import Refused
from sessions_app.context.events import Pin
from sessions_app.models import Note
from sessions_app.store import events, feed, search
from sessions_app.store.drafts import Draft
from sessions_app.store.threads import db

from .access import AsyncBearerToken, BearerToken, Call, own_session
from .schemas import EventOut, HitOut, NoteOut, PinIn, PinOut, describe_event

router = Router(tags=["content"])

MAX_SEQ = 2**31 - 1


@router.get("/sessions/{session_id}/events", response=list[EventOut])
def list_events(
    request: Call,
    session_id: str,
    after: int = Query(0, ge=-1, le=MAX_SEQ),
    limit: int = Query(1000, ge=1, le=1000),
) -> list[dict[str, Any]]:
    """Oldest first."""
    return list(map(describe_event, events.read(own_session(request, session_id), after, limit)))


@router.get("/sessions/{session_id}/stream", auth=AsyncBearerToken())
async def stream_events(
    request: Call,
    session_id: str,
    after: int = Query(0, ge=0, le=MAX_SEQ),
    last_seen: int | None = Header(None, alias="Last-Event-ID", ge=0, le=MAX_SEQ),
) -> StreamingHttpResponse:
    """Server-sent events: `event` for each one logged, `delta` for text as it is written, and
    `session` for the status and the meter."""
    session = await db(own_session, request, session_id)
    return StreamingHttpResponse(
        _frames(request, session.pk, after if last_seen is None else last_seen),
        content_type="text/event-stream",
        # Neither compression nor a proxy may hold frames back.
        headers={
            "Content-Encoding": "identity",
            "Cache-Control": "no-cache",
            "X-Accel-Buffering": "no",
        },
    )


async def _frames(request: Call, session_id: UUID, after: int) -> AsyncIterator[bytes]:
    sent = Draft(after_seq=-1)
    async with aclosing(feed.follow(session_id, after)) as updates:
        async for update in updates:
            if update.logged and not await db(BearerToken(), request):
                return  # its token has been revoked
            for event in update.events:
                yield b"id: %d\n" % event.seq + _frame("event", describe_event(event))
            if update.logged and update.caught_up:
                yield _frame("session", await db(describe, update.session))
            if (draft := update.draft) and draft.purpose == "reply":
                offset = len(sent.text) if draft.after_seq == sent.after_seq else 0
                if text := draft.text[offset:]:
                    yield _frame(
                        "delta", {"after": draft.after_seq, "offset": offset, "text": text}
                    )
                    sent = draft


def _frame(name: str, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))


@router.get("/sessions/{session_id}/history", response=list[HitOut])
def search_history(
    request: Call, session_id: str, q: str, limit: int = Query(10, ge=1, le=100)
) -> list[search.Hit]:
    """Best first, over the whole session."""
    session = own_session(request, session_id)
    if not q.strip():
        raise Refused("q is empty. Give a few words to search for.")
    return search.find(session, q, limit)


@router.get("/sessions/{session_id}/notes", response=list[NoteOut])
def list_notes(request: Call, session_id: str) -> QuerySet[Note]:
    return own_session(request, session_id).notes.all()


@router.get("/sessions/{session_id}/pins", response=list[PinOut])
def list_pins(request: Call, session_id: str) -> Sequence[Pin]:
    return events.state_of(own_session(request, session_id)).standing.pins


@router.post("/sessions/{session_id}/pins", response={201: PinOut})
def add_pin(request: Call, session_id: str, body: PinIn) -> Status[Pin]:
    """Pin `text`, or the message at `seq`. A pin crosses every checkpoint word for word."""
    return Status(201, keepsakes.pin(own_session(request, session_id), body.text, body.seq))


@router.delete("/sessions/{session_id}/pins/{seq}", response={204: None})
def remove_pin(request: Call, session_id: str, seq: int) -> Status[None]:
    keepsakes.unpin(own_session(request, session_id), seq)
    return Status(204, None)
