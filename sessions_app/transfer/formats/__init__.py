"""One module for each app's format. A file is recognised by its content, never by its name."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Protocol

from sessions_app.transfer.conversation import Conversation
from sessions_app.transfer.documents import Document

from . import chatgpt, claude_ai, claude_code, codex, open_webui, openai

# A log may open with many records of bookkeeping.
_RECORDS_TO_TRY = 1000


class Format(Protocol):
    NAME: str

    def recognises(self, record: dict[str, Any]) -> bool: ...

    def read(self, document: Document) -> Iterator[Conversation]: ...


# The loosest test comes last.
FORMATS: tuple[Format, ...] = (chatgpt, claude_ai, claude_code, codex, open_webui, openai)


def recognise(document: Document) -> Format | None:
    for record in islice(document.records(), _RECORDS_TO_TRY):
        for format in FORMATS:
            if isinstance(record, dict) and format.recognises(record):
                return format
    return None
