"""Requests and replies for the adapter's tests."""

import asyncio
import json

from sessions_app.context.events import Assistant, Setup, ToolResult
from sessions_app.context.options import Options
from sessions_app.context.parts import Text, ToolCall, ToolSpec
from sessions_app.context.request import Prompt, Request
from tests.provider import fail

MODELS = {
    "chat": "openai-chat:scripted",
    "responses": "openai:gpt-6-sol",
    "anthropic": "anthropic:claude-haiku-4-5",
    "google": "google:gemini-3.5-flash",
}
LOOK_UP = ToolSpec(
    name="look_up",
    description="Look a word up.",
    parameters={"type": "object", "properties": {"word": {"type": "string"}}},
)


def request(*messages, room=None, tools=(LOOK_UP,), **settings):
    setup = Setup(
        model="unused",
        context_window=None,
        model_window=None,
        preset="standard",
        options=Options(),
        system_prompt="Be brief.",
        tools=tools,
        **settings,
    )
    entries = [Prompt(entry) if isinstance(entry, str) else entry for entry in messages or ["Hi"]]
    return Request(setup=setup, messages=tuple(entries), room=room)


def reply(*parts):
    return Assistant(parts=tuple(Text(p) if isinstance(p, str) else p for p in parts))


def looks_up(call_id, arguments="{}"):
    return ToolCall(call_id, "look_up", arguments)


def result(call_id, text="Found.", **fields):
    return ToolResult(call_id=call_id, name="look_up", text=text, **fields)


async def until(condition):
    async with asyncio.timeout(5):
        while not condition():
            await asyncio.sleep(0.002)


def streaming(*events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return fail(200, in_stream=True, body=body.encode())
