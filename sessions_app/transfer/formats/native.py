"""Our own JSON Lines: a header, then a line for each stored file, then one for each event."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct, convert

from sessions_app.context.codec import check_version
from sessions_app.transfer.documents import Document

NAME = "Rollover"


class Settings(Struct, kw_only=True):
    """The fields of a session that travel. Its owner, workspace and lease do not."""

    title: str
    preset: str
    active_at: datetime
    model: str
    context_window: int | None
    instructions: str
    temperature: float | None
    reasoning_effort: str
    output_limit: int | None
    cache_lifetime: str


class Header(Struct, kw_only=True, tag_field="kind", tag="rollover_export"):
    version: int
    session: Settings
    # The counts show a file that was cut between two lines.
    blobs: int
    events: int


class StoredFile(Struct, kw_only=True, tag_field="kind", tag="blob"):
    digest: str
    text: str
    data: bytes  # as Base64


class _Versioned(Struct):
    version: Annotated[int, Meta(ge=1)]


def header_of(document: Document) -> Header | None:
    match next(document.records(), None):
        case {"kind": "rollover_export"} as record:
            # First, since a newer header may not have this shape.
            check_version(convert(record, _Versioned).version)
            return convert(record, Header)
        case _:
            return None
