"""Call a model. Importing this is cheap: the SDKs load on first use, or in `warm_up`."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, Literal

from sessions_app.context.events import Assistant
from sessions_app.context.request import Request

from . import errors
from .endpoint import Endpoint
from .fitting import Rules, fit

CONNECT_SECONDS = 5.0
FIRST_TOKEN_SECONDS = 600.0
STALL_SECONDS = 300.0

OnDelta = Callable[[Literal["text", "reasoning"], str], None]

_connections: dict[Endpoint, Any] = {}


def warm_up(kind: str) -> None:
    from . import connection, messages  # noqa: F401


async def close() -> None:
    while _connections:
        await _connections.popitem()[1][1].aclose()


async def complete(
    endpoint: Endpoint, request: Request, on_delta: OnDelta, images: Mapping[str, bytes]
) -> Assistant:
    import httpx2
    from pydantic_ai import exceptions as ai
    from pydantic_ai.direct import model_request_stream

    from . import connection, messages

    errors.check_usable(endpoint)
    http = httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS))
    model = connection.connect(endpoint, http)
    setup = request.setup
    rules = Rules(
        str(endpoint), bool(setup.tools), user_leads=endpoint.protocol in ("anthropic", "google")
    )
    fitted = fit(request.messages, rules)
    settings: Any = {}
    if cap := setup.output_limit or (endpoint.kind == "anthropic" and 16384):
        settings["max_tokens"] = min(cap, request.room or cap)
    try:
        async with (
            http,
            asyncio.timeout(FIRST_TOKEN_SECONDS) as deadline,
            model_request_stream(
                model,
                messages.history(fitted, images),
                model_settings=settings,
                model_request_parameters=messages.parameters(setup),
            ) as stream,
        ):
            async for event in stream:
                deadline.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
                kind, text = messages.delta(event)
                if text:
                    on_delta(kind, text)
    except TimeoutError:
        raise errors.stalled(endpoint) from None
    except ai.ModelConnectionError as error:
        raise (errors.unreachable if error.phase == "connect" else errors.cut_short)(
            endpoint
        ) from None
    except ai.ModelAPIError as error:
        status = getattr(error, "status_code", None)
        raise errors.classify(
            endpoint, status, error.body or error.message, error.retry_after
        ) from None
    response = stream.get()
    if response.state != "complete":
        raise errors.cut_short(endpoint)
    ids = {
        call.id
        for entry in request.messages
        if isinstance(entry, Assistant)
        for call in entry.calls
    }
    return messages.reply(response, str(endpoint), ids)
