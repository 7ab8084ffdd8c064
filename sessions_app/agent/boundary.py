"""What happens between two requests, when every tool call has its result."""

from collections.abc import Sequence
from enum import Enum, auto

from sessions_app.context import notices
from sessions_app.context.events import Delivery, Notice, Pause, Reason
from sessions_app.context.meter import is_due
from sessions_app.context.parts import ToolSpec
from sessions_app.context.room import request_can_take
from sessions_app.context.state import State
from sessions_app.store.log import Log

from . import halting, setups, windows
from .recall import recall_notice

# So that a loop cannot run up a bill. Continue grants as many again.
MAX_STEPS = 250
MAX_CHECKPOINTS = 60
MAX_IDLE_RESETS = 6


class Next(Enum):
    ASK = auto()
    SUMMARISE = auto()
    RECAP = auto()


def cross(log: Log, remote_tools: Sequence[ToolSpec]) -> Next | None:
    """Bring the log to where a request can be made, and say which; None ends the turn."""
    state = log.state
    _deliver(log)
    if limit := _limit_reached(state):
        halting.halt(log, Pause(reason="limit", text=limit))
        return None
    setup = setups.setup_for(log.session, state, discover=False, remote_tools=remote_tools)
    setups.adopt(log, setup)
    if state.running:
        _tell(log, notices.change_notice(state))
        if not checkpoint_reason(state):
            _tell(log, recall_notice(log.session, state))

    if reason := checkpoint_reason(state):
        if needed := _model_call_before(state, reason):
            return needed
        windows.open_window(log, reason)
        return cross(log, remote_tools)
    if not state.running:
        halting.release(log)
        return None

    _tell(log, notices.window_notice(state))
    _tell(log, notices.continue_notice(state))
    return Next.ASK


def checkpoint_reason(state: State) -> Reason | None:
    if state.reset:
        return state.reset.reason
    return "pressure" if state.running and is_due(state) else None


def _model_call_before(state: State, reason: Reason) -> Next | None:
    options = state.setup.options
    if options.pressure == "summary" and reason != "model":
        return Next.SUMMARISE
    if options.reset_mode == "handoff-summarize" and not (state.reset and state.reset.handoff):
        return Next.RECAP
    return None


def _tell(log: Log, notice: Notice | None) -> None:
    if notice:
        log.append(notice)


def _deliver(log: Log) -> None:
    """The next queued message if no turn is running, and then those that steer."""
    state = log.state
    if state.standing.queue_held or (state.reset and not state.running):
        return
    for message in state.standing.queue:
        if state.running and not message.steer:
            continue
        if state.running and not request_can_take(state, message):
            break  # It waits, and opens a later turn.
        log.append(Delivery(message_seq=message.seq))


def _limit_reached(state: State) -> str:
    standing = state.standing
    if not state.running or state.reset:  # a reset that was accepted goes ahead first
        return ""
    if standing.turn_steps >= MAX_STEPS:
        return f"Paused after {MAX_STEPS} steps in one turn."
    if standing.turn_checkpoints >= MAX_CHECKPOINTS:
        return f"Paused after {MAX_CHECKPOINTS} checkpoints in one turn."
    if standing.idle_resets > MAX_IDLE_RESETS:
        return "Paused, because the model kept asking for a new window and did no work between."
    return ""
