"""A pydantic-ai model for each endpoint. Each SDK is imported only when it is needed."""

import httpx2
from pydantic_ai.models import Model

from .endpoint import Endpoint

# Given no key, an SDK would take one from the environment and send it to any address.
NO_KEY = "no-key"


def connect(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    key = endpoint.api_key or NO_KEY
    match endpoint.protocol:
        case "anthropic":
            return _anthropic(endpoint, key, http)
        case "google":
            return _google(endpoint, key, http)
    return _openai(endpoint, key, http)


def _anthropic(endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=sdk))


def _google(endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(api_key=key, base_url=endpoint.url, http_client=http)
    return GoogleModel(endpoint.model, provider=provider)


def _openai(endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    sdk = AsyncOpenAI(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    if endpoint.kind == "openai":
        return OpenAIResponsesModel(endpoint.model, provider=OpenAIProvider(openai_client=sdk))
    profile = OpenAIModelProfile(
        openai_chat_streaming_requires_finish_reason=True,
        openai_chat_streaming_repeats_usage_totals=True,
    )
    provider = OpenAICompatibleProvider(endpoint.name, openai_client=sdk)
    return OpenAIChatModel(endpoint.model, provider=provider, profile=profile)
