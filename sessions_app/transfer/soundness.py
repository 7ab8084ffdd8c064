"""Checks that a log from outside is one that the app could have written and can go on from."""

import math
import re
from collections.abc import Container, Iterable, Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import astuple

from sessions_app.context.errors import Refused
from sessions_app.context.events import (
    Approval,
    ApprovalRequest,
    Assistant,
    Checkpoint,
    Delivery,
    Event,
    Message,
    NoteWrite,
    Notice,
    Rewind,
    Setup,
    Standing,
    ToolResult,
    User,
)
from sessions_app.context.parts import FileRef
from sessions_app.context.rewind import rewind_from
from sessions_app.context.room import check_prefix_fits
from sessions_app.context.state import State
from sessions_app.store import notes
from sessions_app.store.log import Log

MAX_USED_TOKENS = 2**31 - 1  # what the column holds
MAX_NUMBER = 2**53
MAX_DEPTH = 100
_FILE_NAME = re.compile(r"[^\x00-\x1f]+")
# An image is shown inline, so it may only be of a kind that holds no script.
_MEDIA_TYPE = re.compile(r"image/(png|jpeg|gif|webp)|(?!image/)[a-z]+/[\w.+-]+", re.ASCII)


def restore(log: Log, event: Event, digests: Container[str]) -> None:
    """Add `event` if it may come next, in a session that has the files with these digests."""
    seq = log.next_seq
    fault = next(faults_in(event, digests), None) or _fault_of_place(event, log.state)
    if not fault:
        log.restore(event)
        fault = _fault_of_outcome(event, log.state)
    if fault:
        raise Refused(f"The log is damaged at event {seq:,}: {fault}. Export the session again.")


def faults_in(value: object, digests: Container[str] = ()) -> Iterator[str]:
    match value:
        case int() | float() if not 0 <= value < MAX_NUMBER:
            yield "a number is out of range"
        case datetime() if not (value.tzinfo and 1000 < value.year < 9999):
            yield "a date is out of range or has no time zone"
        case dict() if not _is_plain(value, MAX_DEPTH):
            yield f"a value is not JSON, or is nested over {MAX_DEPTH} levels deep"
        case tuple():
            for item in value:
                yield from faults_in(item, digests)
        case Struct():
            yield from faults_in(astuple(value), digests)
            yield from _faults_of_kind(value, digests)


def _is_plain(value: object, depth: int) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(item, depth - 1) for item in items)
    return not isinstance(value, float) or math.isfinite(value)


def _faults_of_kind(value: Struct, digests: Container[str]) -> Iterator[str]:
    match value:
        case FileRef() if value.digest not in digests:
            yield "it names a file that the export does not hold"
        case FileRef() if not (
            _FILE_NAME.fullmatch(value.name) and _MEDIA_TYPE.fullmatch(value.media_type)
        ):
            yield "a file's name or type is not allowed"
        case Setup() if not value.tokens or 0 in (value.context_window, value.model_window):
            yield "a setup has no size"
        case Setup():
            check_prefix_fits(value)
        case Standing() if not (value.setup and 0.01 < value.scale < 100):
            yield "a checkpoint lacks its setup or scale"
        case Checkpoint() if not _is_paired(value.tail):
            yield "a checkpoint parts a tool call from its result"
        case Assistant() if len({call.id for call in value.calls} - {""}) < len(value.calls):
            yield "a tool call has no id of its own"
        case NoteWrite() if value.name != notes.clean_name(value.name):
            yield "a note's name is not allowed"
        case NoteWrite(content=str(content)) if len(content) > notes.MAX_NOTE_CHARS:
            yield "a note is too long"


def _is_paired(messages: Iterable[Message]) -> bool:
    unanswered: set[str] = set()
    for message in messages:
        if isinstance(message, ToolResult) and message.call_id in unanswered:
            unanswered.remove(message.call_id)
        elif unanswered or isinstance(message, ToolResult):
            return False
        elif isinstance(message, Assistant):
            unanswered = {call.id for call in message.calls}
    return not unanswered


def _fault_of_place(event: Event, state: State) -> str | None:
    if (event.seq, event.window) != (state.seq + 1, state.window + isinstance(event, Checkpoint)):
        return "it is missing or out of order"
    match event:
        case User() | Assistant() | Notice() | Checkpoint() if not state.standing.setup:
            return "it comes before any setup"
        case User(queued=False) | Assistant() | Notice() | Checkpoint() | Delivery() | Rewind() if (
            state.unanswered
        ):
            return "a tool call before it has no result"
        case ToolResult() if all(call.id != event.call_id for call in state.unanswered):
            return "it answers no tool call"
        case ApprovalRequest() if event.call not in state.unanswered:
            return "it asks about no open tool call"
        case Approval() if all(asked.call.id != event.call_id for asked in state.approvals):
            return "it approves what nobody asked about"
        case Rewind() if set(event.seqs) - set(rewind_from(state, event.first_seq).seqs):
            return "it takes back the wrong events"
    return None


def _fault_of_outcome(event: Event, state: State) -> str | None:
    if isinstance(event, Rewind) and not _is_paired(state.surface):
        return "it parts a tool call from its result"
    return "no window is that large" if state.used > MAX_USED_TOKENS else None
