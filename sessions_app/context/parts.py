"""The pieces that messages are made of."""

from typing import Any

from msgspec import Struct


class Value(Struct, frozen=True, kw_only=True):
    """Stored as JSON with every field, so a changed default never alters an old log."""


class ReplyPart(Value, frozen=True, kw_only=True, tag_field="type"):
    # What the provider needs back with this part, such as a signature. Only llm/ looks inside.
    opaque: dict[str, Any] = {}


class Text(ReplyPart, frozen=True, tag="text"):
    text: str


class Reasoning(ReplyPart, frozen=True, tag="reasoning"):
    text: str


class ToolCall(ReplyPart, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: str  # JSON text, so that key order survives any database


Part = Text | Reasoning | ToolCall


class FileRef(Value, frozen=True, kw_only=True):
    """One version of a session's file. `digest` names its stored bytes."""

    name: str
    digest: str
    media_type: str
    size: int
    pages: int = 0
    tokens: int = 0  # of a document's text, or what an image costs

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


class ToolSpec(Value, frozen=True, kw_only=True):
    name: str
    description: str
    parameters: dict[str, Any]
    server: str = ""  # the MCP server that offers it


class Usage(Value, frozen=True, kw_only=True):
    """A provider's report. `input` includes `cached`, and `output` includes `reasoning`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    reasoning: int = 0
    cost: float | None = None  # US dollars, where prices are known

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cached=self.cached + other.cached,
            reasoning=self.reasoning + other.reasoning,
            cost=self.cost if other.cost is None else (self.cost or 0) + other.cost,
        )
