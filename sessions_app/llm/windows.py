"""Ask a server which models it has, and how large a model's window is."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from . import errors
from .endpoint import Endpoint

PROBE_SECONDS = 2.0
LISTING_SECONDS = 10.0
KNOWN_SECONDS = 600.0  # A server can be restarted with another size.
UNKNOWN_SECONDS = 10.0  # Ollama tells only once the model is loaded.

# Where a description of a model may give the window that is really served, most exact first.
WINDOW_FIELDS: tuple[tuple[str | int, ...], ...] = (
    ("max_input_tokens",),  # Anthropic
    ("inputTokenLimit",),  # Google
    ("max_model_len",),  # vLLM
    ("meta", "n_ctx"),  # llama.cpp
    ("default_generation_settings", "n_ctx"),
    ("loaded_context_length",),  # LM Studio
    ("loaded_instances", 0, "config", "context_length"),
    ("context_window",),  # Groq
    ("top_provider", "context_length"),  # OpenRouter
    ("context_length",),  # and Ollama
)
# Mistral serves all of this; LM Studio gives the trained size under the same name.
MISTRAL_FIELD = "max_context_length"
# The catalogue counts the 128,000 tokens that OpenAI keeps for output, and lags DeepSeek.
CORRECTIONS = {
    ("openai", 400_000): 272_000,
    ("openai", 1_050_000): 922_000,
    ("deepseek", 64_000): 128_000,
}

_found: dict[Endpoint, tuple[float, int | None]] = {}


def discover(endpoint: Endpoint) -> int | None:
    """The server's report, else the offline catalogue's. Never raises."""
    if endpoint.kind == "local":
        from .local import catalogue

        return catalogue.window(endpoint.model)
    expires, window = _found.get(endpoint, (0.0, None))
    if time.monotonic() >= expires:
        window = _reported(endpoint) or _catalogued(endpoint)
        _found[endpoint] = time.monotonic() + (KNOWN_SECONDS if window else UNKNOWN_SECONDS), window
    return window


def list_models(endpoint: Endpoint) -> list[str]:
    """Raises ProviderError if the address or the key is wrong."""
    if endpoint.kind == "local":
        from .local import catalogue

        return [model.name for model in catalogue.MODELS]
    errors.check_usable(endpoint)
    if endpoint.kind == "openrouter" and endpoint.is_official:  # Its listing takes any key.
        _get(endpoint, f"{endpoint.url}/key", LISTING_SECONDS)
    query = {"anthropic": "?limit=1000", "google": "?pageSize=1000"}.get(endpoint.kind, "")
    listing = _get(endpoint, _models_url(endpoint) + query, LISTING_SECONDS)
    if (entries := _entries(listing)) is None:
        raise errors.not_a_model_server(endpoint)
    return sorted({name for entry in entries if _can_chat(entry) and (name := _name(entry))})


def _models_url(endpoint: Endpoint) -> str:
    version = {"anthropic": "/v1", "google": "/v1beta"}.get(endpoint.kind, "")
    return f"{endpoint.url}{version}/models"


def _headers(endpoint: Endpoint) -> dict[str, str]:
    match endpoint.kind:
        case "anthropic":
            return {"x-api-key": endpoint.api_key, "anthropic-version": "2023-06-01"}
        case "google":
            return {"x-goog-api-key": endpoint.api_key}
    return {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}


def _get(endpoint: Endpoint, url: str, seconds: float) -> Any:
    import httpx2

    try:
        response = httpx2.get(
            url, headers=_headers(endpoint), timeout=seconds, trust_env=not endpoint.is_loopback
        )
    except (httpx2.RequestError, httpx2.InvalidURL, UnicodeError):
        raise errors.unreachable(endpoint) from None
    if not response.is_success:
        raise errors.classify(endpoint, response.status_code, response.text)
    try:
        return response.json()
    except ValueError:
        raise errors.not_a_model_server(endpoint) from None


def _entries(listing: object) -> list[dict[str, Any]] | None:
    match listing:
        case {"data": list(entries)} | {"models": list(entries)} | list(entries):
            return [entry for entry in entries if isinstance(entry, dict)]
        case {"data": None}:  # Ollama, before its first model
            return []
    return None


def _name(entry: dict[str, Any]) -> str:
    name = str(entry.get("id") or entry.get("key") or entry.get("name") or "")
    return name if "id" in entry else name.removeprefix("models/")


def _can_chat(entry: dict[str, Any]) -> bool:
    return "generateContent" in str(entry.get("supportedGenerationMethods", "generateContent"))


def _reported(endpoint: Endpoint) -> int | None:
    with suppress(errors.ProviderError):
        errors.check_usable(endpoint)
        for url in _places(endpoint):
            try:
                answer = _get(endpoint, url, PROBE_SECONDS)
            except errors.ProviderError as error:
                if error.kind == "unreachable":
                    raise
                continue
            if window := _window(_description(answer, endpoint)):
                return window
    return None


def _places(endpoint: Endpoint) -> Iterator[str]:
    """Where this kind of server might tell, all under the address that the user gave."""
    root, model = endpoint.url.removesuffix("/v1"), quote(endpoint.model, safe="")
    if endpoint.kind in ("anthropic", "google"):
        yield f"{_models_url(endpoint)}/{model}"
    elif endpoint.kind == "ollama":
        yield from (f"{root}/api/ps", _models_url(endpoint))
    elif endpoint.kind in ("openrouter", "deepseek"):
        yield _models_url(endpoint)
    elif not endpoint.is_official:  # OpenAI's own listing has no sizes.
        yield _models_url(endpoint)
        yield f"{root}/props?model={model}"  # llama.cpp
        yield from (f"{root}/api/v1/models", f"{root}/api/v0/models")  # LM Studio
        yield f"{root}/api/ps"  # Ollama


def _description(answer: object, endpoint: Endpoint) -> object:
    if (entries := _entries(answer)) is None:
        return answer
    for entry in entries:
        if _name(entry) in (endpoint.model, f"{endpoint.model}:latest"):
            return entry
    # llama.cpp answers to any name. Ollama and LM Studio would load another model.
    return entries[0] if len(entries) == 1 and _serves_one(entries[0]) else None


def _serves_one(entry: dict[str, Any]) -> bool:
    return "meta" in entry or "max_model_len" in entry


def _window(description: Any) -> int | None:
    is_mistral = isinstance(description, dict) and description.get("owned_by") == "mistralai"
    for path in ((MISTRAL_FIELD,),) if is_mistral else WINDOW_FIELDS:
        with suppress(LookupError, TypeError):
            value = description
            for key in path:
                value = value[key]
            if isinstance(value, int) and value in errors.WINDOW_SIZES:
                return value
    return None


def _catalogued(endpoint: Endpoint) -> int | None:
    """A server of the user's own may serve an open model with any window, so it gets no guess."""
    from genai_prices.data_snapshot import get_snapshot

    if endpoint.kind == "ollama":
        return None
    lookups: list[tuple[str | None, str | None]] = [(None, endpoint.url)]
    if endpoint.kind != "openai-chat":
        lookups.append((endpoint.kind, None))
    elif endpoint.model.startswith(("gpt-", "o1", "o3", "o4")) and "oss" not in endpoint.model:
        lookups.append(("openai", None))  # behind a proxy
    for provider_id, url in lookups:
        with suppress(LookupError):
            provider, model = get_snapshot().find_provider_model(
                endpoint.model, None, provider_id, url
            )
            window = model.context_window
            return window and CORRECTIONS.get((provider.id, window), window)
    return None
