"""Makes a history that any provider takes: every call followed by exactly one result."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from sessions_app.context.codec import scrub
from sessions_app.context.events import Assistant, ToolResult, User
from sessions_app.context.parts import Part, Reasoning, Text, ToolCall
from sessions_app.llm.fitting import plain_name

from .conversation import Said, Tally

LOOKAHEAD_STEPS = 50  # how long a call waits for its result
MAX_ARGUMENT_DEPTH = 64
NO_RESULT = "The imported conversation has no result for this call."


@dataclass
class Step:
    """A user message, or a reply with a result for each of its calls, in their order."""

    message: User | Assistant
    results: list[ToolResult] = field(default_factory=list)


class _OpenStep:
    def __init__(self, message: User | Assistant) -> None:
        self.message = message
        self.calls = message.calls if isinstance(message, Assistant) else []
        self.results: dict[int, ToolResult] = {}
        self.waiting: dict[str, deque[int]] = {}
        for index, call in enumerate(self.calls):
            self.waiting.setdefault(call.id, deque()).append(index)

    def take(self, result: ToolResult, call_id: str) -> bool:
        if not (indexes := self.waiting.get(call_id)):
            return False
        self.results[indexes.popleft()] = result
        if not indexes:
            del self.waiting[call_id]
        return True

    def closed(self, mended: Tally) -> Step:
        mended["tool calls that had no result"] += len(self.calls) - len(self.results)
        missing = ToolResult(call_id="", name="", text=NO_RESULT, failed=True, at=self.message.at)
        results = [
            replace(self.results.get(index, missing), call_id=call.id, name=call.name)
            for index, call in enumerate(self.calls)
        ]
        return Step(self.message, results)


def steps(messages: Iterable[Said], left_out: Tally, mended: Tally) -> Iterator[Step]:
    held: deque[_OpenStep] = deque()
    for message in messages:
        if isinstance(message, ToolResult):
            if not _delivered(message, held):
                mended["tool results that had no call"] += 1
                held.append(_with_made_up_call(message))
        elif tidy := _tidied(message):
            held.append(_OpenStep(tidy))
        else:
            left_out["empty messages"] += 1
        while held and (not held[0].waiting or len(held) > LOOKAHEAD_STEPS):
            yield held.popleft().closed(mended)
    for step in held:
        yield step.closed(mended)


def _delivered(result: ToolResult, held: deque[_OpenStep]) -> bool:
    if result.call_id:  # An id may be used again, so the latest call has the first claim.
        return any(step.take(result, result.call_id) for step in reversed(held))
    return bool(held) and held[-1].take(result, next(iter(held[-1].waiting), ""))


def _with_made_up_call(result: ToolResult) -> _OpenStep:
    call = _tidy_call(ToolCall(id=result.call_id, name=result.name, arguments=""))
    step = _OpenStep(Assistant(parts=(call,), at=result.at))
    step.take(result, call.id)
    return step


def _tidied(message: User | Assistant) -> User | Assistant | None:
    """A reply as its reasoning, its text and its calls, or None if the message says nothing."""
    if isinstance(message, User):
        return message if message.text.strip() else None
    parts: list[Part] = []
    for kind in (Reasoning, Text):
        texts = [p.text for p in message.parts if isinstance(p, kind) and p.text.strip()]
        if texts:
            parts.append(kind(text="\n\n".join(texts)))
    parts += map(_tidy_call, message.calls)
    reply = replace(message, parts=tuple(parts))
    return reply if reply.text or reply.calls else None


def _tidy_call(call: ToolCall) -> ToolCall:
    """Providers take only plain names, and only an object as the arguments."""
    name = plain_name(call.name or "tool")
    arguments = scrub(call.arguments) if call.arguments.strip() else "{}"
    if not _is_object(arguments):
        arguments = json.dumps({"input": arguments}, ensure_ascii=False)
    return replace(call, name=name, arguments=arguments)


def _is_object(text: str) -> bool:
    try:
        level: list[Any] = [msgspec.json.decode(text, type=dict)]
    except (msgspec.DecodeError, RecursionError):
        return False
    for _ in range(MAX_ARGUMENT_DEPTH):
        children = (c for v in level for c in (v.values() if isinstance(v, dict) else v))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return True
    return False
