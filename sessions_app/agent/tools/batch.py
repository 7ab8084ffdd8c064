"""Running one reply's tool calls, and storing their results."""

import asyncio
import logging
from collections.abc import Sequence
from inspect import iscoroutinefunction

from sessions_app.agent import keepsakes, windows
from sessions_app.agent.lease import Lease
from sessions_app.context.errors import Refused
from sessions_app.context.events import ToolResult
from sessions_app.context.parts import ToolCall
from sessions_app.store.files import Upload
from sessions_app.store.log import Log
from sessions_app.store.threads import slow

from . import approvals
from .base import Outcome, Tool, Use
from .registry import built_in_tools

logger = logging.getLogger(__name__)


async def run_calls(lease: Lease, remote: Sequence[Tool]) -> None:
    state = lease.state
    if not state.unanswered:
        return
    known = (*built_in_tools(lease.session, state, state.setup.options), *remote)
    tools = {tool.spec.name: tool for tool in known if state.setup.offers(tool.spec.name)}
    # new_context goes last, since whether it is accepted depends on how the others went.
    calls = sorted(state.unanswered, key=lambda call: call.name == "new_context")
    refusals = await approvals.settle(lease, calls, tools)

    early = {
        call.id: asyncio.create_task(_run(lease, call, tools))
        for call in calls
        if call.id not in refusals
        and call.name in tools
        and iscoroutinefunction(tools[call.name].run)
    }
    try:
        for call in calls:
            outcome = refusals.get(call.id) or await (
                early.get(call.id) or _run(lease, call, tools)
            )
            try:
                await lease.edit(_store, call, outcome)
            except Refused as refusal:  # The user changed the same thing meanwhile.
                await lease.edit(_store, call, Outcome(str(refusal), failed=True))
    finally:
        for task in early.values():
            task.cancel()


async def _run(lease: Lease, call: ToolCall, tools: dict[str, Tool]) -> Outcome:
    try:
        if call.name not in tools:
            raise Refused(f"There is no tool {call.name}. You have: {', '.join(tools) or 'none'}.")
        tool = tools[call.name]
        use = Use(lease.session, lease.state, windows.result_room(lease.state))
        arguments = tool.parse(call.arguments)
        if iscoroutinefunction(tool.run):
            return await tool.run(use, arguments)  # type: ignore[no-any-return]
        return await slow(tool.run, use, arguments)  # type: ignore[arg-type]
    except Refused as refusal:
        return Outcome(str(refusal), failed=True)
    except Exception as fault:
        # One broken call should not cost the turn: the model can try another way.
        logger.exception("The tool %s failed", call.name)
        return Outcome(f"{call.name} failed: {type(fault).__name__}.", failed=True)


def _store(log: Log, call: ToolCall, outcome: Outcome) -> None:
    for effect in outcome.effects:
        if isinstance(effect, Upload):
            keepsakes.store_file(log, effect, by="model")
        else:
            log.append(effect)
    result = ToolResult(
        call_id=call.id, name=call.name, text=outcome.text, failed=outcome.failed, diff=outcome.diff
    )
    windows.append_result(log, result)
