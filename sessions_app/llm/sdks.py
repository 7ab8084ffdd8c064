"""A pydantic-ai model for each kind of endpoint. Each SDK is imported only when it is needed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import httpx2
from pydantic_ai.models import Model

from .endpoint import Endpoint
from .quirks import Quirks

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# Given no key, an SDK would take one from the environment and send it to any address.
NO_KEY = "no-key"


def model(endpoint: Endpoint, quirks: Quirks, http: httpx2.AsyncClient) -> Model:
    match endpoint.protocol:
        case "anthropic":
            return _anthropic(endpoint, http)
        case "google":
            return _google(endpoint, http)
        case "responses":
            return _responses(endpoint, http)
    return _chat(endpoint, quirks, http)


def _skip_transform(resource: Any, field: str, mend: Callable[[Any], Any] = list) -> None:
    """Send `field` past the SDK, which would walk every message's types and change nothing."""
    create = resource.create

    def create_directly(**arguments: Any) -> Any:
        extra_body = {field: mend(arguments[field]), **(arguments.get("extra_body") or {})}
        return create(**arguments | {field: [], "extra_body": extra_body})

    resource.create = create_directly


def _steady_reasoning(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give an empty reasoning field to each call after the first thought, and to no other.

    pydantic-ai gives it to the running turn's calls only, which changes the prefix later.
    """
    field = None
    for message in messages:
        if message["role"] == "assistant":
            for name in ("reasoning", "reasoning_content"):
                if message.get(name):
                    field = name
                else:
                    message.pop(name, None)
            if field and "tool_calls" in message:
                message.setdefault(field, "")
    return messages


def _anthropic(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    key = endpoint.api_key or NO_KEY
    sdk = AsyncAnthropic(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    if not endpoint.is_official:
        sdk._custom_headers = {}  # They come from the environment, and may hold a key.
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=sdk))


def _google(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    key = endpoint.api_key or NO_KEY
    provider = GoogleProvider(api_key=key, base_url=endpoint.url, http_client=http)
    return GoogleModel(endpoint.model, provider=provider)


def _openai_sdk(endpoint: Endpoint, http: httpx2.AsyncClient) -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    key = endpoint.api_key or NO_KEY
    sdk = AsyncOpenAI(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    if not endpoint.is_official or endpoint.kind not in ("openai", "openai-chat"):
        # These come from the environment, and are meant for OpenAI alone.
        sdk._custom_headers, sdk.organization, sdk.project = {}, None, None
    return sdk


def _responses(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk = _openai_sdk(endpoint, http)
    _skip_transform(sdk.responses, "input")
    return OpenAIResponsesModel(endpoint.model, provider=OpenAIProvider(openai_client=sdk))


def _chat(endpoint: Endpoint, quirks: Quirks, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers import Provider, deepseek, ollama, openai, openai_compatible

    from .chat import ChatModel

    sdk = _openai_sdk(endpoint, http)
    is_steady = endpoint.kind in ("deepseek", "openrouter")
    _skip_transform(sdk.chat.completions, "messages", list if is_steady else _steady_reasoning)
    is_openai = endpoint.kind == "openai-chat" and endpoint.is_official
    profile = OpenAIModelProfile(
        # Or a stream that just stops would pass for a whole reply.
        openai_chat_streaming_requires_finish_reason=True,
        openai_chat_streaming_repeats_usage_totals=True,
        # Many compatible servers ignore the cap under its newer name.
        openai_chat_supports_max_completion_tokens=is_openai or quirks.newer_cap_name,
    )
    provider: Provider[AsyncOpenAI]
    match endpoint.kind:
        case "openrouter" if "/" in endpoint.model:  # OpenRouter itself refuses any other name.
            from pydantic_ai.models.openrouter import OpenRouterModel
            from pydantic_ai.providers.openrouter import OpenRouterProvider

            provider = OpenRouterProvider(openai_client=sdk)
            return OpenRouterModel(endpoint.model, provider=provider, profile=profile)
        case "deepseek":
            provider = deepseek.DeepSeekProvider(openai_client=sdk)
            profile["openai_chat_thinking_false_body"] = {"thinking": {"type": "disabled"}}
        case "ollama":
            provider = ollama.OllamaProvider(openai_client=sdk)
        case _ if is_openai:
            provider = openai.OpenAIProvider(openai_client=sdk)
        case _:
            provider = openai_compatible.OpenAICompatibleProvider("compatible", openai_client=sdk)
    return ChatModel(endpoint.model, provider=provider, profile=profile)
