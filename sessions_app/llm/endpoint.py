"""The kinds of provider, and where one model is reached."""

import os
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from sessions_app.context.errors import Refused


@dataclass(frozen=True)
class Kind:
    label: str
    protocol: Literal["chat", "responses", "anthropic", "google"]
    key_variable: str = ""
    url_variable: str = ""
    default_url: str = ""
    needs_key: bool = True  # at the default address


_OPENAI = "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1"

KINDS = {
    "openai": Kind("OpenAI", "responses", *_OPENAI),
    "openai-chat": Kind("OpenAI-compatible server", "chat", *_OPENAI),
    "anthropic": Kind(
        "Anthropic",
        "anthropic",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
    ),
    "google": Kind(
        "Google",
        "google",
        "GOOGLE_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
    ),
    "openrouter": Kind(
        "OpenRouter",
        "chat",
        "OPENROUTER_API_KEY",
        "OPENROUTER_BASE_URL",
        "https://openrouter.ai/api/v1",
    ),
    "deepseek": Kind(
        "DeepSeek", "chat", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL", "https://api.deepseek.com/v1"
    ),
    "ollama": Kind(
        "Ollama",
        "chat",
        "OLLAMA_API_KEY",
        "OLLAMA_BASE_URL",
        "http://127.0.0.1:11434/v1",
        needs_key=False,
    ),
    "local": Kind("Built-in model", "chat", needs_key=False),
}


@dataclass(frozen=True)
class Endpoint:
    """All that a call needs. Nothing is added to it from the environment."""

    kind: str
    name: str  # the prefix that the user typed, which may name a provider of their own
    model: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.name}:{self.model}"

    @property
    def protocol(self) -> str:
        return KINDS[self.kind].protocol

    @property
    def url(self) -> str:
        """The address as the protocol's SDK wants it, whether or not a version was typed."""
        url = (self.base_url or KINDS[self.kind].default_url).rstrip("/")
        if self.protocol in ("anthropic", "google"):
            return url.removesuffix("/v1").removesuffix("/v1beta")
        return url if "/" in url.partition("://")[2] else f"{url}/v1"

    @property
    def is_official(self) -> bool:
        return self.url == KINDS[self.kind].default_url

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.url)


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def from_environment(prefix: str, model: str) -> Endpoint:
    if prefix not in KINDS:
        raise Refused(
            f"There is no provider {prefix!r}. Write the model as provider:name, where the "
            f"provider is one of {', '.join(KINDS)}, or add yours in Settings."
        )
    kind = KINDS[prefix]
    key = os.environ.get(kind.key_variable, "")
    if prefix == "google":
        key = key or os.environ.get("GEMINI_API_KEY", "")
    url = os.environ.get(kind.url_variable, "")
    return Endpoint(prefix, prefix, model, url.strip(), key.strip())
