"""Fitting a result to its room, so that nothing in it is cut."""

from collections.abc import Iterable

from sessions_app.context import tokens
from sessions_app.context.excerpt import SMALLEST_EXCERPT

FOOTER_TOKENS = 40


def body_tokens(room: int) -> int:
    return max(room, SMALLEST_EXCERPT) - FOOTER_TOKENS


def first_that_fit(lines: Iterable[str], max_tokens: int) -> list[str]:
    """At least one, so that paging always moves on."""
    taken: list[str] = []
    for line in lines:
        max_tokens -= tokens.count(line) + 1
        if taken and max_tokens < 0:
            break
        taken.append(line)
    return taken


def page_at(text: str, offset: int) -> int:
    """From 1; 0 in a text that has no pages."""
    return text.count("\f", 0, offset) + 1 if "\f" in text else 0
