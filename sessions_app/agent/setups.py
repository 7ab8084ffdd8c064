"""Turning a session's settings into the setup event that its requests are made from."""

from collections.abc import Sequence

from django.utils.translation import gettext as _
from msgspec.structs import replace

from sessions_app.context import prompts, tokens
from sessions_app.context.events import Info, Setup
from sessions_app.context.options import Options
from sessions_app.context.parts import ToolSpec
from sessions_app.context.presets import BUILT_IN, HEADLESS_DEFAULT
from sessions_app.context.room import check_prefix_fits
from sessions_app.context.state import State
from sessions_app.models import Session
from sessions_app.store import events, presets
from sessions_app.store.log import Log

from . import routing
from .tools.mcp.budget import with_remote_tools
from .tools.registry import built_in_tools


def setup_for(
    session: Session,
    state: State,
    *,
    discover: bool = True,
    options: Options | None = None,
    remote_tools: Sequence[ToolSpec] | None = None,
) -> Setup:
    """The setup that the session should have now. What is not given is kept from the last one."""
    last = state.standing.setup
    model = session.model or routing.default_model()
    if options is None:
        locked = last and session.preset_locked
        options = (
            state.setup.options if locked else presets.get(session.owner_id, session.preset).options
        )
    if remote_tools is None:
        remote_tools = [tool for tool in last.tools if tool.server] if last else []

    known = last.model_window if last and last.model == model and not last.window_learnt else None
    found = routing.window_of(model) if discover or not last or last.model != model else None
    model_window = _smallest(session.learnt_window, found or known)

    tools = [tool.spec for tool in built_in_tools(session, state, options)]
    guided = "context" in options.tools and not session.tools_refused
    prompt = [
        options.system_prompt,
        prompts.guidance(options) if guided else "",
        session.instructions and prompts.user_instructions(session.instructions),
    ]
    setup = Setup(
        model=model,
        context_window=_smallest(session.context_window, model_window),
        model_window=model_window,
        window_learnt=bool(model_window) and model_window == session.learnt_window,
        preset=session.preset,
        options=options,
        system_prompt="\n\n".join(filter(None, prompt)),
        tools=() if session.tools_refused else tuple(tools),
        temperature=session.temperature,
        reasoning_effort=session.reasoning_effort,
        output_limit=session.output_limit,
        cache_lifetime=session.cache_lifetime,
    )
    remote = "mcp" in options.tools and not session.tools_refused
    return with_remote_tools(setup, remote_tools) if remote else setup


def _smallest(*sizes: int | None) -> int | None:
    return min(filter(None, sizes), default=None)


def adopt(log: Log, setup: Setup) -> None:
    """Append `setup` if it differs from the one in force. Refuses one that cannot fit."""
    last = log.state.standing.setup
    if last and last == replace(
        setup, seq=last.seq, window=last.window, at=last.at, tokens=last.tokens
    ):
        return
    check_prefix_fits(tokens.priced(setup))
    log.append(setup)
    if setup.model and not setup.context_window and not (last and last.model == setup.model):
        text = _(
            "The window of %(model)s is not known, so the meter cannot count down. Enter it in "
            "the session's settings; until then it is learnt from the provider's first refusal."
        )
        log.append(Info(topic="window_unknown", text=text % {"model": setup.model}))


def refresh(log: Log) -> None:
    adopt(log, setup_for(log.session, log.state))


def present_state(session: Session) -> State:
    """The session's state; for one that has not started, the state that it would start in."""
    state = events.state_of(session)
    if session.preset_locked:
        return state
    # A blank session may still name a preset that has since been deleted.
    choices = {preset.id: preset for preset in presets.available(session.owner_id)}
    options = choices.get(session.preset, BUILT_IN[HEADLESS_DEFAULT]).options
    setup = replace(setup_for(session, state, options=options), seq=state.seq)
    return state.after([tokens.priced(setup)])
