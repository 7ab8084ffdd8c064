"""Ranked search over what was said in sessions. docs/search.md describes it."""

from .finding import Hit, find, find_everywhere, find_related, rank_texts
from .index import add, remove
from .passages import role_of, text_of
from .query import highlight

__all__ = [
    "Hit",
    "add",
    "find",
    "find_everywhere",
    "find_related",
    "highlight",
    "rank_texts",
    "remove",
    "role_of",
    "text_of",
]
