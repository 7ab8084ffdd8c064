"""What is sent to a model, in no provider's format."""

from hashlib import sha256

import msgspec

from .events import Assistant, Checkpoint, Message, Notice, Setup, ToolResult, User
from .parts import FileRef, Value


class Prompt(Value, frozen=True):
    """A user-role message, whoever wrote it."""

    text: str
    images: tuple[FileRef, ...] = ()


Entry = Prompt | Assistant | ToolResult


class Request(Value, frozen=True, kw_only=True):
    setup: Setup
    messages: tuple[Entry, ...]
    room: int | None = None  # tokens that the model's window has left for the reply

    @property
    def digest(self) -> str:
        """A hash of the system prompt, tools and messages. Its form is part of the log format."""
        tools = [(tool.name, tool.description, tool.parameters) for tool in self.setup.tools]
        messages = [_canonical(entry) for entry in self.messages]
        return sha256(msgspec.json.encode((self.setup.system_prompt, tools, messages))).hexdigest()


def _canonical(entry: Entry) -> tuple[object, ...]:
    match entry:
        case Prompt():
            return "user", entry.text, [image.digest for image in entry.images]
        case Assistant():
            return "assistant", [msgspec.structs.astuple(part) for part in entry.parts]
        case ToolResult():
            return "tool", entry.call_id, entry.name, entry.visible, entry.failed


def as_entry(message: Message | Checkpoint) -> Entry:
    match message:
        case Assistant() | ToolResult():
            return message
        case User():
            return Prompt(message.visible, message.images)
        case Checkpoint():
            return Prompt(message.text, message.images)
        case Notice():
            return Prompt(message.text)
        case _:
            return Prompt(message.visible)
