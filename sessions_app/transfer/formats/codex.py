"""A Codex rollout: the items sent to the model, among records that repeat them for the screen."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from sessions_app.transfer.conversation import (
    APP_CONTEXT,
    OTHER_BRANCHES,
    SUMMARIES,
    Conversation,
    Said,
    joined,
)
from sessions_app.transfer.documents import Document

from . import blocks, codex_files
from .responses import from_item

NAME = "Codex"

# What Codex itself puts in the user's role.
_INJECTED = re.compile(
    r"\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|skill|turn_aborted"
    r"|subagent_notification|recommended_plugins|codex_internal_context|goal_context)[ >])"
)


def recognises(record: dict[str, Any]) -> bool:
    wrapped = "payload" in record and record.get("type") in ("session_meta", "response_item")
    return wrapped or record.get("record_type") == "state"


def read(document: Document) -> Iterator[Conversation]:
    if codex_files.is_continued(document):
        return
    conversation = Conversation()
    conversation.messages = joined(_messages(document, conversation))
    yield conversation


def _typed(item: dict[str, Any]) -> list[Any]:
    """The blocks of a message in the user's role that the user wrote."""
    return [
        block
        for block in blocks.listed(item.get("content"))
        if not (isinstance(block, dict) and _INJECTED.match(blocks.string(block.get("text"))))
    ]


def _rolled_back(document: Document) -> set[int]:
    """The numbers of the records in turns that the user took back."""
    turns: list[list[int]] = []
    undone: set[int] = set()
    for number, record in enumerate(codex_files.records(document, Counter())):
        match record:
            case {"type": "response_item", "payload": {"role": "user"} as item} if _typed(item):
                turns.append([number])
            case {"type": "response_item"} if turns:
                turns[-1].append(number)
            case {"payload": {"type": "thread_rolled_back", "num_turns": int(count)}} if count > 0:
                undone.update(*turns[-count:])
                del turns[-count:]
    return undone


def _messages(document: Document, conversation: Conversation) -> Iterator[Said]:
    undone, left_out = _rolled_back(document), conversation.left_out
    model, timestamp = "", None
    for number, record in enumerate(codex_files.records(document, left_out)):
        timestamp = record.get("timestamp") or timestamp
        match record:
            case _ if number in undone:
                left_out[OTHER_BRANCHES] += 1
            case {"type": "turn_context", "payload": {"model": str(name)}}:
                model = name
            case {"payload": {"type": "thread_name_updated", "thread_name": str(title)}}:
                conversation.title = title
            case {"type": "compacted"}:
                left_out[SUMMARIES] += 1
            case {"type": "response_item", "payload": {"role": "developer" | "system"}}:
                left_out[APP_CONTEXT] += 1
            case {"type": "response_item", "payload": {"role": "user"} as item}:
                typed = _typed(item)
                injected = len(blocks.listed(item.get("content"))) - len(typed)
                left_out[APP_CONTEXT] += injected
                if typed:
                    yield from blocks.from_user(typed, conversation.date(timestamp), left_out)
            case {"type": "response_item", "payload": item}:
                yield from from_item(item, conversation.date(timestamp), left_out, model)
