"""list_files and read_file."""

from itertools import accumulate
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from sessions_app.agent.tools.base import Outcome
from sessions_app.context import prompts, tokens
from sessions_app.context.errors import Refused

from .paging import body_tokens, first_that_fit, page_at
from .workspace import Entry, Workspace

Count = Annotated[int, Meta(ge=0)]

LISTING_TOKENS = 3000
PAGE_MARK_TOKENS = 8


class ListArguments(Struct):
    path: str = ""
    offset: Count = 0


class ReadArguments(Struct, forbid_unknown_fields=True):
    path: str
    page: Count = 0
    offset: Count = 0


def list_files(workspace: Workspace, room: int, arguments: ListArguments) -> Outcome:
    listing, offset = workspace.listing(arguments.path), arguments.offset
    lines = [*map(_described, listing.entries), *(f"{p} (skipped)" for p in listing.skipped)]
    if offset >= len(lines):
        return Outcome(f"There are only {len(lines)} files here." if lines else "No files here.")
    shown = first_that_fit(lines[offset:], min(body_tokens(room), LISTING_TOKENS))
    if (end := offset + len(shown)) < len(lines):
        shown.append(f"[{len(lines) - end} more: call again with offset={end}]")
    if not listing.complete:
        shown.append("[Too many to list them all. Give a path.]")
    return Outcome("\n".join(shown))


def _described(entry: Entry) -> str:
    if entry.ref:
        return prompts.describe_file(replace(entry.ref, name=entry.path))
    return f"{entry.path} ({entry.size:,} bytes)"


def read_file(workspace: Workspace, room: int, arguments: ReadArguments) -> Outcome:
    """One page if one is named, else as much as fits. Offsets count from the file's start."""
    text = workspace.text(arguments.path)
    if not text:
        return Outcome("The file is empty.")
    if arguments.offset >= len(text):
        raise Refused(f"The file has only {len(text)} characters. Use a smaller offset.")
    start, stop = arguments.offset, len(text)
    if arguments.page:
        first, last = _span(text, arguments.page)
        # A model that pages on may keep the page and pass the new offset.
        start, stop = max(start, first), last if start < last else stop
    end = start + len(_fitting(text[start:stop], body_tokens(room)))

    shown, page = text[start:end], page_at(text, start)
    if page:
        pieces = enumerate(shown.removesuffix("\f").split("\f"), page)
        shown = "\n".join(f"[page {number}]\n{piece}" for number, piece in pieces)
    if end < len(text):
        pages = f", up to page {page_at(text, len(text))}" if page else ""
        shown += f"\n[{len(text) - end} more characters{pages}: call again with offset={end}]"
    return Outcome(shown)


def _span(text: str, page: int) -> tuple[int, int]:
    starts = list(accumulate((len(each) + 1 for each in text.split("\f")), initial=0))
    if page >= len(starts):
        raise Refused(f"The last page is {len(starts) - 1}. To read on in a page, use offset.")
    return starts[page - 1], starts[page]


def _fitting(text: str, max_tokens: int) -> str:
    """The start of `text` that fits with its page marks, ending with a line if one is near."""
    head = tokens.head(text, max_tokens)
    while (marks := head.count("\f")) and (
        tokens.count(head) + marks * PAGE_MARK_TOKENS > max_tokens
    ):
        head = head[: len(head) * 9 // 10]
    if len(head) == len(text):
        return text
    line_end = max(head.rfind("\n"), head.rfind("\f")) + 1
    return head[:line_end] if line_end > len(head) // 2 else head
