"""Fit a request's messages to a provider's rules.

What is sent for a message depends only on the messages before it, so within a window each request
extends the last, and prompt caches hit.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from sessions_app.context.events import Assistant, ToolResult
from sessions_app.context.parts import Part, Reasoning, Text, ToolCall
from sessions_app.context.request import Entry, Prompt

USER_FILLER = Prompt("(Continue.)")
ASSISTANT_FILLER = Assistant(parts=(Text("(Results received.)"),))
NOTHING = "(empty)"
NO_RESULT = "This call was interrupted and has no result."

ANY_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
MISTRAL_ID = re.compile(r"[a-zA-Z0-9]{9}")
_NOT_IN_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_read_object = msgspec.json.Decoder(dict).decode


@dataclass(frozen=True)
class Rules:
    origin: str  # the model that is being called; reasoning from any other stays behind
    tools: bool = True
    call_id: re.Pattern[str] = ANY_ID
    user_leads: bool = False  # every reply follows a user message or a result
    alternate: bool = False  # and no user message follows another, or a result


def fit(entries: Sequence[Entry], rules: Rules) -> list[Entry]:
    fitted: list[Entry] = []
    ids: set[str] = set()
    for reply, following in _steps(entries):
        parts = _own_parts(reply, rules) if reply else []
        results = [_take_result(part, following) for part in parts if isinstance(part, ToolCall)]
        if reply and parts:
            step = _with_calls if rules.tools else _as_text
            for entry in step(reply, parts, results, ids, rules):
                _append(fitted, entry, rules)
        for entry in following:
            _append(fitted, _as_prompt(entry), rules)
    if not fitted or (rules.user_leads and isinstance(fitted[-1], Assistant)):
        fitted.append(USER_FILLER)
    return fitted


def unused_id(wanted: str, taken: set[str], pattern: re.Pattern[str] = ANY_ID) -> str:
    """`wanted` if it will do, else a stable stand-in that every provider takes."""
    while wanted in taken or not pattern.fullmatch(wanted):
        wanted = sha256(f"{wanted}:{len(taken)}".encode()).hexdigest()[:9]
    taken.add(wanted)
    return wanted


def plain_name(tool: str) -> str:
    """A tool's name as every provider takes it."""
    return _NOT_IN_NAME.sub("_", tool)[:64] or "_"


def is_whole(arguments: str) -> bool:
    try:
        _read_object(arguments)
    except (ValueError, RecursionError):
        return False
    return True


def _steps(
    entries: Sequence[Entry],
) -> Iterator[tuple[Assistant | None, list[Prompt | ToolResult]]]:
    """Each reply with what follows it, up to the next reply."""
    reply = None
    following: list[Prompt | ToolResult] = []
    for entry in entries:
        if isinstance(entry, Assistant):
            yield reply, following
            reply, following = entry, []
        else:
            following.append(entry)
    yield reply, following


def _own_parts(reply: Assistant, rules: Rules) -> list[Part]:
    parts = [part for part in reply.parts if not isinstance(part, Text) or part.text.strip()]
    if reply.opaque.get("origin") != rules.origin or (reply.calls and not rules.tools):
        return [
            replace(part, opaque={}) if part.opaque else part
            for part in parts
            if not isinstance(part, Reasoning)
        ]
    while parts and isinstance(parts[-1], Reasoning):  # It is refused without what it led to.
        parts.pop()
    return parts


def _take_result(call: ToolCall, following: list[Prompt | ToolResult]) -> ToolResult:
    for index, entry in enumerate(following):
        if isinstance(entry, ToolResult) and entry.call_id == call.id:
            del following[index]
            return entry
    return ToolResult(call_id=call.id, name=call.name, text=NO_RESULT, failed=True)


def _with_calls(
    reply: Assistant, parts: list[Part], results: list[ToolResult], ids: set[str], rules: Rules
) -> list[Entry]:
    parts = [_valid_call(p, ids, rules) if isinstance(p, ToolCall) else p for p in parts]
    reply = replace(reply, parts=tuple(parts))
    return [
        reply,
        *(
            replace(result, call_id=call.id, name=call.name, shown=_not_empty(result.visible))
            for call, result in zip(reply.calls, results, strict=True)
        ),
    ]


def _valid_call(call: ToolCall, ids: set[str], rules: Rules) -> ToolCall:
    arguments = call.arguments.strip() or "{}"
    if not is_whole(arguments):
        arguments = msgspec.json.encode({"INVALID_JSON": arguments}).decode()
    name = plain_name(call.name)
    return replace(call, id=unused_id(call.id, ids, rules.call_id), name=name, arguments=arguments)


def _as_text(
    reply: Assistant, parts: list[Part], results: list[ToolResult], ids: set[str], rules: Rules
) -> list[Entry]:
    parts = [
        Text(f"[Called {part.name} with {part.arguments}]") if isinstance(part, ToolCall) else part
        for part in parts
    ]
    return [replace(reply, parts=tuple(parts)), *map(_as_prompt, results)]


def _as_prompt(entry: Prompt | ToolResult) -> Prompt:
    if isinstance(entry, ToolResult):
        return Prompt(f"[Result of {entry.name}]\n{entry.visible}")
    return entry if entry.text.strip() else Prompt(NOTHING, entry.images)


def _not_empty(text: str) -> str:
    return text if text.strip() else NOTHING


def _append(fitted: list[Entry], entry: Entry, rules: Rules) -> None:
    last = fitted[-1] if fitted else None
    if rules.user_leads and isinstance(entry, Assistant):
        if last is None or isinstance(last, Assistant):
            fitted.append(USER_FILLER)
    elif rules.alternate and isinstance(entry, Prompt):
        if isinstance(last, Prompt):
            fitted.pop()
            entry = Prompt(f"{last.text}\n\n{entry.text}", last.images + entry.images)
        elif isinstance(last, ToolResult):
            fitted.append(ASSISTANT_FILLER)
    fitted.append(entry)
