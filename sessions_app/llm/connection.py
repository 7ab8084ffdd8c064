"""One endpoint's HTTP client, with what has been learnt about its server."""

import asyncio
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import StreamedResponse
from pydantic_ai.settings import ModelSettings

from sessions_app.context.codec import scrub
from sessions_app.context.events import Assistant
from sessions_app.context.request import Request

from . import errors, fitting, messages, quirks, sdks, settings, timeouts, transport
from .endpoint import Endpoint

BROKEN_ENDINGS = "error", "abort", "insufficient_system_resource"  # OpenRouter, vLLM, DeepSeek

# It warns of each setting that a model does not take, and then rightly leaves it out.
warnings.filterwarnings("ignore", category=UserWarning, module="pydantic_ai")
warnings.filterwarnings("ignore", category=ai.UnsupportedSettingWarning)


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.http = transport.http_client(endpoint)
        self._adopt(quirks.expected(endpoint))

    def _adopt(self, known: quirks.Quirks) -> None:
        with _translated_errors(self.endpoint):
            self.quirks, self.model = known, sdks.model(self.endpoint, known, self.http)

    async def complete(
        self, request: Request, on_delta: messages.OnDelta, images: Mapping[str, bytes]
    ) -> Assistant:
        """Send the request again only if a refusal says how to mend it. No mend is made twice."""
        kind, setup, squeezed_room = self.endpoint.kind, request.setup, None
        while True:
            known = self.quirks
            cap = settings.output_cap(kind, setup, squeezed_room or request.room, known)
            sent = settings.for_call(kind, setup, cap, known, self.model.profile)
            try:
                response = await self._stream(request, sent, on_delta, images)
            except errors.ProviderError as error:
                if cap and not squeezed_room and (squeezed_room := quirks.room_left(error, cap)):
                    continue
                if (learnt := quirks.learn(known, error.refusal, sent)) == known:
                    raise
                self._adopt(learnt)
            else:
                return messages.reply(response, str(self.endpoint), request, bool(squeezed_room))

    async def _stream(
        self,
        request: Request,
        sent: dict[str, Any],
        on_delta: messages.OnDelta,
        images: Mapping[str, bytes],
    ) -> ModelResponse:
        endpoint = self.endpoint
        is_openai_style = endpoint.protocol in ("chat", "responses")
        rules = fitting.Rules(
            origin=str(endpoint),
            tools=bool(request.setup.tools),
            call_id=fitting.MISTRAL_ID if self.quirks.short_ids else fitting.ANY_ID,
            user_leads=self.quirks.alternate or not is_openai_style,
            alternate=self.quirks.alternate,
        )
        fitted = fitting.fit(request.messages, rules)
        with _translated_errors(endpoint):
            async with (
                transport.closing_responses(),
                asyncio.timeout(timeouts.first_token_seconds(endpoint)) as deadline,
                model_request_stream(
                    self.model,
                    messages.history(fitted, images, flag_failures=not is_openai_style),
                    model_settings=cast(ModelSettings, sent),
                    model_request_parameters=messages.parameters(request.setup),
                ) as stream,
            ):
                await _relay(stream, on_delta, deadline)
        return _whole(endpoint, stream.get())


async def _relay(
    stream: StreamedResponse, on_delta: messages.OnDelta, deadline: asyncio.Timeout
) -> None:
    now = asyncio.get_running_loop().time
    heard_at = 0.0
    async for event in stream:
        if now() - heard_at > timeouts.STALL_SECONDS / 100:  # A timer for each token would be dear.
            heard_at = now()
            deadline.reschedule(heard_at + timeouts.STALL_SECONDS)
        kind, text = messages.delta(event)
        if text:
            on_delta(kind, scrub(text))


def _whole(endpoint: Endpoint, response: ModelResponse) -> ModelResponse:
    details = response.provider_details or {}
    if response.finish_reason == "content_filter":
        raise errors.declined(endpoint, details.get("refusal"))
    broken = response.finish_reason == "error" or details.get("finish_reason") in BROKEN_ENDINGS
    if broken or response.state != "complete":
        raise errors.cut_short(endpoint)
    return response


@contextmanager
def _translated_errors(endpoint: Endpoint) -> Iterator[None]:
    """A library's own error may quote the key, so none is chained."""
    try:
        yield
    except TimeoutError:
        raise errors.stalled(endpoint) from None
    except ai.ModelConnectionError as error:
        failure = errors.cut_short if error.phase in ("read", "write") else errors.unreachable
        raise failure(endpoint) from None
    except httpx2.InvalidURL:
        raise errors.unreachable(endpoint) from None
    except ai.ModelEmptyResponseError:
        raise errors.no_stream(endpoint) from None
    except ai.ContentFilterError:
        raise errors.declined(endpoint, None) from None
    except ai.UnexpectedModelBehavior:
        raise errors.cut_short(endpoint) from None
    except ai.ModelAPIError as error:
        status, body = getattr(error, "status_code", None), error.body or error.message
        failed = errors.classify(endpoint, status, body, error.retry_after)
        if error.in_stream:  # Part of a reply may have been shown, so this is not sent again.
            failed.refusal = ""
        raise failed from None
    except ai.UserError as error:  # what pydantic-ai knows that the model would refuse
        raise errors.classify(endpoint, 400, error.message) from None
