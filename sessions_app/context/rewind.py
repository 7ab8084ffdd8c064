"""Which events an edit or a regeneration takes back."""

from .events import (
    Checkpoint,
    Delivery,
    Event,
    FileWrite,
    NoteWrite,
    Pin,
    Plan,
    Rewind,
    Setup,
    Unpin,
    User,
    Withdrawal,
)
from .state import State


def rewind_from(state: State, first_seq: int) -> Rewind:
    """Take back the conversation from `first_seq`, which must be in the current window."""
    covered = [e for e in state.events if e.seq >= first_seq and _is_conversation(e)]
    delivered = [event.message_seq for event in covered if isinstance(event, Delivery)]
    return Rewind(first_seq=first_seq, seqs=(*(event.seq for event in covered), *delivered))


def _is_conversation(event: Event) -> bool:
    match event:
        case Setup() | Pin() | Unpin() | Withdrawal() | Checkpoint():
            return False
        case NoteWrite() | Plan() | FileWrite():
            return event.by == "model"
        case User():
            # A queued message stands in the conversation where its delivery does.
            return not event.queued
    return True
