"""Open WebUI's chat export: a tree of messages, with the current one marked."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import DecodeError, Struct, convert, json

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
from .responses import from_item

NAME = "Open WebUI"

# Before `output`, reasoning and tool calls were kept as markup in the reply's text.
_DETAILS = re.compile(
    r'<details type="(reasoning|tool_calls|code_interpreter)"([^<>]*)>\s*'
    r"(?:<summary>[^<]*</summary>)?"
    r"((?:(?!</?details).)*+)</details>",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r' (\w+)="([^"]*)"')


class Message(Struct, rename="camel"):
    role: str = ""
    parent_id: str | None = None
    content: Any = None
    output: list[Any] | None = None
    files: list[Any] | None = None
    model: str | None = None
    timestamp: Any = None


class History(Struct, rename="camel"):
    messages: dict[str, Message] = {}
    current_id: str | None = None


class Chat(Struct):
    title: str | None = None
    history: History | None = None
    messages: list[Message] | None = None
    params: dict[str, Any] | None = None
    system: str | None = None


class Entry(Struct):
    chat: Chat
    title: str | None = None


def recognises(record: dict[str, Any]) -> bool:
    match record:
        case {"chat": {"history": _} | {"messages": _}} | {"history": {"currentId": _}}:
            return True
        case _:
            return False


def read(document: Document) -> Iterator[Conversation]:
    for record in document.records():
        if isinstance(record, dict) and "chat" not in record:
            record = {"chat": record | {"messages": None}}  # a chat with no wrapper
        entry = convert(record, Entry)
        conversation = Conversation(title=entry.title or entry.chat.title or "")
        conversation.messages = joined(_messages(entry.chat, conversation))
        yield conversation


def _active(chat: Chat, left_out: Tally) -> list[Message]:
    if not (chat.history and (tree := chat.history.messages)):
        return chat.messages or []
    parents = {key: message.parent_id for key, message in tree.items()}
    path = branch(parents, chat.history.current_id) or branch(parents, next(reversed(tree)))
    left_out[OTHER_BRANCHES] += len(tree) - len(path)
    return [tree[key] for key in path]


def _messages(chat: Chat, conversation: Conversation) -> Iterator[Said]:
    left_out = conversation.left_out
    if system := (chat.params or {}).get("system") or chat.system:
        yield User(text=blocks.string(system), name=SYSTEM)
    for message in _active(chat, left_out):
        at, model = conversation.date(message.timestamp), message.model or ""
        files = [_file(file, left_out) for file in message.files or ()]
        if message.role != "assistant":
            name = SYSTEM if message.role == "system" else ""
            yield from blocks.from_user(blocks.listed(message.content) + files, at, left_out, name)
            continue
        for item in message.output or ():
            yield from from_item(item, at, left_out, model)
        if not message.output:
            yield from _from_markup(blocks.text_of(message.content, left_out), at, model)
        yield from blocks.from_assistant(files, at, left_out, model)


def _file(file: Any, left_out: Tally) -> Any:
    match file:
        case {"file": {"data": {"content": str(text)}}} | {"content": str(text)}:
            return blocks.attachment(blocks.string(file.get("name")), text, left_out)
        case {"name": str(name)}:
            return blocks.attachment(name, None, left_out)
        case _:
            return file


def _from_markup(text: str, at: datetime, model: str) -> Iterator[Said]:
    def piece(part: Part) -> Assistant:
        return Assistant(parts=(part,), at=at, model=model)

    end = 0
    for details in _DETAILS.finditer(text):
        yield piece(Text(text=text[end : details.start()].strip()))
        end = details.end()
        kind, attributes, body = details.groups()
        if kind == "reasoning":
            yield piece(Reasoning(text=html.unescape(re.sub(r"(?m)^> ?", "", body)).strip()))
            continue
        fields = {name: _unquoted(value) for name, value in _ATTRIBUTE.findall(attributes)}
        if kind == "code_interpreter":
            call, result = blocks.call(None, kind, {"code": body.strip()}), fields.get("output", "")
        else:
            call = blocks.call(None, fields.get("name"), fields.get("arguments"))
            result = fields.get("result") or body.strip()
        yield piece(call)
        yield ToolResult(call_id="", name="", text=result, at=at)
    yield piece(Text(text=text[end:].lstrip() if end else text))


def _unquoted(value: str) -> str:
    value = html.unescape(value)
    with suppress(DecodeError, UnicodeError):
        return json.decode(value, type=str)
    return value
