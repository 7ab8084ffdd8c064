"""Quoting search hits to a model, for the history tool and for recall."""

from collections.abc import Callable
from datetime import datetime
from itertools import accumulate

from msgspec.structs import replace

from sessions_app.context import tokens
from sessions_app.context.events import Assistant, Notice
from sessions_app.context.state import State
from sessions_app.store import search
from sessions_app.store.search import Hit

NAME_CHARS = 60


def not_to_search(state: State) -> set[int]:
    """What the model sees in full, and what it must not see yet."""
    return state.whole_seqs | {message.seq for message in state.standing.queue}


def visible_in(state: State) -> Callable[[Hit], bool]:
    """A test for hits that the window shows anyway: in a checkpoint, a recall or an excerpt."""
    whole = state.whole_seqs
    texts = [state.checkpoint.text] if state.checkpoint else []
    for message in state.surface:
        if isinstance(message, Notice | Assistant):
            if message.seq not in whole or isinstance(message, Notice):
                texts.append(message.text)
        elif message.shown or message.length:
            texts.append(message.visible)
    return lambda hit: any(hit.text.strip() in text for text in texts)


def label(seq: int, role: str, name: str, at: datetime, **places: int) -> str:
    """Such as `[seq 12, window 2, user Ada, 2024-05-08]`. Places that are 0 are left out."""
    where = "".join(f", {place} {number}" for place, number in places.items() if number)
    who = " ".join([role, *name[:NAME_CHARS].split()])
    return f"[seq {seq}{where}, {who}, {at:%Y-%m-%d}]"


def quote(hit: Hit, window: int = 0) -> str:
    places = {"window": window, "page": hit.page, "offset": hit.offset}
    return f"{label(hit.seq, hit.role, hit.name, hit.at, **places)} {hit.text.strip()}"


def narrowed(hit: Hit, query: str, max_tokens: int) -> Hit:
    """`hit` within `max_tokens`, around the part that has most of the query's words."""
    if tokens.fits(hit.text, max_tokens):
        return hit
    width = len(tokens.head(hit.text, max_tokens))
    pieces = search.highlight(hit.text, query)
    starts = accumulate((len(piece) for piece, _ in pieces), initial=0)
    matches = {at: piece for at, (piece, match) in zip(starts, pieces, strict=False) if match}

    def words_from(start: int) -> int:
        return len({word for at, word in matches.items() if start <= at < start + width * 2 // 3})

    start = max(max(matches, key=words_from, default=0) - width // 4, 0)
    text = tokens.head(hit.text[start:], max_tokens)
    more = "…" if start + len(text) < len(hit.text) else ""
    return replace(hit, text=text + more, offset=hit.offset + start)
