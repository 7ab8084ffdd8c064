"""The notices that the model is owed before its next request."""

from . import prompts
from .budget import budget_for
from .events import Assistant, NoteWrite, Notice, Pin, Plan
from .excerpt import excerpt
from .meter import fullness, rollover_point, uncharged
from .room import room_in
from .state import Change, State

LAST_CHANCE = 0.9  # the level of the limit itself


def window_notice(state: State) -> Notice | None:
    """The window's opening notice, or the highest level reached and not yet announced."""
    setup, options = state.setup, state.setup.options
    if not setup.guided:
        return None
    full = fullness(state) if setup.context_window else 0
    levels = (*options.notice_levels, options.reminder_ratio)
    level = max((level for level in levels if level <= full), default=0)
    then = prompts.next_step(answering=state.standing.turn_steps == 0)
    if not state.opened:
        reason = state.checkpoint.reason if state.checkpoint else None
        text = prompts.window_opened(state.window, setup.context_window, reason, then)
        return Notice(topic="open", text=text, level=level)

    left = max(rollover_point(state) - state.used, 0)
    past_limit = state.used - uncharged(state) >= budget_for(setup).limit
    if options.fallback_buffer and past_limit and state.level < LAST_CHANCE:
        text = prompts.last_chance(left, options)
        return Notice(topic="last_chance", text=text, level=LAST_CHANCE)
    if level <= state.level:
        return None
    if state.level < options.reminder_ratio <= level:
        return Notice(
            topic="reminder", text=prompts.reminder(level, left, options, then), level=level
        )
    return Notice(topic="level", text=prompts.level_reached(level, left, then), level=level)


def continue_notice(state: State) -> Notice | None:
    """A running turn whose last word is the model's own needs something to answer."""
    for message in reversed(state.surface):
        if isinstance(message, Assistant) and message.finish != "done":
            return Notice(topic="continue", text=prompts.CONTINUE)
        if isinstance(message, Assistant) and message is state.surface[-1]:
            return Notice(topic="continue", text=prompts.CARRY_ON)
        if not isinstance(message, Notice) or message.topic == "continue":
            break
    return None


def change_notice(state: State) -> Notice | None:
    """Tells of the user's edits by appending, so that the cached prefix stays as it is."""
    if not state.changes:
        return None
    # The latest word on each thing is enough.
    latest = {_subject(change): change for change in state.changes}
    each = room_in(state).step // len(latest)
    lines = [_describe(change, state, each) for change in latest.values()]
    return Notice(topic="change", text="\n\n".join([prompts.APP, *lines]))


def _subject(change: Change) -> object:
    if isinstance(change, NoteWrite):
        return change.name
    return (change.kind, change.seq if isinstance(change, Pin) else None)


def _describe(change: Change, state: State, max_tokens: int) -> str:
    match change:
        case NoteWrite(content=str(content)):
            return f"The user set the note {change.name} to:\n{excerpt(content, max_tokens)}"
        case NoteWrite():
            return f"The user deleted the note {change.name}."
        case Plan():
            plan = prompts.describe_plan(change) or "(empty)"
            return f"The user changed the plan to:\n{excerpt(plan, max_tokens)}"
        case Pin() if change in state.standing.pins:
            return f"The user pinned this, to hold for the rest of the session:\n{change.text}"
        case _:
            pins = "; ".join(excerpt(pin.text, 0) for pin in state.standing.pins) or "none"
            return f"The user removed a pin. The pins that still hold: {pins}"
