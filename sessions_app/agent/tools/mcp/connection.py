"""One connection to one server. The only module that imports the SDK, which is slow to load."""

import asyncio
import json
import logging
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from sessions_app.llm.endpoint import is_loopback

from .config import Config

MAX_LIST_PAGES = 100
# Ends the server, and all that it started, once the app is gone: after `kill -9` too, and even if
# it ignores its stdin. The SDK makes the server the leader of a process group.
GUARD = """
(while kill -0 $PPID && kill -0 $$; do sleep 1; done; kill -s KILL -- -$$) >/dev/null 2>&1 &
exec "$@"
"""

# The SDK's own lines quote addresses and what servers print, and either may hold a secret.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Fault(Exception):
    """Its text says what the server did, and may quote the server."""


class Connection:
    """The SDK must be entered and left in one task, so each connection has a task of its own."""

    def __init__(self, config: Config, stderr: TextIO) -> None:
        self._config, self._stderr = config, stderr
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._refusal = 0  # the HTTP status of the latest request, if it was refused
        self._task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        try:
            async with (
                self._transport() as transport,
                Client(transport, cache=None, validate_tool_results=False) as client,
            ):
                self._client.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:
            if not self._client.done():
                self._client.set_exception(error)
        finally:
            if not self._client.done():
                self._client.set_exception(Fault("was closed"))
            self._client.exception()  # No one may be waiting, and asyncio would log it.

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        config = self._config
        if config.command:
            yield stdio_client(_process(config), errlog=self._stderr)
            return
        async with httpx2.AsyncClient(
            headers=config.headers,
            timeout=httpx2.Timeout(10, read=None),
            trust_env=not is_loopback(config.url),  # A proxy would get the key, and then fail.
            event_hooks={"response": [self._note_status]},
        ) as http:
            yield streamable_http_client(
                config.url,
                http_client=http,
                max_sse_event_size=64 << 20,
                keep_open_on_network_error=True,
            )

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._refusal = response.status_code if response.is_error else 0

    async def close(self) -> None:
        if not self._task.cancelling():  # A second cancel would cut short the SDK's clean-up.
            self._task.cancel()
        await asyncio.wait([self._task])

    async def list_tools(self, seconds: float) -> list[types.Tool]:
        tools, cursor = [], None
        async with self._asking(seconds) as client:
            if client.server_capabilities.tools is None:
                return []
            for _ in range(MAX_LIST_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools += page.tools
                if not (cursor := page.next_cursor):
                    return tools
        raise Fault("gave a list of tools that has no end")

    async def call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result's text, and whether the tool failed."""
        async with self._asking(self._config.timeout) as client:
            result = await client.call_tool(tool, arguments)
        texts = [_text_of(block) for block in result.content]
        has_text = any(isinstance(block, types.TextContent) for block in result.content)
        if not has_text and result.structured_content is not None:
            texts.append(json.dumps(result.structured_content, ensure_ascii=False))
        return "\n".join(texts), bool(result.is_error)

    @asynccontextmanager
    async def _asking(self, seconds: float) -> AsyncIterator[Client]:
        try:
            async with asyncio.timeout(seconds):
                yield await asyncio.shield(self._client)
        except Exception as error:
            raise Fault(self._explained(error, seconds)) from None

    def _explained(self, error: BaseException, seconds: float) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        match error:
            case Fault():
                return str(error)
            case TimeoutError() | RequestTimeoutError():
                return f"gave no answer in {seconds:g} seconds"
            case ConnectionClosedError(__cause__=httpx2.ConnectError() | httpx2.ConnectTimeout()):
                return "could not be reached"
            case ConnectionClosedError():
                return "closed the connection"
            case MCPError() if self._refusal:
                return f"answered with HTTP {self._refusal}"
            case MCPError():
                return f"answered with an error: {error.error.message}"
        return f"failed with {type(error).__name__}"


def _process(config: Config) -> StdioServerParameters:
    """The SDK passes on only a few harmless variables of ours, such as PATH and HOME."""
    cwd = Path(config.cwd or ".").expanduser().absolute()
    if not cwd.is_dir():
        raise Fault('could not start, because its "cwd" is not a folder')
    given = Path(config.command).expanduser()
    wanted = cwd / given if os.sep in config.command else given
    if not (program := shutil.which(str(wanted), path=config.env.get("PATH"))):
        raise Fault("could not start, because its command was not found")
    guard = ["/bin/sh", "-c", GUARD, "sh"] if os.name == "posix" else []
    line = [*guard, program, *config.args]
    return StdioServerParameters(command=line[0], args=line[1:], env=config.env, cwd=cwd)


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[{resource.uri}]\n{resource.text}"
        case types.ResourceLink():
            return f"[{block.name}: {block.uri}]"
    return f"[The server also sent {block.type} data, which cannot be shown.]"
