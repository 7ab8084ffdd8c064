"""A session, and the result of a message, as programs are told them."""

from dataclasses import dataclass
from typing import Any

from sessions_app.context.events import Assistant, Error, Pause
from sessions_app.context.meter import read_meter
from sessions_app.context.state import State
from sessions_app.models import Session
from sessions_app.store import drafts, events, live

from . import setups


@dataclass
class Ending:
    reply: str | None = None
    error: str | None = None
    paused: str | None = None


def status_of(session: Session, state: State) -> str:
    if not session.running:
        return "idle"
    return "waiting" if state.approvals else "running"


def describe(session: Session) -> dict[str, Any]:
    state = setups.present_state(session)
    return {
        "id": session.pk,
        "title": session.title,
        "preset": session.preset,
        "preset_locked": session.preset_locked,
        "model": session.model or state.setup.model,
        "status": status_of(session, state),
        "meter": read_meter(state),
    }


def outcome_since(session: Session, seq: int) -> Ending:
    """The last reply after `seq`, and what halted its turn if anything did."""
    outcome, start = Ending(), ""
    rows = session.events.filter(seq__gt=seq, kind__in=["assistant", "error", "pause"])
    for event in events.decoded(rows.order_by("seq")):
        match event:
            case Assistant() if event.text.strip():
                outcome = Ending(reply=start + event.text)
                # A reply that the window cut short goes on in the next one.
                start = start + event.text if event.finish == "window" else ""
            case Error():
                outcome.error = event.text
            case Pause():
                outcome.paused = event.text
    if session.running and (
        draft := drafts.newest(events.state_of(session), live.draft_of(session.pk))
    ):
        outcome.error = outcome.error or draft.fault or None
    return outcome
