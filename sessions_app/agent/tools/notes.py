"""The notes tool."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from sessions_app.context import tokens
from sessions_app.context.errors import Refused
from sessions_app.models import Note
from sessions_app.store import notes, search

from .base import INTEGER, STRING, Outcome, Tool, Use, one_of, spec

Action = Literal["list", "read", "write", "append", "search", "delete"]
FOOTER_TOKENS = 30


class Arguments(Struct):
    action: Action
    name: str = ""
    content: str = ""
    query: str = ""
    offset: Annotated[int, Meta(ge=0)] = 0


def run(use: Use, arguments: Arguments) -> Outcome:
    match arguments.action:
        case "list":
            sizes = use.session.notes.values_list("name", "tokens")
            listing = "\n".join(f"{name} ({size} tokens)" for name, size in sizes)
            return _page(use, listing or "There are no notes yet.", arguments.offset)
        case "read":
            return _page(use, _existing(use, arguments.name).content, arguments.offset)
        case "search":
            return _page(use, _search(use, arguments.query), arguments.offset)
        case "delete":
            note = _existing(use, arguments.name)
            deletion = notes.checked_write(use.session, note.name, None, note.seq, "model")
            return Outcome(f"Deleted {note.name}.", (deletion,))
    return _write(use, arguments)


def _write(use: Use, arguments: Arguments) -> Outcome:
    content = arguments.content
    if not arguments.name.strip() or not content.strip():
        raise Refused(f"{arguments.action} needs a name and some content. Nothing was saved.")
    note = notes.find(use.session, arguments.name)
    if note and arguments.action == "append":
        content = note.content + ("" if note.content.endswith("\n") else "\n") + content
    replaces = note.seq if note else None
    write = notes.checked_write(use.session, arguments.name, content, replaces, "model")
    return Outcome(f"Saved {write.name}.", (write,))


def _existing(use: Use, name: str) -> Note:
    if name.strip() and (note := notes.find(use.session, name)):
        return note
    names = ", ".join(use.session.notes.values_list("name", flat=True)[:20])
    raise Refused(f"Give the name of a note: {names}." if names else "There are no notes yet.")


def _search(use: Use, query: str) -> str:
    if not query.strip():
        raise Refused("search needs a query: a few words that the note holds.")
    hits = search.rank_texts(query, dict(use.session.notes.values_list("name", "content")))
    return "\n\n".join(f"{name}: {passage}" for name, passage in hits) or "No note matches."


def _page(use: Use, text: str, offset: int) -> Outcome:
    if offset and offset >= len(text):
        raise Refused(f"There are only {len(text)} characters. Use a smaller offset.")
    page = tokens.head(text[offset:], max(use.room - FOOTER_TOKENS, FOOTER_TOKENS))
    end = offset + len(page)
    more = f"\n[{len(text) - end} more characters: call again with offset={end}]"
    return Outcome(page + (more if end < len(text) else ""))


NOTES = Tool(
    spec(
        "notes",
        "Your notes, which cross into every new window. write and append need name and content.",
        "action",
        action=one_of(*get_args(Action)),
        name=STRING,
        content=STRING,
        query=STRING,
        offset=INTEGER,
    ),
    Arguments,
    run,
)
