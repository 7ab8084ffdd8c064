"""ChatGPT's conversations.json: each conversation is a tree, with its current node marked."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from msgspec import Struct, convert
from msgspec.structs import replace

from sessions_app.context.events import Assistant, ToolResult, User
from sessions_app.context.parts import Part, Reasoning, Text
from sessions_app.transfer.conversation import (
    OTHER_BRANCHES,
    SYSTEM,
    Conversation,
    Said,
    Tally,
    branch,
    joined,
)
from sessions_app.transfer.documents import Document

from . import blocks

NAME = "ChatGPT"

# Citations and other widgets stand in the text between private-use characters.
_WIDGET = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")
# Where the kinds of content other than `parts` keep their text.
_TEXT_FIELDS = ("title", "url", "text", "result", "content", "user_profile", "user_instructions")


class Author(Struct):
    role: str
    name: str | None = None


class Attachment(Struct):
    name: str | None = None
    mime_type: str | None = None


class Metadata(Struct):
    model_slug: str | None = None
    is_visually_hidden_from_conversation: bool | None = None
    attachments: list[Attachment] | None = None
    content_references: list[Any] | None = None


class Message(Struct):
    author: Author
    content: dict[str, Any] | None = None
    create_time: Any = None
    recipient: str | None = None
    metadata: Metadata | None = None


class Node(Struct):
    parent: str | None = None
    message: Message | None = None


class Chat(Struct):
    mapping: dict[str, Node]
    current_node: str | None = None
    title: str | None = None
    create_time: Any = None


def recognises(record: dict[str, Any]) -> bool:
    return "mapping" in record


def read(document: Document) -> Iterator[Conversation]:
    for record in document.records():
        chat = convert(record, Chat)
        conversation = Conversation(title=chat.title or "")
        conversation.messages = joined(_one_result_a_call(_messages(chat, conversation)))
        yield conversation


def _messages(chat: Chat, conversation: Conversation) -> Iterator[Said]:
    parents = {key: node.parent for key, node in chat.mapping.items()}
    forks = set(parents.values())
    last_leaf = next((key for key in reversed(parents) if key not in forks), None)
    path = branch(parents, chat.current_node) or branch(parents, last_leaf)
    active = [message for key in path if (message := chat.mapping[key].message)]
    total = sum(node.message is not None for node in chat.mapping.values())
    conversation.left_out[OTHER_BRANCHES] += total - len(active)
    at = chat.create_time
    for message in active:
        at = message.create_time or at
        if said := _read(message, conversation.left_out):
            yield replace(said, at=conversation.date(at))


def _read(message: Message, left_out: Tally) -> Said | None:
    content, metadata = message.content or {}, message.metadata or Metadata()
    kind, role = content.get("content_type"), message.author.role
    text = _text(content, metadata, left_out)
    if role == "tool":
        return ToolResult(call_id="", name=message.author.name or "", text=text)
    if kind == "user_editable_context":
        return User(text=text, name=SYSTEM)
    if kind == "reasoning_recap":  # "Thought for 8 seconds"
        return None
    if metadata.is_visually_hidden_from_conversation or kind == "model_editable_context":
        left_out["hidden messages"] += bool(text or content.get("model_set_context"))
        return None
    if role == "system":
        return User(text=text, name=SYSTEM) if text else None
    if role == "user":
        files = [
            blocks.attachment(file.name, None, left_out)
            for file in metadata.attachments or ()
            if not (file.mime_type or "").startswith("image/")  # those are among the parts
        ]
        return User(text=blocks.paragraphs(text, *files))
    part: Part = Reasoning(text=text) if kind == "thoughts" else Text(text=text)
    if message.recipient not in (None, "all"):
        part = blocks.call(None, message.recipient, text)
    return Assistant(parts=(part,), model=metadata.model_slug or "")


def _text(content: dict[str, Any], metadata: Metadata, left_out: Tally) -> str:
    sections = [content, *(t for t in blocks.listed(content.get("thoughts")) if type(t) is dict)]
    text = blocks.paragraphs(
        blocks.text_of(content.get("parts"), left_out),
        *(blocks.string(section.get(name)) for section in sections for name in _TEXT_FIELDS),
    )
    plain = {
        blocks.string(reference.get("matched_text")): blocks.string(reference.get("alt"))
        for reference in metadata.content_references or ()
        if isinstance(reference, dict)
    }
    return _WIDGET.sub(lambda widget: plain.get(widget[0], ""), text)


def _one_result_a_call(messages: Iterable[Said]) -> Iterator[Said]:
    """The browser answers one call with a node for each page."""
    for tool, run in groupby(messages, lambda m: m.name if isinstance(m, ToolResult) else None):
        first, *rest = run
        if tool is not None and isinstance(first, ToolResult):
            yield replace(first, text=blocks.paragraphs(first.text, *(m.text for m in rest)))
        else:
            yield from (first, *rest)
