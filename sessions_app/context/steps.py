"""The window's messages as steps that may cross a checkpoint."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import TypeVar

from msgspec.structs import replace

from . import prompts, tokens
from .events import Assistant, Message, Notice, Quote, Setup, ToolResult, User
from .excerpt import SMALLEST_EXCERPT, M, excerpt, fair_share, within
from .parts import Text, ToolCall
from .state import HOUSEKEEPING_TOOLS, State

Carried = User | Assistant | ToolResult | Quote
# A user message, or a reply with its results. A step is never split.
Step = list[Carried]

QUOTED_ARGUMENT_TOKENS = 120
# An import may hold thousands of messages in a row that no reply follows.
MAX_UNANSWERED = 3

X = TypeVar("X", User, ToolResult)


def cost(messages: Sequence[Carried]) -> int:
    return sum(message.tokens for message in messages)


def steps_backwards(state: State, step_tokens: int) -> Iterator[tuple[Step, bool]]:
    """Each step, newest first, and whether the model has still to act on it."""
    request = {message.seq for message in state.standing.request}
    results: dict[str, ToolResult] = {}
    unseen, unanswered = True, 0
    for message in reversed(state.surface):
        match message:
            case ToolResult():
                results[message.call_id] = message
            case User():
                unanswered += 1
                is_open = unanswered <= MAX_UNANSWERED or message.seq in request
                yield [light(message)], unseen and is_open
            case Quote():
                yield [message], unseen
            case Assistant():
                unfinished = message.finish != "done" and state.standing.turn != "done"
                for step in _reply_steps(message, results, step_tokens):
                    yield step, unseen and (unfinished or not isinstance(step[-1], Assistant))
                results, unseen = {}, False


def before_open_work(state: State, step_tokens: int) -> list[Message]:
    """The surface, less the steps at its end that are sure to cross a checkpoint."""
    steps = takewhile(lambda found: found[1], steps_backwards(state, step_tokens))
    crossing = {message.seq for step, _ in steps for message in step}
    messages = state.surface.copy()
    while messages and isinstance(last := messages[-1], User | Notice):
        if isinstance(last, User) and last.seq not in crossing:
            return messages
        messages.pop()
    results = list(takewhile(lambda message: isinstance(message, ToolResult), reversed(messages)))
    if any(result.seq in crossing for result in results):
        del messages[-len(results) - 1 :]
    return messages


def light(message: X) -> X:
    """A copy with no more text than the model sees. The original stays in the log."""
    if isinstance(message, ToolResult):
        message = replace(message, diff="")
    if message.shown is None or len(message.shown) >= len(message.text):
        return message
    length = message.length or len(message.text)
    return replace(message, text=message.shown, shown=None, length=length)


def plain(reply: Assistant, calls: Sequence[ToolCall] = ()) -> Assistant:
    """A reply without its reasoning and signatures, which are tied to the old prefix."""
    text = [Text(text=reply.text)] if reply.text.strip() else []
    parts = (*text, *(replace(call, opaque={}) for call in calls))
    bare = replace(reply, parts=parts, opaque={}, usage=None)
    if any(call not in calls and call.name not in HOUSEKEEPING_TOOLS for call in reply.calls):
        # It is no longer whole, so a search must not skip the arguments of those calls.
        bare = replace(bare, length=reply.length or len(reply.text))
    return bare if len(parts) == len(reply.parts) and not reply.reasoning else tokens.priced(bare)


def _reply_steps(reply: Assistant, results: dict[str, ToolResult], step_tokens: int) -> list[Step]:
    calls = [c for c in reply.calls if c.id in results and not _is_spent(c, results[c.id])]
    kept = [light(results[call.id]) for call in calls]
    carried = plain(reply, calls)
    if not calls:
        return [[carried]] if carried.parts else []
    crowded = len(calls) > 1 and len(calls) * SMALLEST_EXCERPT > step_tokens * 2
    bulky = sum(tokens.count(call.arguments) for call in calls) > step_tokens
    if not (reply.reasoned or crowded or bulky):
        return [[carried, *kept]]
    quotes = [_quote_together(kept)] if crowded else list(map(_quote, calls, kept))
    said = plain(reply)
    return [[said, *quotes] if said.parts else [*quotes]]


def _is_spent(call: ToolCall, result: ToolResult) -> bool:
    """Whether the checkpoint already holds the call's effect, or makes its answer stale."""
    if call.name == "get_context_remaining":
        return True
    return not result.failed and (call.name == "new_context" or writes_state(call))


def writes_state(call: ToolCall) -> bool:
    """Whether the call is meant to change a note or the plan."""
    if call.name != "notes":
        return call.name == "todo_write"
    try:
        return json.loads(call.arguments)["action"] not in ("list", "read", "search")
    except (ValueError, KeyError, TypeError, RecursionError):
        return True


def _quote(call: ToolCall, result: ToolResult) -> Quote:
    intro = prompts.quoted_call(call.name, excerpt(call.arguments, QUOTED_ARGUMENT_TOKENS))
    return tokens.priced(
        Quote(
            seq=result.seq,
            window=result.window,
            at=result.at,
            intro=intro,
            text=result.text,
            length=result.length,
        )
    )


def _quote_together(results: Sequence[ToolResult]) -> Quote:
    first, seqs = results[0], [result.seq for result in results]
    intro = prompts.quoted_calls(len(results), min(seqs), max(seqs))
    text = "\n".join(f"{result.name}: {result.text}" for result in results)
    quote = Quote(seq=first.seq, window=first.window, at=first.at, intro=intro, text=text)
    return tokens.priced(replace(quote, length=first.length and len(text)))


def shrink(messages: Sequence[M], max_tokens: int, setup: Setup) -> list[M]:
    """Excerpt the largest of `messages` until all fit in `max_tokens`, or none can give more."""
    shrunk, allowed = list(messages), max_tokens
    # Ids, arguments and images cannot be excerpted, so a second pass takes what they cost.
    for _ in range(3):
        if cost(shrunk) <= max_tokens:
            break
        cap = fair_share([message.tokens for message in messages], allowed)
        shrunk = [within(message, cap, setup) for message in messages]
        allowed -= 2 * (cost(shrunk) - max_tokens)
    return shrunk
