"""A Claude Code session: one record a line, each naming its parent."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import UNSET, Struct, UnsetType, convert

from sessions_app.transfer.conversation import (
    APP_CONTEXT,
    OTHER_BRANCHES,
    SUMMARIES,
    Conversation,
    Said,
    branch,
    joined,
)
from sessions_app.transfer.documents import Document

from . import blocks

NAME = "Claude Code"

_INJECTED = re.compile(
    r"\s*<(ide_opened_file|system-reminder|local-command-caveat)>(?:(?!</\1>).)*+</\1>\s*",
    re.DOTALL,
)
_COMMAND = re.compile(
    r"(?:<command-message>[^<]*</command-message>\s*)?<command-name>([^<]*)</command-name>\s*"
    r"(?:<command-message>[^<]*</command-message>\s*)?(?:<command-args>(.*)</command-args>\s*)?",
    re.DOTALL,
)


class Message(Struct):
    id: str | None = None
    model: str | None = None
    content: Any = None


class Record(Struct, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | UnsetType | None = UNSET
    logical_parent_uuid: str | None = None  # bridges a compaction
    is_sidechain: bool | None = None
    is_meta: bool | None = None  # such as the text of a skill or a command
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    timestamp: Any = None
    message: Any = None
    attachment: Any = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: Any = None
    leaf_uuid: str | None = None

    def spoken(self) -> Message | None:
        match self.type, self.attachment:
            case "user" | "assistant", _:
                return convert(self.message, Message)
            case "attachment", {"type": "queued_command", "prompt": prompt}:
                return Message(content=prompt)  # typed while a turn was running
            case _:
                return None


def recognises(record: dict[str, Any]) -> bool:
    return "parentUuid" in record or ("message" in record and record.get("type") == "user")


def read(document: Document) -> Iterator[Conversation]:
    conversation = Conversation()
    conversation.messages = joined(_messages(document, conversation))
    yield conversation


def _records(document: Document) -> Iterator[tuple[str, Record]]:
    """Each record once, with its id. A resumed session may repeat its earlier ones."""
    seen = set()
    for number, value in enumerate(document.records()):
        record = convert(value, Record)
        if (key := record.uuid or str(number)) not in seen:
            seen.add(key)
            yield key, record


def _active(document: Document) -> set[str]:
    parents: dict[str, str | None] = {}
    replies: dict[str, str] = {}  # the API message that a record is a block of
    results: set[str] = set()
    above: dict[bool, str] = {}
    leaves: dict[bool, str] = {}
    for key, record in _records(document):
        side, message = bool(record.is_sidechain), record.spoken()
        if not (message or record.uuid):
            continue
        parent = record.logical_parent_uuid or record.parent_uuid
        # A parent that was never written must not cut off everything before it.
        known = parent is None or parent in parents
        parents[key] = (parent or None) if known else above.get(side)
        above[side] = key
        if message:
            leaves[side] = key
            if message.id:
                replies[key] = message.id
            elif any(map(blocks.is_result, blocks.listed(message.content))):
                results.add(key)
    active = set(branch(parents, leaves.get(False) or leaves.get(True)))
    # Parallel calls fork the tree: each block of a reply has its own result as a child.
    active_replies = {replies[key] for key in active & replies.keys()}
    active.update(key for key, reply in replies.items() if reply in active_replies)
    active.update(key for key in parents if key in results and parents[key] in active)
    return active


def _messages(document: Document, conversation: Conversation) -> Iterator[Said]:
    active, left_out = _active(document), conversation.left_out
    chosen_title = ""
    for key, record in _records(document):
        chosen_title = record.custom_title or chosen_title
        summary = blocks.string(record.summary) if record.leaf_uuid in active else ""
        conversation.title = chosen_title or record.ai_title or summary or conversation.title
        if not (message := record.spoken()):
            left_out["records of other kinds"] += isinstance(record.message, dict)
            continue
        at = conversation.date(record.timestamp)
        if key not in active:
            left_out["messages of subagents" if record.is_sidechain else OTHER_BRANCHES] += 1
        elif record.is_compact_summary:
            left_out[SUMMARIES] += 1
        elif record.is_api_error_message:
            left_out["error reports"] += 1
        elif record.type == "assistant":
            yield from blocks.from_assistant(message.content, at, left_out, message.model or "")
        else:
            content = [_as_typed(block) for block in blocks.listed(message.content)]
            left_out[APP_CONTEXT] += content.count(None)
            if typed := [block for block in content if block is not None]:
                by_app = record.is_meta or str(typed[0]).startswith("<task-notification>")
                yield from blocks.from_user(typed, at, left_out, NAME if by_app else "")


def _as_typed(block: Any) -> Any:
    """A block as the user wrote it, or None if the app did."""
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            if _INJECTED.fullmatch(text):
                return None
            if command := _COMMAND.fullmatch(text):
                return " ".join(filter(None, command.groups()))
    return block
