"""What one server wants done its own way: known from the model's family, or from a refusal."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from .endpoint import Endpoint
from .errors import ProviderError

MIN_USEFUL_CAP = 1024

_MISTRAL = re.compile(r"(mi[sx]|magis|dev|code|minis|pix)s?tral", re.IGNORECASE)
_GEMMA = re.compile(r"gemma-?[123]", re.IGNORECASE)

_ALTERNATE = re.compile(
    r"must alternate|Unexpected role '\w+' after role|Expected last role User|No user query found"
    r"|not support successive user or assistant"
)
_SHORT_IDS = re.compile(r"(?:call id|call IDs).{0,120}length (?:of )?9", re.IGNORECASE)
_OUTPUT_MAXIMUM = re.compile(
    r"> (\d+), which is the maximum allowed number of output tokens"  # Anthropic
    r"|supports at most (\d+) completion tokens"  # OpenAI
    r"|range of max_tokens is \[1, ?(\d+)\]"  # DeepSeek
    r"|maxOutputTokens.{0,80} to (\d+) \(exclusive\)"  # Google
    r"|max_(?:completion_|output_)?tokens.{0,80}?(?:less than or equal to|<=|at most) \W?(\d+)"
)
_NEWER_CAP_NAME = re.compile(r"Use \W*max_completion_tokens\W* instead")
_EFFORT = re.compile(r"reasoning.effort|not support thinking", re.IGNORECASE)
# The settings that a call can do without, and the words of a refusal that is about each.
_OPTIONAL = {
    "temperature": re.compile(
        r"(?:Unsupported|invalid) .{0,20}temperature|temperature.{0,20}(?:not supported|deprecated)"
    ),
    "thinking_summary": re.compile(r"reasoning.summar", re.IGNORECASE),
    "thinking": _EFFORT,
    "openai_reasoning_effort": _EFFORT,
}
_PROMPT_TOKENS = re.compile(
    r"(\d+) \+ \d+ > \d+"  # Anthropic
    r"|request has (\d+) input tokens|prompt contains (?:at least )?(\d+) input tokens"  # vLLM
)
_PROMPT_AND_CAP = re.compile(r"you requested (?:about )?(\d+) tokens")  # OpenAI, OpenRouter


@dataclass(frozen=True)
class Quirks:
    alternate: bool = False
    short_ids: bool = False
    output_maximum: int | None = None
    newer_cap_name: bool = False
    refused: tuple[tuple[str, object], ...] = ()  # settings, with the value that was refused


def expected(endpoint: Endpoint) -> Quirks:
    if endpoint.protocol != "chat":
        return Quirks()
    mistral = bool(_MISTRAL.search(endpoint.model))
    return Quirks(alternate=mistral or bool(_GEMMA.search(endpoint.model)), short_ids=mistral)


def learn(quirks: Quirks, refusal: str, sent: Mapping[str, object]) -> Quirks:
    """`quirks`, with whatever the refusal asks for."""
    if _ALTERNATE.search(refusal):
        return replace(quirks, alternate=True)
    if _SHORT_IDS.search(refusal):
        return replace(quirks, short_ids=True)
    if found := _OUTPUT_MAXIMUM.search(refusal):
        maximum = _number(found) - found[0].endswith("(exclusive)")
        return replace(quirks, output_maximum=min(maximum, quirks.output_maximum or maximum))
    if _NEWER_CAP_NAME.search(refusal):
        return replace(quirks, newer_cap_name=True)
    for name, words in _OPTIONAL.items():
        if name in sent and words.search(refusal):
            return replace(quirks, refused=(*quirks.refused, (name, sent[name])))
    return quirks


def room_left(error: ProviderError, cap: int) -> int | None:
    """The cap that would fit, if it was the cap and not the prompt that overflowed."""
    if not error.window:
        return None
    if found := _PROMPT_TOKENS.search(error.refusal):
        left = error.window - _number(found)
    elif found := _PROMPT_AND_CAP.search(error.refusal):
        left = error.window - (_number(found) - cap)
    else:
        return None
    return left if min(MIN_USEFUL_CAP, error.window // 4) <= left < cap else None


def _number(found: re.Match[str]) -> int:
    return int(found[found.lastindex or 0])
