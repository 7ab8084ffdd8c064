"""How full the window is. The page and the trigger read the same numbers."""

from .budget import budget_for
from .events import ToolResult
from .parts import Value
from .state import State
from .tokens import MESSAGE_OVERHEAD, count


class Meter(Value, frozen=True, kw_only=True):
    window: int
    context_window: int | None
    used: int
    remaining: int | None
    until_rollover: int | None
    measured: bool


class Breakdown(Value, frozen=True, kw_only=True):
    """What fills the window. The parts add up to the meter's `used`."""

    system_prompt: int
    tools: int
    checkpoint: int
    messages: int
    tool_results: int


def uncharged(state: State) -> int:
    """The part of a request that does not count towards the limit."""
    if state.setup.options.scope == "total":
        return 0
    return state.used if state.baseline is None else state.baseline


def rollover_point(state: State) -> int:
    return budget_for(state.setup).rollover_point(uncharged(state))


def spare_tokens(state: State) -> int:
    """What can be added before a checkpoint is due, in estimated tokens."""
    return int((rollover_point(state) - state.used) / state.standing.scale)


def is_due(state: State) -> bool:
    return state.used >= rollover_point(state)


def fullness(state: State) -> float:
    """The scale of notice levels, which reads 0.9 at the limit or the ceiling."""
    budget = budget_for(state.setup)
    return 0.9 * max((state.used - uncharged(state)) / budget.limit, state.used / budget.ceiling)


def reminder_point(state: State) -> int:
    budget, part = budget_for(state.setup), state.setup.options.reminder_ratio / 0.9
    return round(min(uncharged(state) + part * budget.limit, part * budget.ceiling))


def read_meter(state: State) -> Meter:
    size, used = state.setup.context_window, state.used
    return Meter(
        window=state.window,
        context_window=size,
        used=used,
        remaining=size and max(budget_for(state.setup).usable - used, 0),
        until_rollover=size and max(rollover_point(state) - used, 0),
        measured=state.reading is not None,
    )


def break_down(state: State) -> Breakdown:
    ratio = state.used / state.estimate
    system = MESSAGE_OVERHEAD + count(state.setup.system_prompt)
    parts = {
        "system_prompt": system,
        "tools": state.setup.tokens - system,
        "checkpoint": state.checkpoint.tokens if state.checkpoint else 0,
        "tool_results": sum(m.tokens for m in state.surface if isinstance(m, ToolResult)),
    }
    scaled = {name: int(tokens * ratio) for name, tokens in parts.items()}
    return Breakdown(messages=state.used - sum(scaled.values()), **scaled)
