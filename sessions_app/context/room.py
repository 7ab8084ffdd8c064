"""How much of each thing a fresh window can hold, in estimated tokens."""

from .budget import budget_for
from .errors import Refused
from .events import Setup, User
from .excerpt import SMALLEST_EXCERPT
from .parts import Value
from .state import State
from .tokens import count

# A checkpoint's opening lines and headings, and the notice that follows its tail.
FRAME_TOKENS = 130
SMALLEST_BODY_TOKENS = 400
MAX_SUMMARY_TOKENS = 4000


class Room(Value, frozen=True, kw_only=True):
    target: int  # what a new window may open with, after the fixed prefix
    most: int  # what it may open with if the open work needs more
    tail: int
    step: int
    paste: int
    pins: int  # still free
    handoff: int
    summary: int
    recall: int


def _fresh_rollover_point(setup: Setup, scale: float = 1) -> int:
    uncharged = 0 if setup.options.scope == "total" else round(setup.tokens * scale)
    return int(budget_for(setup).rollover_point(uncharged) / scale)


def room_in(state: State) -> Room:
    setup, scale = state.setup, state.standing.scale
    budget = budget_for(setup)
    point = _fresh_rollover_point(setup, scale)
    fixed = setup.tokens + FRAME_TOKENS
    target, most = int(point / 2) - fixed, int(point * 0.95) - fixed
    step = int(budget.step_tokens / scale)
    pinned = sum(count(pin.text) for pin in state.standing.pins)
    return Room(
        target=target,
        most=most,
        tail=int(budget.tail_tokens / scale),
        step=step,
        paste=max(most - step - pinned - FRAME_TOKENS, most // 3),
        pins=int(budget.pin_tokens / scale) - pinned,
        handoff=min(max(target - pinned, most // 5), most // 2),
        summary=min(max((target - pinned) // 2, most // 6), MAX_SUMMARY_TOKENS),
        recall=int(budget.recall_tokens / scale),
    )


def request_can_take(state: State, steering: User) -> bool:
    """Whether the open request would still fit a fresh window, excerpted as far as it can be."""
    smallest = sum(
        min(message.tokens, SMALLEST_EXCERPT + sum(image.tokens for image in message.images))
        for message in (*state.standing.request, steering)
    )
    return smallest <= room_in(state).most * 2 // 3


def check_prefix_fits(setup: Setup) -> None:
    point = _fresh_rollover_point(setup)
    if setup.tokens + SMALLEST_BODY_TOKENS > point:
        raise Refused(
            f"The system prompt and tools take {setup.tokens:,} tokens and a conversation needs "
            f"{SMALLEST_BODY_TOKENS} more, but this window is full at {point:,}. Choose a larger "
            "window or token limit, shorter instructions or fewer tools."
        )
