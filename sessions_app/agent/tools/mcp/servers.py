"""This process's MCP servers, kept between turns. All of it runs on the background loop."""

import asyncio
from fnmatch import fnmatchcase
from functools import partial
from importlib import import_module
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from sessions_app.agent.readers import MAX_CHARS
from sessions_app.agent.tools.base import Outcome, Tool, Use
from sessions_app.context.errors import Refused
from sessions_app.context.parts import ToolSpec
from sessions_app.models import McpServer
from sessions_app.store.threads import db

from . import specs
from .config import Config, checked

if TYPE_CHECKING:
    from .connection import Connection

START_SECONDS = 30.0  # npx and uvx may download the server first
PROBE_SECONDS = 5.0
# A turn waits this long for a server that has been tried before, and then goes by what is known.
PATIENCE_SECONDS = 1.0
STDERR_CHARS = 600

_servers: dict[str, "Server"] = {}
_closing: set[asyncio.Task[None]] = set()


class Server:
    def __init__(self, name: str, entry: object) -> None:
        self.name, self.entry = name, entry
        self.tools: list[Tool] = []  # as last listed, so that an outage does not change the prefix
        self.fault = ""
        self._connection: Connection | None = None
        self._check: asyncio.Task[None] | None = None
        self._tried = False
        self._calls = 0
        self._stderr = TemporaryFile("a+", errors="replace")  # noqa: SIM115
        try:
            self.config = checked(name, entry)
        except Refused as refusal:
            self.config, self.fault = Config(disabled=True), str(refusal)

    async def ready(self, *, patient: bool = True) -> None:
        """See that the server still answers, and start it anew if it does not."""
        # A server that is busy with a call may be slow to answer, and must not be restarted.
        if self.config.disabled or self._calls:
            return
        if not self._check or self._check.done():
            self._check = asyncio.create_task(self._revive())
        seconds = None if patient or not self._tried else PATIENCE_SECONDS
        await asyncio.wait([self._check], timeout=seconds)

    async def _revive(self) -> None:
        sdk = await asyncio.to_thread(import_module, ".connection", __package__)
        self._stderr.truncate(0)
        for seconds in (PROBE_SECONDS, START_SECONDS) if self._connection else (START_SECONDS,):
            self._connection = self._connection or sdk.Connection(self.config, self._stderr)
            try:
                listed = await self._connection.list_tools(seconds)
            except sdk.Fault as fault:
                failure = self._described(fault)
                self._disconnect()
            else:
                failure, self.tools = "", self._offered(listed)
                break
        self.fault, self._tried = failure, True

    def _described(self, fault: Exception) -> str:
        return f"The MCP server {self.name} {self.config.without_values(str(fault)).rstrip('.')}."

    def _offered(self, listed: list[Any]) -> list[Tool]:
        tools = []
        for name, tool in sorted({tool.name: tool for tool in listed}.items()):
            if any(fnmatchcase(name, pattern) for pattern in self.config.tools):
                parameters, names = specs.parameters(self._cleaned(tool.input_schema))
                spec = ToolSpec(
                    name=specs.tool_name(self.name, name),
                    description=self._cleaned(tool.description or name),
                    parameters=parameters,
                    server=self.name,
                )
                run = partial(_call, self.name, name, names)
                tools.append(Tool(spec, None, run, needs_approval=lambda session: True))
        return tools

    def _cleaned(self, value: Any) -> Any:
        match value:
            case str():
                return self.config.without_secrets(value)
            case list():
                return [self._cleaned(item) for item in value]
            case dict():
                return {key: self._cleaned(item) for key, item in value.items()}
        return value

    async def call(self, tool: str, arguments: dict[str, Any]) -> Outcome:
        await self.ready()
        if not self._connection:
            raise Refused(f"Not run. {self.fault}")
        from .connection import Fault

        self._calls += 1
        try:
            text, failed = await self._connection.call(tool, arguments)
        except Fault as fault:
            raise Refused(f"{self._described(fault)} The call may have taken effect.") from None
        finally:
            self._calls -= 1
        text = self.config.without_secrets(text)
        if len(text) > MAX_CHARS:
            text = f"{text[:MAX_CHARS]}\n[{len(text) - MAX_CHARS:,} more characters were dropped.]"
        return Outcome(text, failed=failed)

    def last_words(self) -> str:
        """The end of what it printed on stderr since it was last checked."""
        if self._stderr.closed:
            return ""
        self._stderr.seek(0)
        return self.config.without_values(self._stderr.read(1 << 20))[-STDERR_CHARS:].strip()

    def _disconnect(self) -> None:
        if self._connection:
            _closing.add(task := asyncio.create_task(self._connection.close()))
            task.add_done_callback(_closing.discard)
            self._connection = None

    def close(self) -> None:
        self.fault = f"The MCP server {self.name} was changed or removed."
        if self._check:
            self._check.cancel()
        self._disconnect()
        self.config = replace(self.config, disabled=True)
        self._stderr.close()


async def current() -> dict[str, Server]:
    """The servers as they are set up now. Those that were changed or removed are closed."""
    entries = await db(lambda: dict(McpServer.objects.values_list("name", "config")))
    for name, server in list(_servers.items()):
        if name not in entries or entries[name] != server.entry:
            _servers.pop(name).close()
    for name in entries.keys() - _servers.keys():
        _servers[name] = Server(name, entries[name])
    return dict(sorted(_servers.items()))


async def _call(
    server: str, tool: str, names: dict[str, str], use: Use, given: dict[str, Any]
) -> Outcome:
    found = (await current()).get(server)
    if not found or found.config.disabled:
        raise Refused(f"Not run. The MCP server {server} has been removed.")
    return await found.call(tool, {names.get(name, name): value for name, value in given.items()})


async def close_all() -> None:
    while _servers:
        _servers.popitem()[1].close()
    await asyncio.gather(*_closing)
