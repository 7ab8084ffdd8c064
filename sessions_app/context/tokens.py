"""Token estimates. A provider's reports calibrate them (see calibration.py)."""

from base64 import b64decode
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from threading import Lock
from typing import TypeVar

import msgspec
import tiktoken

from .events import Assistant, Checkpoint, Event, Excerptable, Notice, Quote, Setup, User
from .parts import ToolCall

E = TypeVar("E", bound=Event | Quote)

MESSAGE_OVERHEAD = 4
CALL_OVERHEAD = 10
# The tokeniser is quadratic in a run of one character, and crashes on a megabyte of it.
SLICE_CHARS = 2048

# The splitting rule that belongs to o200k_base, from tiktoken (see data/LICENSE).
_PATTERN = "|".join(
    [
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    ]
)
_loading = Lock()


@cache
def _load() -> tiktoken.Encoding:
    with (files(__package__) / "data" / "o200k_base.tiktoken").open("rb") as lines:
        ranks = {b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}
    loaded = tiktoken.Encoding(
        "o200k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={}
    )
    ranks.clear()  # The Rust side has its own copy; this one is 25 MB.
    return loaded


def encoding() -> tiktoken.Encoding:
    with _loading:
        return _load()


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + SLICE_CHARS] for start in range(0, len(text), SLICE_CHARS))


@lru_cache(maxsize=256)
def _count_slice(text: str) -> int:
    return len(encoding().encode_ordinary(text))


def count(text: str) -> int:
    return sum(map(_count_slice, _slices(text)))


def head(text: str, max_tokens: int) -> str:
    """The longest start of `text` within `max_tokens`. Costs no more than what it returns."""
    taken = 0
    for piece in _slices(text):
        size = _count_slice(piece)
        if size > max_tokens:
            kept = encoding().encode_ordinary(piece)[: max(max_tokens, 0)]
            return text[: taken + len(encoding().decode(kept, errors="ignore"))]
        taken += len(piece)
        max_tokens -= size
    return text


def tail(text: str, max_tokens: int) -> str:
    """The longest end of `text` within `max_tokens`."""
    for end in range(len(text), 0, -SLICE_CHARS):
        piece = encoding().encode_ordinary(text[max(end - SLICE_CHARS, 0) : end])
        if len(piece) > max_tokens:
            kept = piece[len(piece) - max(max_tokens, 0) :]
            return text[end - len(encoding().decode(kept, errors="ignore")) :]
        max_tokens -= len(piece)
    return text


def fits(text: str, max_tokens: int) -> bool:
    return len(head(text, max_tokens)) == len(text)


def estimate(event: Event | Quote) -> int:
    """What an event adds to a request."""
    match event:
        case User() | Checkpoint():
            text = event.visible if isinstance(event, User) else event.text
            return MESSAGE_OVERHEAD + count(text) + sum(image.tokens for image in event.images)
        case Excerptable():
            return MESSAGE_OVERHEAD + count(event.visible)
        case Notice():
            return MESSAGE_OVERHEAD + count(event.text)
        case Assistant():
            return MESSAGE_OVERHEAD + sum(
                CALL_OVERHEAD + count(part.name + part.arguments)
                if isinstance(part, ToolCall)
                else count(part.text)
                for part in event.parts
            )
        case Setup():
            schemas = ((tool.name, tool.description, tool.parameters) for tool in event.tools)
            return (
                MESSAGE_OVERHEAD
                + count(event.system_prompt)
                + sum(CALL_OVERHEAD + count(msgspec.json.encode(s).decode()) for s in schemas)
            )
        case _:
            return 0


def priced(event: E) -> E:
    return msgspec.structs.replace(event, tokens=estimate(event))
