"""A session's settings, in the terms of one provider."""

from collections.abc import Mapping
from typing import Any

from sessions_app.context.events import Setup

from .quirks import Quirks

# Anthropic insists on a cap. This one is lowered to the model's own maximum.
ANTHROPIC_CAP = 64_000
MIN_CAP = 16  # OpenAI refuses less.
MIN_THINKING_BUDGET = 1024  # Anthropic's, which must lie under the cap


def output_cap(kind: str, setup: Setup, room: int | None, quirks: Quirks) -> int | None:
    wanted = setup.output_limit or (ANTHROPIC_CAP if kind == "anthropic" else None)
    if not wanted:
        return None
    cap = min(bound for bound in (wanted, room, quirks.output_maximum) if bound is not None)
    return max(cap, MIN_CAP if kind == "openai" else 1)


def for_call(
    kind: str, setup: Setup, cap: int | None, quirks: Quirks, profile: Mapping[str, Any]
) -> dict[str, Any]:
    """`profile` is what pydantic-ai knows of the model."""
    settings = _thinking(kind, setup.reasoning_effort, cap, profile.get("supports_thinking", False))
    if cap:
        settings["max_tokens"] = cap
    if setup.temperature is not None:
        settings["temperature"] = min(setup.temperature, 1 if kind == "anthropic" else 2)
    if kind in ("anthropic", "openrouter") and setup.cache_lifetime != "off":
        settings["cache"] = setup.cache_lifetime or True
    match kind:
        case "openai":
            settings["openai_store"] = False
        case "anthropic" if "temperature" in settings:
            if not profile.get("anthropic_disallows_sampling_settings"):
                # The API's later version takes no temperature.
                settings["extra_headers"] = {"anthropic-version": "2023-06-01"}
        case "openrouter":  # It would cut the middle out of a prompt that is too long.
            settings["extra_body"] = {"plugins": [{"id": "context-compression", "enabled": False}]}
        case "local":  # llama.cpp often resets a connection that is kept after a stream.
            settings["extra_headers"] = {"Connection": "close"}
    return {name: value for name, value in settings.items() if (name, value) not in quirks.refused}


def _thinking(kind: str, effort: str, cap: int | None, known_to_think: bool) -> dict[str, Any]:
    if not effort:
        return {"thinking_summary": True}
    if kind in ("openai-chat", "ollama") and not known_to_think:  # Its server may know better.
        return {"openai_reasoning_effort": "none" if effort == "off" else effort}
    if effort == "off" or (kind == "anthropic" and cap and cap <= MIN_THINKING_BUDGET):
        return {"thinking": False}
    return {"thinking": effort, "thinking_summary": True}
