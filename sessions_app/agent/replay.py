"""Rebuilding past requests from the log, and checking them against what was sent."""

from collections.abc import Iterator

from sessions_app.context.events import Assistant, SideCall
from sessions_app.context.request import Request
from sessions_app.context.state import State
from sessions_app.context.surface import derive_request, derive_side_request
from sessions_app.models import Session
from sessions_app.store import events


def request_behind(answer: Assistant | SideCall, before: State) -> Request:
    if isinstance(answer, SideCall):
        return derive_side_request(before, answer.shared_messages, answer.prompt)
    return derive_request(before)


def verify(session: Session) -> Iterator[tuple[int, bool]]:
    """Each answered request's seq, and whether the log still gives what was sent."""
    state = State()
    for event in events.iterate(session):
        if isinstance(event, Assistant | SideCall) and event.request_digest:
            yield event.seq, request_behind(event, state).digest == event.request_digest
        state.apply(event)
