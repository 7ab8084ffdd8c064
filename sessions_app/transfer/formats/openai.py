"""OpenAI chat messages: `{"messages": [...]}`, several of those, or the bare list."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct, convert

from sessions_app.context.events import Assistant, ToolResult, User
from sessions_app.context.parts import Reasoning
from sessions_app.transfer.conversation import SYSTEM, Conversation, Said
from sessions_app.transfer.documents import Document

from . import blocks

NAME = "OpenAI messages"


class Function(Struct):
    name: str
    arguments: Any = None
    input: Any = None  # of a custom tool


class Call(Struct):
    id: str | int | None = None
    function: Function | None = None
    custom: Function | None = None


class Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Any = None
    name: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: Any = None  # as OpenRouter, Ollama and vLLM name it
    tool_calls: list[Call] | None = None
    function_call: Function | None = None
    tool_call_id: str | int | None = None
    created_at: Any = None
    timestamp: Any = None


def recognises(record: dict[str, Any]) -> bool:
    return "messages" in record or "role" in record


def read(document: Document) -> Iterator[Conversation]:
    records = document.records()
    first = next(records)
    if isinstance(first, dict) and "messages" not in first:
        yield _conversation({"messages": document.records()})
    else:
        yield _conversation(first)
        yield from map(_conversation, records)


def _conversation(record: Any) -> Conversation:
    conversation = Conversation()
    conversation.messages = _messages(record, conversation)
    return conversation


def _messages(record: Any, conversation: Conversation) -> Iterator[Said]:
    messages = convert(record, dict[str, Any]).get("messages")
    checked: Iterable[Any] = messages if isinstance(messages, Iterator) else convert(messages, list)
    for message in checked:
        yield from _read(convert(message, Message), conversation)
    conversation.title = blocks.string(record.get("title"))
    conversation.left_out["tool definitions"] += len(blocks.listed(record.get("tools")))
    conversation.left_out["system prompts outside the messages"] += bool(record.get("system"))


def _read(message: Message, conversation: Conversation) -> Iterator[Said]:
    at = conversation.date(message.created_at or message.timestamp)
    left_out, name = conversation.left_out, message.name or ""
    match message.role:
        case "system" | "developer":
            yield User(text=blocks.text_of(message.content, left_out), at=at, name=SYSTEM)
        case "user":
            yield from blocks.from_user(message.content, at, left_out, name)
        case "tool" | "function":
            text = blocks.output_of(message.content, left_out)
            call_id = blocks.string(message.tool_call_id)
            yield ToolResult(call_id=call_id, name=name, text=text, at=at)
        case "assistant":
            content = blocks.listed(message.content) + blocks.listed(message.refusal)
            parts = [blocks.part_of(block, left_out) for block in content]
            parts.append(
                Reasoning(text=message.reasoning_content or blocks.string(message.reasoning))
            )
            for call in [*(message.tool_calls or ()), Call(function=message.function_call)]:
                if tool := call.function or call.custom:
                    parts.append(blocks.call(call.id, tool.name, tool.arguments or tool.input))
                elif call.id is not None:
                    left_out["tool calls with no function"] += 1
            yield Assistant(parts=tuple(parts), at=at, name=name)
