"""A request as the provider saw it, in no protocol's format."""

import json
from dataclasses import dataclass, field
from functools import lru_cache

from sessions_app.context import tokens

from .steps import Call

IMAGE_TOKENS = 85

count = lru_cache(maxsize=20_000)(tokens.count)


@dataclass
class Message:
    role: str  # "user", "assistant" or "tool"
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    call_id: str | None = None
    reasoning: str = ""
    images: int = 0

    @property
    def tokens(self):
        calls = sum(10 + count(call.name + call.arguments) for call in self.calls)
        return 4 + count(self.text) + count(self.reasoning) + calls + self.images * IMAGE_TOKENS


@dataclass
class Received:
    protocol: str  # "chat", "responses", "anthropic" or "google"
    model: str
    body: dict = field(repr=False)
    system: str
    schemas: list[tuple] = field(repr=False)  # each tool's name, description and parameters
    messages: list[Message]
    cap: int | None  # on the output
    wire: list = field(repr=False)  # the body's own list of messages
    headers: dict = field(default_factory=dict, repr=False)
    tokens: int = 0
    status: int = 200
    received_at: float = 0  # time.time()
    disconnected: bool = False  # the client left before the reply's end

    @property
    def tools(self):
        return [name for name, *_ in self.schemas]

    @property
    def text(self):
        pieces = [self.system]
        for message in self.messages:
            pieces += [message.text, *(f"{c.name} {c.arguments}" for c in message.calls)]
        return "\n".join(filter(None, pieces))

    @property
    def prefix_tokens(self):
        schemas = (json.dumps(s, ensure_ascii=False, separators=",:") for s in self.schemas)
        return 4 + count(self.system) + sum(10 + count(schema) for schema in schemas)

    def extends(self, previous):
        """Whether a prompt cache that holds `previous` would serve all of it for this request."""
        return (self.system, self.schemas) == (previous.system, previous.schemas) and (
            self.wire[: len(previous.wire)] == previous.wire
            or _unmarked(self.wire[: len(previous.wire)]) == _unmarked(previous.wire)
        )


def _unmarked(value):
    """Cache marks move with each request, and are no part of the prompt."""
    match value:
        case [{"type": "text", "text": text}]:
            return text
        case list():
            return [_unmarked(item) for item in value]
        case dict():
            return {key: _unmarked(item) for key, item in value.items() if key != "cache_control"}
    return value
