"""Claude.ai's conversations.json. Newer exports link each message to its parent."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from sessions_app.transfer.conversation import OTHER_BRANCHES, Conversation, Said, branch, joined
from sessions_app.transfer.documents import Document

from . import blocks

NAME = "Claude.ai"


class File(Struct):
    file_name: str | None = None
    extracted_content: str | None = None


class Message(Struct):
    sender: str
    uuid: str = ""
    parent_message_uuid: str | None = None
    text: str | None = None
    content: Any = None
    created_at: Any = None
    attachments: list[File] | None = None
    files: list[File] | None = None


class Chat(Struct):
    chat_messages: list[Message]
    name: str | None = None
    current_leaf_message_uuid: str | None = None


def recognises(record: dict[str, Any]) -> bool:
    return "chat_messages" in record


def read(document: Document) -> Iterator[Conversation]:
    for record in document.records():
        chat = convert(record, Chat)
        conversation = Conversation(title=chat.name or "")
        active = _active(chat)
        conversation.left_out[OTHER_BRANCHES] += len(chat.chat_messages) - len(active)
        conversation.messages = joined(_messages(active, conversation))
        yield conversation


def _active(chat: Chat) -> list[Message]:
    by_id = {message.uuid: message for message in chat.chat_messages}
    parents = {key: message.parent_message_uuid for key, message in by_id.items()}
    if not any(parent in by_id for parent in parents.values()):
        return chat.chat_messages
    # A message from before the links began follows the one above it.
    for above, key in zip(by_id, list(by_id)[1:], strict=False):
        parents[key] = parents[key] or above
    path = branch(parents, chat.current_leaf_message_uuid)
    return [by_id[key] for key in path or branch(parents, chat.chat_messages[-1].uuid)]


def _messages(messages: list[Message], conversation: Conversation) -> Iterator[Said]:
    left_out = conversation.left_out
    for message in messages:
        at = conversation.date(message.created_at)
        # `text` repeats the blocks, with a placeholder for each tool call.
        content = [
            block
            for block in blocks.listed(message.content or message.text)
            if not (isinstance(block, dict) and block.get("type") == "token_budget")
        ]
        if message.sender == "assistant":
            yield from blocks.from_assistant(content, at, left_out)
            continue
        attached = message.attachments or []
        names = {file.file_name for file in attached}
        files = attached + [file for file in message.files or () if file.file_name not in names]
        content += [blocks.attachment(f.file_name, f.extracted_content, left_out) for f in files]
        yield from blocks.from_user(content, at, left_out)
