"""How many servers' tools a window can carry."""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from sessions_app.context import tokens
from sessions_app.context.budget import budget_for
from sessions_app.context.events import Setup
from sessions_app.context.parts import ToolSpec

MAX_TOOLS = 128  # the most that OpenAI takes
# With more than this in the fixed prefix, a session would do little but roll over.
PREFIX_SHARE = 0.5


def with_remote_tools(setup: Setup, specs: Sequence[ToolSpec]) -> Setup:
    """`setup` with the tools of each server that fits whole, in place of any that it had."""
    setup = replace(setup, tools=tuple(tool for tool in setup.tools if not tool.server))
    for _, group in groupby(specs, key=lambda tool: tool.server):
        wider = replace(setup, tools=(*setup.tools, *group))
        max_tokens = budget_for(setup).rollover_point(0) * PREFIX_SHARE
        if len(wider.tools) <= MAX_TOOLS and tokens.estimate(wider) <= max_tokens:
            setup = wider
    return setup
