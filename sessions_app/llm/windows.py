"""Ask a server which models it has, and how large a model's window is."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from . import errors
from .endpoint import Endpoint

PROBE_SECONDS = 2.0
LISTING_SECONDS = 10.0
KNOWN_SECONDS = 600.0  # A server can be restarted with another size.
UNKNOWN_SECONDS = 10.0

# Where a model listing may give the window that is really served, most exact first.
WINDOW_FIELDS = (
    ("max_input_tokens",),  # Anthropic
    ("inputTokenLimit",),  # Google
    ("max_model_len",),  # vLLM
    ("meta", "n_ctx"),  # llama.cpp
    ("context_window",),  # Groq
    ("max_context_length",),  # Mistral
    ("top_provider", "context_length"),  # OpenRouter
    ("context_length",),
)

_found: dict[Endpoint, tuple[float, int | None]] = {}


def discover(endpoint: Endpoint) -> int | None:
    """The server's report, else the offline catalogue's. Never raises."""
    expires, window = _found.get(endpoint, (0.0, None))
    if time.monotonic() >= expires:
        window = _reported(endpoint) or _catalogued(endpoint)
        _found[endpoint] = time.monotonic() + (KNOWN_SECONDS if window else UNKNOWN_SECONDS), window
    return window


def list_models(endpoint: Endpoint) -> list[str]:
    return []


def _reported(endpoint: Endpoint) -> int | None:
    return None


def _catalogued(endpoint: Endpoint) -> int | None:
    return None
