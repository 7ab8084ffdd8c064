"""What of an event is searched, and how a long text is cut up."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from sessions_app.context.codec import scrub
from sessions_app.context.events import Assistant, Event, FileWrite, ResetRequest, ToolResult, User
from sessions_app.context.parts import ToolCall, Value

from . import labels, words

PASSAGE_CHARS = 800
# Passages overlap, so that a phrase up to this long is whole in one of them.
OVERLAP_CHARS = 80
_BREAKS = ("\n\n", "\n", ". ", "。", " ")

# What these say is said elsewhere first, or is carried across in full.
ECHOING_TOOLS = {"history", "notes", "get_context_remaining", "new_context", "todo_write"}
# What these say may be a stored file's text, or the only record of a workspace file's.
FILE_TOOLS = {"read_file", "search_files", "write_file", "edit_file"}


class Passage(Value, frozen=True, kw_only=True, omit_defaults=True):
    seq: int
    window: int
    role: str  # user, assistant, tool, handoff or file
    at: datetime
    text: str
    offset: int  # in characters, into `text_of` its event
    name: str = ""  # of the speaker, the tool or the file
    page: int = 0  # from 1, in a file that has pages
    copy: bool = False  # may repeat a file

    def terms(self) -> list[str]:
        found = words.terms(self.text) + labels.dated(self.at)
        if self.role == "file":
            found += words.terms(self.name)
        elif self.role != "tool":
            found += map(labels.speaker, words.required_terms(self.name))
        return found

    def outside(self, others: Iterable["Passage"]) -> str:
        """The text that adjacent passages do not share."""
        start, end = 0, len(self.text)
        for other in others:
            if other.seq == self.seq and other.offset < self.offset:
                start = max(other.offset + len(other.text) - self.offset, 0)
            elif other.seq == self.seq:
                end = other.offset - self.offset
        return self.text[start:end]


def role_of(event: Event) -> str:
    return {"tool_result": "tool", "reset_request": "handoff"}.get(event.kind, event.kind)


def text_of(event: Event, texts: Mapping[str, str] = {}) -> str:
    """The text that offsets count in; empty for an event that history leaves out."""
    match event:
        case User():
            return event.text
        case Assistant():
            calls = [_call_text(call) for call in event.calls if call.name not in ECHOING_TOOLS]
            return "\n".join(filter(None, [event.text, *calls]))
        case ToolResult() if event.name not in ECHOING_TOOLS:
            return event.text
        case ResetRequest():
            return event.handoff
        case FileWrite():
            return texts.get(event.file.digest, "")
        case _:
            return ""


def _call_text(call: ToolCall) -> str:
    """Arguments without JSON's escapes, which would join `\\n` to the next word."""
    try:
        arguments = ", ".join(
            f"{name}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in json.loads(call.arguments).items()
        )
    except (ValueError, AttributeError, RecursionError):
        arguments = call.arguments
    return scrub(f"{call.name}({arguments})")


def passages_of(event: Event, texts: Mapping[str, str]) -> Iterator[Passage]:
    whole = text_of(event, texts)
    name, pages, copy = getattr(event, "name", ""), [whole], False
    match event:
        case FileWrite():
            name, pages = event.file.name, scrub(whole).split("\f")
        case ToolResult():
            copy = event.name in FILE_TOOLS
        case Assistant():
            copy = any(call.name in FILE_TOOLS for call in event.calls)
    paged = isinstance(event, FileWrite) and (len(pages) > 1 or event.file.pages > 0)
    page_start = 0
    for number, page in enumerate(pages, 1):
        for offset, text in split(page):
            yield Passage(
                seq=event.seq,
                window=event.window,
                role=role_of(event),
                at=event.at,
                text=text,
                offset=page_start + offset,
                name=name,
                page=number if paged else 0,
                copy=copy,
            )
        page_start += len(page) + 1


def split(text: str) -> Iterator[tuple[int, str]]:
    """Each passage of `text` with its offset, ending at the best break in its second half."""
    start = end = 0
    while end < len(text):
        end = start + PASSAGE_CHARS
        if end < len(text):
            end = _break_between(text, start + PASSAGE_CHARS // 2, end)
        if not text[start:end].isspace():
            yield start, text[start:end]
        start = _break_between(text, end - 2 * OVERLAP_CHARS, end - OVERLAP_CHARS)


def _break_between(text: str, low: int, high: int) -> int:
    for mark in _BREAKS:
        if (found := text.rfind(mark, low, high)) >= 0:
            return found + len(mark)
    return high
