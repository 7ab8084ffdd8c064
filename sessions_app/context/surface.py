"""From a state to the request that it stands for. There is no other way to make a request."""

from msgspec.structs import replace

from .calibration import Reading, looks_truncated
from .events import Assistant, User
from .request import Prompt, Request, as_entry
from .state import State
from .tokens import count


def _reply_room(state: State, used: int) -> int | None:
    """What the model's window has left, less a margin for the part of `used` that is a guess."""
    size = state.setup.model_window or state.setup.context_window
    if size is None:
        return None
    guessed = used - (state.reading.reported if state.reading else 0)
    left = size - used
    return max(left - abs(guessed) // 3 - 32, left // 2, 1)


def derive_request(state: State) -> Request:
    room = _reply_room(state, state.used)
    return Request(setup=state.setup, messages=tuple(map(as_entry, state.shown)), room=room)


def derive_side_request(state: State, shared_messages: int, prompt: str) -> Request:
    """A request for a summary: the window's first messages, which are cached, then `prompt`."""
    messages = (*map(as_entry, state.shown[:shared_messages]), Prompt(prompt))
    used = side_request_tokens(state, shared_messages, count(prompt))
    # The user's output limit is for replies; a low one would cut off every summary.
    setup = replace(state.setup, output_limit=None)
    return Request(setup=setup, messages=messages, room=_reply_room(state, used))


def side_request_tokens(state: State, shared_messages: int, prompt_tokens: int) -> int:
    shared = sum(message.tokens for message in state.shown[:shared_messages])
    return round((state.setup.tokens + shared + prompt_tokens) * state.standing.scale)


def truncated_at(state: State, reply: Assistant) -> int | None:
    """The most that the server seems to read, if it silently cut the request for `reply`."""
    if not reply.usage:
        return None
    uncertain = 0
    for message in state.surface:
        if isinstance(message, User):
            uncertain += sum(image.tokens for image in message.images)
        elif isinstance(message, Assistant):
            reported = message.usage.reasoning if message.usage else 0
            uncertain += reported or (message.tokens if message.reasoning else 0)
    now = Reading(reply.usage.input, state.estimate)
    if not looks_truncated(now, state.peak, state.standing.scale, uncertain):
        return None
    return max(now.reported, state.peak.reported if state.peak else 0)
