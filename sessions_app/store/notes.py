"""A session's notes as they stand, and their limits."""

import io
import zipfile

from django.utils.translation import gettext as _

from sessions_app.context import tokens
from sessions_app.context.errors import Conflict, Refused
from sessions_app.context.events import Author, NoteWrite
from sessions_app.context.sections import NoteView
from sessions_app.models import Note, Session

MAX_NOTES = 200
MAX_NOTE_CHARS = 100_000
MAX_NAME_CHARS = 100


def clean_name(name: str) -> str:
    name = name.strip()
    if not name or len(name) > MAX_NAME_CHARS or not name.isprintable():
        raise Refused(
            _("A note's name is one line of 1 to %(limit)d characters.") % {"limit": MAX_NAME_CHARS}
        )
    return name


def find(session: Session, name: str) -> Note | None:
    return session.notes.filter(name=clean_name(name)).first()


def checked_write(
    session: Session, name: str, content: str | None, replaces: int | None, by: Author
) -> NoteWrite:
    """The event for a write, if it is within the limits."""
    if content is not None and len(content) > MAX_NOTE_CHARS:
        raise Refused(
            _("That note would have %(size)d characters, and the limit is %(limit)d. Split it.")
            % {"size": len(content), "limit": MAX_NOTE_CHARS}
        )
    if replaces is None and session.notes.count() >= MAX_NOTES:
        raise Refused(
            _("A session holds at most %(limit)d notes. Delete or merge some first.")
            % {"limit": MAX_NOTES}
        )
    return NoteWrite(name=clean_name(name), content=content, replaces=replaces, by=by)


def overwrite(session: Session, name: str, content: str | None) -> NoteWrite:
    """The app's own write, for a caller that holds the session."""
    return NoteWrite(name=name, content=content, replaces=_version(session, name), by="app")


def _version(session: Session, name: str) -> int | None:
    return session.notes.filter(name=name).values_list("seq", flat=True).first()


def record(session: Session, write: NoteWrite) -> None:
    """Bring the table up to `write`, unless somebody else wrote since its writer looked."""
    if _version(session, write.name) != write.replaces:
        raise Conflict(
            _("The note “%(name)s” has changed since it was read. Read it again, then write.")
            % {"name": write.name}
        )
    current = session.notes.filter(name=write.name)
    if write.content is None:
        current.delete()
        return
    values = {"seq": write.seq, "content": write.content, "tokens": tokens.count(write.content)}
    if write.replaces is None:
        session.notes.create(name=write.name, **values)
    else:
        current.update(**values)


def views(session: Session, max_tokens: int) -> list[NoteView]:
    """Every note, most recently changed first, with the content of those within `max_tokens`."""
    sizes = list(session.notes.values_list("name", "tokens"))
    small = session.notes.filter(tokens__lte=max_tokens).values_list("name", "content")
    contents = dict(small) if sizes else {}
    return [NoteView(name, size, contents.get(name)) for name, size in sizes]


def file_name(note: Note) -> str:
    """A name that is safe to save under on any system."""
    safe = "".join("_" if char in '/\\:*?"<>|' else char for char in note.name).lstrip(".")
    return f"{safe.removesuffix('.md') or 'note'}.md"


def as_zip(session: Session) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        taken: set[str] = set()
        for note in session.notes.all():
            name = file_name(note)
            name = f"{note.seq}-{name}" if name.casefold() in taken else name
            taken.add(name.casefold())
            archive.writestr(name, note.content)
    return buffer.getvalue()
