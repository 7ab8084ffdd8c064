"""A real model, for the few tests that need one."""

from sessions_app.context.errors import Refused
from sessions_app.llm.local import install
from tests.requirements import require

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def small_model():
    """Install SmolLM2 and give its name, to follow `local:`. Skips if it cannot be downloaded."""
    try:
        install.ensure(NAME)
    except Refused as refusal:
        require("Hugging Face" not in str(refusal), f"No model to test with. {refusal}")
        raise
    return NAME
