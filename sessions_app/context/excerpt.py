"""Showing the start and the end of a text that is too long, and saying so."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from . import prompts, tokens
from .events import Assistant, Quote, Setup, ToolResult, User
from .parts import Text

MARKER_TOKENS = 40
SMALLEST_EXCERPT = 80

M = TypeVar("M", bound=User | Assistant | ToolResult | Quote)


def excerpt(
    text: str, max_tokens: int, *, seq: int | None = None, length: int | None = None
) -> str:
    """`text` within `max_tokens`. With a `seq`, the gap says how to read the rest."""
    max_tokens = max(max_tokens, SMALLEST_EXCERPT)
    if tokens.fits(text, max_tokens):
        return text
    kept = max_tokens - MARKER_TOKENS
    head, tail = tokens.head(text, kept * 2 // 3), tokens.tail(text, kept // 3)
    return head + prompts.gap(length or len(text), len(head), len(tail), seq) + tail


def within(message: M, max_tokens: int, setup: Setup) -> M:
    """`message`, priced, with what the model sees of it held to `max_tokens`."""
    seq = message.seq if setup.offers("history") else None
    if isinstance(message, Assistant):
        text = excerpt(message.text, max_tokens, seq=seq, length=message.length)
        if text != message.text:
            length = message.length or len(message.text)
            message = replace(message, parts=(Text(text=text), *message.calls), length=length)
    elif not tokens.fits(message.visible, max(max_tokens, SMALLEST_EXCERPT)):
        shown = excerpt(message.text, max_tokens, seq=seq, length=message.length)
        if isinstance(message, User) and message.files:
            # The documents stand before this line, and get what the user's own words leave.
            attached = prompts.attached(message.files)
            documents = (message.shown or "").rpartition(attached)[0].rstrip()
            documents = excerpt(documents, max_tokens - tokens.count(attached + shown))
            shown = "\n\n".join(filter(None, [documents, attached, shown]))
        message = replace(message, shown=shown)
    return tokens.priced(message)


def fair_share(sizes: Sequence[int], total: int) -> int:
    """The largest cap under which `sizes` add up to `total`: only the big ones give way."""
    for taken, size in enumerate(sorted(sizes)):
        cap = total // (len(sizes) - taken)
        if size > cap:
            return cap
        total -= size
    return max(sizes, default=0)
