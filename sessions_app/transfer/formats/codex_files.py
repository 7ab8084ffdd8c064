"""The files of one Codex thread. After a revert or a fork, it goes on in a new one.

That file names the one before it, whose name ends with its id, and how much of it still counts.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from sessions_app.transfer.conversation import OTHER_BRANCHES, Tally
from sessions_app.transfer.documents import Document

MISSING = "earlier files of a conversation, which must come in the same zip"


class Base(Struct):
    thread_id: str  # the earlier file's id
    end_ordinal_exclusive: int

    def is_in(self, document: Document) -> bool:
        return document.name.lower().removesuffix(".zst").endswith(f"{self.thread_id}.jsonl")


class Opening(Struct):
    id: str = ""  # the thread's
    history_base: Base | None = None


def _opening(document: Document) -> Opening:
    match next(document.records(), None):
        case {"type": "session_meta", "payload": payload}:
            return convert(payload, Opening)
    return Opening()


def is_continued(document: Document) -> bool:
    """Whether a later file of the same thread, in the same zip, will bring this one in."""
    mark = f"-{_opening(document).id}_"
    later = (other for other in document.siblings if mark in other.name and other is not document)
    return any((base := _opening(other).history_base) and base.is_in(document) for other in later)


def records(document: Document, left_out: Tally) -> Iterator[dict[str, Any]]:
    """The thread's records from its start."""
    ends: dict[Document, int] = {}
    current = document
    while base := _opening(current).history_base:
        earlier = next(filter(base.is_in, document.siblings), None)
        if earlier is None or earlier in ends or earlier is document:
            left_out[MISSING] += 1
            break
        ends[earlier], current = base.end_ordinal_exclusive, earlier
    for earlier, end in reversed(ends.items()):
        with earlier.placing_faults():
            for record in _own_records(earlier):
                if convert(record.get("ordinal") or 0, int) < end:
                    yield record
                else:
                    left_out[OTHER_BRANCHES] += record.get("type") == "response_item"
    yield from _own_records(document)


def _own_records(document: Document) -> Iterator[dict[str, Any]]:
    for value in document.records():
        record = convert(value, dict[str, Any])
        # The first releases wrote the items bare.
        bare = "type" in record and "payload" not in record
        yield {"type": "response_item", "payload": record} if bare else record
