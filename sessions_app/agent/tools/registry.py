"""Which tools a session is offered."""

import asyncio
from collections.abc import Sequence

from django.utils.translation import gettext as _
from msgspec.structs import replace

from sessions_app.agent.lease import Lease
from sessions_app.context import tokens
from sessions_app.context.events import Info, Setup
from sessions_app.context.options import Options
from sessions_app.context.state import State
from sessions_app.models import Session
from sessions_app.store.log import Log
from sessions_app.store.threads import db

from . import approvals
from .base import Tool
from .files import file_tools
from .history import HISTORY
from .mcp import servers
from .mcp.budget import with_remote_tools
from .notes import NOTES
from .plan import TODO_WRITE
from .window import GET_CONTEXT_REMAINING, NEW_CONTEXT


def built_in_tools(session: Session, state: State, options: Options) -> list[Tool]:
    tools = []
    if "context" in options.tools:
        tools += [NEW_CONTEXT, GET_CONTEXT_REMAINING]
        tools += [NOTES] if options.notes_enabled else []
        tools += [HISTORY] if options.history_enabled else []
    if "plan" in options.tools:
        tools.append(TODO_WRITE)
    if "files" in options.tools and (session.workspace or state.standing.files):
        tools += file_tools(session.workspace)
    return tools


async def remote_tools(lease: Lease) -> list[Tool]:
    """The MCP tools for this turn. The user is told of any server that it has to do without."""
    session, setup = lease.session, lease.state.setup
    if "mcp" not in setup.options.tools or session.tools_refused or approvals.refuses_all():
        return []
    found = (await servers.current()).values()
    # The servers act with the owner's rights, and other accounts would approve their own calls.
    if not found or not await db(lambda: session.owner.is_superuser):
        return []
    await asyncio.gather(*(server.ready(patient=False) for server in found))
    tools = [tool for server in found for tool in server.tools if approvals.may_ask(tool.spec.name)]
    fitted = with_remote_tools(setup, [tool.spec for tool in tools])
    left_out = [tool for tool in tools if not fitted.offers(tool.spec.name)]
    if lines := [*filter(None, (server.fault for server in found)), *_too_large(setup, left_out)]:
        await lease.edit(_tell_once, lines)
    return [tool for tool in tools if fitted.offers(tool.spec.name)]


def _too_large(setup: Setup, tools: Sequence[Tool]) -> list[str]:
    text = _(
        "The MCP server %(name)s is left out: its %(count)d tools take %(size)d tokens, and there "
        'is no room for them. Choose a larger window, or list the ones you need under "tools".'
    )
    lines = []
    for name in dict.fromkeys(tool.spec.server for tool in tools):
        specs = tuple(tool.spec for tool in tools if tool.spec.server == name)
        size = tokens.estimate(replace(setup, system_prompt="", tools=specs))
        lines.append(text % {"name": name, "count": len(specs), "size": size})
    return lines


def _tell_once(log: Log, lines: Sequence[str]) -> None:
    told = {event.text for event in log.state.events if isinstance(event, Info)}
    for line in lines:
        if line not in told:
            log.append(Info(topic="tools", text=line))


async def close_remote_tools() -> None:
    await servers.close_all()
