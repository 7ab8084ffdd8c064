"""The tools with which a model watches its window and asks for the next."""

from msgspec import Struct

from sessions_app.agent import windows
from sessions_app.context.errors import Refused
from sessions_app.context.events import Assistant, ResetRequest, ToolResult
from sessions_app.context.meter import read_meter
from sessions_app.context.state import State
from sessions_app.context.steps import writes_state

from .base import STRING, Outcome, Tool, Use, spec


class NewContext(Struct):
    handoff: str = ""


def new_context(use: Use, arguments: NewContext) -> Outcome:
    state, handoff = use.state, arguments.handoff.strip()
    if failed := _failed_write(state):
        raise Refused(f"No new window: your {failed} call failed. Mend that, then ask again.")
    if state.reset and state.reset.reason == "model":
        raise Refused("A new window is already on its way, with your first handoff.")
    if state.checkpoint and not _has_worked(state):
        raise Refused("This window is new, and nothing has happened in it. Carry on with the work.")
    windows.check_handoff(state, handoff)
    windows.preview(use.session, state, "model", handoff)
    request = ResetRequest(reason="model", handoff=handoff)
    return Outcome("Accepted. The work goes on in a new window.", (request,))


def _failed_write(state: State) -> str | None:
    failed = set()
    for message in reversed(state.surface):
        if isinstance(message, Assistant):
            return next((c.name for c in message.calls if c.id in failed and writes_state(c)), None)
        if isinstance(message, ToolResult) and message.failed:
            failed.add(message.call_id)
    return None


def _has_worked(state: State) -> bool:
    idle = ("new_context", "get_context_remaining")
    return any(
        bool(message.text.strip())
        if isinstance(message, Assistant)
        else not (isinstance(message, ToolResult) and message.name in idle)
        for message in state.news
    )


def get_context_remaining(use: Use, arguments: object) -> Outcome:
    meter = read_meter(use.state)
    if meter.remaining is None:
        return Outcome(
            f"Window {meter.window}. Its size is unknown; about {meter.used} tokens used."
        )
    basis = "" if meter.measured else " These are estimates: not yet measured in this window."
    return Outcome(
        f"Window {meter.window}: {meter.remaining} tokens left before the hard limit, "
        f"{meter.until_rollover} before rollover.{basis}"
    )


NEW_CONTEXT = Tool(
    spec(
        "new_context",
        "Move to a fresh context window. In the handoff, say what is done and what is next.",
        handoff=STRING,
    ),
    NewContext,
    new_context,
)
GET_CONTEXT_REMAINING = Tool(
    spec("get_context_remaining", "How many tokens this window has left."),
    None,
    get_context_remaining,
)
