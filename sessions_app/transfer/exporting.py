"""A session as lossless JSON Lines, or as markdown to read. Both stream in constant memory."""

import re
from collections.abc import AsyncIterator, Callable, Iterator
from typing import NamedTuple

import msgspec
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from sessions_app.context import prompts
from sessions_app.context.codec import FORMAT_VERSION
from sessions_app.context.errors import Refused
from sessions_app.context.events import (
    Assistant,
    Checkpoint,
    Delivery,
    Error,
    Event,
    Pause,
    ToolResult,
    User,
)
from sessions_app.models import Session
from sessions_app.store import events
from sessions_app.store.threads import db

from .formats.native import Header, Settings, StoredFile

CHUNK_CHARS = 256_000
# JSON allows these in a string, but some readers take them for the end of a line.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


def as_jsonl(session: Session) -> Iterator[str]:
    # Listed after `last_seq` was read, so every file that an event names is among them.
    blobs = list(session.blobs.order_by("pk").values_list("pk", flat=True))
    settings = msgspec.convert(session, Settings, from_attributes=True)
    yield _line(
        Header(version=FORMAT_VERSION, session=settings, blobs=len(blobs), events=session.last_seq)
    )
    for pk in blobs:
        blob = session.blobs.get(pk=pk)
        yield _line(StoredFile(digest=blob.digest, text=blob.text, data=bytes(blob.data)))
    yield from map(_line, events.iterate(session))


def _line(record: msgspec.Struct) -> str:
    text = msgspec.json.encode(record).decode()
    return _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def as_markdown(session: Session) -> Iterator[str]:
    """The conversation as it stands, without what was edited away, and then what it keeps."""
    yield f"# {session}\n"
    if session.instructions:
        yield f"\n## Instructions\n\n{session.instructions}\n"
    for event in _conversation(session):
        if text := _described(event):
            yield f"\n{text}\n"
    standing = events.state_of(session).standing
    for pin in standing.pins:
        yield f"\n## Pinned\n\n{pin.text}\n"
    if standing.plan:
        yield f"\n## Plan\n\n{prompts.describe_plan(standing.plan)}\n"
    for note in session.notes.order_by("name"):
        yield f"\n## Note: {note.name}\n\n{note.content}\n"


def _conversation(session: Session) -> Iterator[Event]:
    undoing = events.decoded(session.events.filter(kind__in=["rewind", "withdrawal"]))
    gone = {seq for event in undoing for seq in events.undone_by(event)}
    queue: dict[int, User] = {}
    for event in events.iterate(session):
        match event:
            case _ if event.seq in gone:
                pass
            case User(queued=True):
                queue[event.seq] = event
            case Delivery() if event.message_seq in queue:
                yield queue.pop(event.message_seq)
            case _:
                yield event
    yield from queue.values()


def _described(event: Event) -> str:
    date = f"{event.at:%Y-%m-%d %H:%M %Z}"
    match event:
        case User():
            files = [f"*Attached: {file.name}*" for file in event.files]
            blocks = [f"## {event.name or 'User'} · {date}", event.text, *files]
        case Assistant() if event.parts:
            thoughts = re.sub(r"(?m)^", "> ", event.reasoning) if event.reasoning else ""
            calls = [f"Calls `{c.name}`:\n\n{_fenced(c.arguments, 'json')}" for c in event.calls]
            blocks = [f"## {event.name or 'Assistant'} · {date}", thoughts, event.text, *calls]
        case ToolResult():
            blocks = [
                f"`{event.name}` {'fails' if event.failed else 'gives'}:",
                _fenced(event.text),
            ]
        case Checkpoint():
            blocks = ["---", f"*Window {event.window} opens ({event.method}, {event.reason}).*"]
        case Error() | Pause():
            blocks = [f"*{event.text}*"]
        case _:
            blocks = []
    return "\n\n".join(filter(None, blocks))


def _fenced(text: str, language: str = "") -> str:
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}{language}\n{text}\n{fence}"


class Export(NamedTuple):
    write: Callable[[Session], Iterator[str]]
    extension: str
    media_type: str


FORMATS = {
    "jsonl": Export(as_jsonl, "jsonl", "application/x-ndjson"),
    "markdown": Export(as_markdown, "md", "text/markdown"),
}


def download(session: Session, format: str = "jsonl") -> StreamingHttpResponse:
    if format not in FORMATS:
        raise Refused(f"There is no format “{format[:40]}”. Choose {' or '.join(FORMATS)}.")
    write, extension, media_type = FORMATS[format]
    name = f"{slugify(session.title, allow_unicode=True)[:60] or 'session'}.{extension}"
    return StreamingHttpResponse(
        streamed(write(session)),
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


async def streamed(pieces: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would read a plain iterator to its end before sending any of it."""
    while chunk := await db(_next_chunk, pieces):
        yield chunk


def _next_chunk(pieces: Iterator[str]) -> str:
    chunk, size = [], 0
    for piece in pieces:
        chunk.append(piece)
        if (size := size + len(piece)) >= CHUNK_CHARS:
            break
    return "".join(chunk)
