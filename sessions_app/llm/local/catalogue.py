"""The models that the first-run page offers, and the window that any local model is served with."""

from dataclasses import dataclass

from django.conf import settings

# A CPU takes minutes to read this much, so a larger window would only lengthen the waits.
DEFAULT_WINDOW_TOKENS = 8192


@dataclass(frozen=True)
class Model:
    name: str
    label: str
    download_bytes: int
    calls_tools: bool


MODELS = (
    Model("HuggingFaceTB/SmolLM3-3B", "SmolLM3 3B", 6_167_500_000, calls_tools=True),
    Model("HuggingFaceTB/SmolLM2-135M-Instruct", "SmolLM2 135M", 271_200_000, calls_tools=False),
)


def window(model: str) -> int:
    is_default = f"local:{model}" == settings.DEFAULT_MODEL
    return (is_default and settings.DEFAULT_MODEL_WINDOW) or DEFAULT_WINDOW_TOKENS
