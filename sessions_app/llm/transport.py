"""The HTTP client that every SDK is given, which makes them all behave alike."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from time import monotonic

import httpx2

from . import timeouts
from .endpoint import Endpoint

GATHER_SECONDS = 0.1
CAUGHT_UP_SECONDS = 0.001  # A longer wait for a chunk shows that none had come yet.

_ERROR = re.compile(rb'\s*\{.{0,200}?"error"', re.DOTALL)
# Lines of a stream that no SDK can read, each with what stands in for it.
_MENDS = (
    (re.compile(rb"(?m)^error: (\{[^\r\n]*)"), rb'data: {"error": \1}'),  # older llama.cpp
    # JSON that is no object, such as a gateway's "keep-alive"
    (re.compile(rb'(?m)^data: ?(?!\[DONE)(?:null|true|false|[-\d"\[][^\r\n]*)'), b"data: {}"),
)
_responses: ContextVar[AsyncExitStack] = ContextVar("responses")


def http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    """It follows no redirect, which would take the key along."""
    return httpx2.AsyncClient(
        timeout=None,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        trust_env=not endpoint.is_loopback,  # A proxy cannot reach this machine's servers.
        event_hooks={"request": [_set_timeout], "response": [_close_later, _expose_failure]},
    )


@asynccontextmanager
async def closing_responses() -> AsyncIterator[None]:
    """Google's SDK leaves its response open if the call is cancelled between two tokens."""
    async with AsyncExitStack() as stack:
        stack.callback(_responses.reset, _responses.set(stack))
        yield


async def _set_timeout(request: httpx2.Request) -> None:
    """Google's SDK would wait ten minutes to connect. The caller times the stream itself."""
    request.extensions["timeout"] = httpx2.Timeout(None, connect=timeouts.CONNECT_SECONDS).as_dict()


async def _close_later(response: httpx2.Response) -> None:
    _responses.get().push_async_callback(response.aclose)


async def _expose_failure(response: httpx2.Response) -> None:
    """An SDK would take an error or a web page that comes with a 200 for an empty stream."""
    content_type = response.headers.get("content-type", "")
    if response.is_redirect or (response.is_success and "html" in content_type):
        response.status_code = 404
    elif response.is_success and "json" in content_type and _ERROR.match(await response.aread()):
        response.status_code = 400
    elif "content-encoding" not in response.headers:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _MendedLines(_Gathered(response.stream))


class _Filter(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Gathered(_Filter):
    """Waking for a token costs more than handling it, so let a few gather in the socket."""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        first_at = asked_at = 0.0
        rested = False
        async for chunk in self._stream:
            first_at = first_at or monotonic()
            waited = monotonic() - asked_at > CAUGHT_UP_SECONDS
            # On a busy loop, fetching what has gathered is a wait too. So never rest twice running.
            if rested := waited and not rested and monotonic() - first_at > GATHER_SECONDS:
                await asyncio.sleep(GATHER_SECONDS)
            yield chunk
            asked_at = monotonic()


class _MendedLines(_Filter):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        unfinished = b""
        async for chunk in self._stream:
            lines, end, unfinished = (unfinished + chunk).rpartition(b"\n")
            for pattern, mended in _MENDS:
                lines = pattern.sub(mended, lines)
            yield lines + end
        yield unfinished
