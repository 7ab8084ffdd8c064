"""Which tools a session is offered."""

from sessions_app.agent.lease import Lease
from sessions_app.context.options import Options
from sessions_app.context.state import State
from sessions_app.models import Session

from .base import Tool
from .history import HISTORY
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
    return tools


async def remote_tools(lease: Lease) -> list[Tool]:
    return []


async def close_remote_tools() -> None:
    pass
