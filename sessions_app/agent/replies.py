"""What a provider's answer, or its refusal, means for the log."""

from msgspec.structs import replace

from sessions_app.context.events import Assistant, Error, Info, Pause, ResetRequest
from sessions_app.context.state import HOUSEKEEPING_TOOLS, State
from sessions_app.context.surface import derive_request, truncated_at
from sessions_app.context.tokens import estimate
from sessions_app.llm.errors import ProviderError
from sessions_app.models import MAX_WINDOW, MIN_WINDOW
from sessions_app.store.log import Log

from . import halting, routing

MAX_OVERFLOW_RETRIES = 2
# The kinds of server that are known to drop messages without a word.
MAY_TRUNCATE = ("openai-chat", "ollama")


def take_reply(log: Log, reply: Assistant) -> None:
    state = log.state
    size = truncated_at(state, reply)
    if size and routing.endpoint_of(state.setup.model).kind in MAY_TRUNCATE:
        # The model did not see the whole request, so its answer cannot be trusted.
        learn_window(log, max(size, MIN_WINDOW), "The server silently cut the request")
        _retry_smaller(log, "The server keeps cutting requests short.")
        return
    if reply.finish == "limit" and _window_ran_out(state, reply):
        reply = replace(reply, finish="window")
    if not (reply.text.strip() or reply.calls):
        if reply.finish == "done" and not _had_finished(state):
            halting.halt(log, Error(text="The model sent an empty reply. Try again."))
            return
        reply = replace(reply, parts=())

    log.append(reply)
    if reply.finish == "window":
        log.append(ResetRequest(reason="pressure"))
    elif reply.finish == "limit" and not reply.calls:
        text = "The reply reached the output limit. Continue, or raise the limit in the settings."
        halting.halt(log, Pause(reason="limit", text=text))
    elif not (state.running or state.standing.queue):
        halting.release(log)  # here, to save the usual turn a transaction


def _window_ran_out(state: State, reply: Assistant) -> bool:
    room, limit = derive_request(state).room, state.setup.output_limit
    if room is None or (limit and limit <= room):
        return False
    written = reply.usage.output if reply.usage else estimate(reply) * state.standing.scale
    return written >= room * 0.8


def _had_finished(state: State) -> bool:
    """Whether the model had said its piece, and only tidied up since."""
    news = state.news
    if not news:
        return bool(state.checkpoint and state.checkpoint.reason == "model")
    last = next((message for message in reversed(news) if message.kind != "tool_result"), None)
    return (
        isinstance(last, Assistant)
        and bool(last.text.strip())
        and all(call.name in HOUSEKEEPING_TOOLS for call in last.calls)
    )


def take_refusal(log: Log, error: ProviderError) -> None:
    state = log.state
    if learn_no_tools(log, error):
        return
    if error.kind != "overflow":
        halting.halt(log, Error(text=str(error)))
    elif (
        learn_window(log, error.window)
        and error.window
        and state.used * 2 < error.window < state.used + (state.setup.output_limit or 0)
    ):
        pass  # Only the output limit was too large, and it now fits the window.
    else:
        _retry_smaller(log, str(error))


def learn_no_tools(log: Log, error: ProviderError) -> bool:
    """Go on without tools, if they are what was refused."""
    if error.kind != "no_tools" or not log.state.setup.tools:
        return False
    if _is_still_chosen(log):
        log.session.tools_refused = True
        text = "This model takes no tools, so the session goes on without them."
        log.append(Info(topic="tools", text=text))
    return True


def learn_window(
    log: Log, size: int | None, how: str = "The provider refused the request's size"
) -> bool:
    """Lower the model's window to `size`, if that is news."""
    known = log.session.learnt_window or log.state.setup.model_window or MAX_WINDOW
    if not size or size >= known or not _is_still_chosen(log):
        return False
    log.session.learnt_window = size
    log.append(Info(topic="learnt", text=f"{how}; its window is taken to be {size:,} tokens."))
    return True


def _is_still_chosen(log: Log) -> bool:
    """The user may have changed model since the request, and its limits are not the new one's."""
    return log.session.model in ("", log.state.setup.model)


def _retry_smaller(log: Log, cause: str) -> None:
    if log.state.standing.overflows < MAX_OVERFLOW_RETRIES:
        log.append(ResetRequest(reason="overflow"))
        return
    text = f"{cause} Two smaller tries failed too. Enter the model's real window in the settings."
    halting.halt(log, Error(text=text, source="window"))
