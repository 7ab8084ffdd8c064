"""Call a model. Importing this is cheap: the libraries load in `warm_up`, or on first use."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from sessions_app.context.errors import Refused
from sessions_app.context.events import Assistant
from sessions_app.context.request import Request

from . import errors
from .endpoint import Endpoint

if TYPE_CHECKING:
    from .connection import Connection
    from .messages import OnDelta

_connections: dict[Endpoint, "Connection"] = {}
_opening = Lock()


async def complete(
    endpoint: Endpoint, request: Request, on_delta: "OnDelta", images: Mapping[str, bytes]
) -> Assistant:
    """Stream one reply, or raise ProviderError. Cancelling the task closes the connection."""
    if endpoint.kind == "local":
        endpoint = replace(endpoint, base_url=await asyncio.to_thread(_serve, endpoint.model))
    if endpoint not in _connections:
        errors.check_usable(endpoint)
        await asyncio.to_thread(_open_once, endpoint)  # Imports would block the loop.
    return await _connections[endpoint].complete(request, on_delta, images)


@cache
def warm_up(kind: str) -> None:
    """Load what a first call would. Nothing is sent."""
    _open(Endpoint(kind, kind, "warm/up", "http://127.0.0.1"))


async def close() -> None:
    while _connections:
        _, connection = _connections.popitem()
        await connection.http.aclose()


def _open_once(endpoint: Endpoint) -> None:
    with _opening:
        if endpoint not in _connections:
            _connections[endpoint] = _open(endpoint)


def _open(endpoint: Endpoint) -> "Connection":
    from .connection import Connection

    return Connection(endpoint)


def _serve(model: str) -> str:
    from .local import server

    try:
        return server.base_url(model)
    except Refused as refusal:
        raise errors.ProviderError("fatal", str(refusal)) from refusal
