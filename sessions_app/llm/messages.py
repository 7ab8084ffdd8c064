"""Our messages as pydantic-ai's, and its reply as ours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import msgspec
from genai_prices.data_snapshot import get_snapshot
from pydantic_ai import messages as ai
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from sessions_app.context.codec import scrub
from sessions_app.context.events import Assistant, Setup, ToolResult
from sessions_app.context.parts import Part, Reasoning, Text, ToolCall, Usage
from sessions_app.context.request import Entry, Prompt, Request

from .fitting import is_whole, unused_id

# What a provider may need back with a part, and with a whole reply.
PART_FIELDS = "id", "signature", "provider_name", "provider_details"
REPLY_FIELDS = "provider_name", "model_name", "canonical_system", "provider_details"
WINDOW_FULL = "model_context_window_exceeded", "model_length"  # Anthropic, Mistral

OnDelta = Callable[[Literal["text", "reasoning"], str], None]


def parameters(setup: Setup) -> ModelRequestParameters:
    tools = [
        # Strict mode would make the model fill in every optional argument.
        ToolDefinition(
            name=tool.name,
            description=tool.description,
            parameters_json_schema=tool.parameters,
            strict=False,
        )
        for tool in setup.tools
    ]
    prompt = [ai.InstructionPart(setup.system_prompt)] if setup.system_prompt.strip() else []
    return ModelRequestParameters(function_tools=tools, instruction_parts=prompt)


def history(
    fitted: Sequence[Entry], images: Mapping[str, bytes], flag_failures: bool
) -> list[ai.ModelMessage]:
    """Where a protocol has no flag for a failed call, pydantic-ai would wrap its text in JSON."""
    messages: list[ai.ModelMessage] = []
    results: list[ai.ModelRequestPart] = []
    for entry in fitted:
        if isinstance(entry, ToolResult):
            if not results:  # A reply's results travel as one turn.
                messages.append(ai.ModelRequest(results))
            result = ai.ToolReturnPart(entry.name, entry.visible, entry.call_id)
            if entry.failed and flag_failures:
                result.outcome = "failed"
            results.append(result)
        else:
            results = []
            messages.append(
                _prompt(entry, images) if isinstance(entry, Prompt) else _response(entry)
            )
    return messages


def _prompt(prompt: Prompt, images: Mapping[str, bytes]) -> ai.ModelRequest:
    pictures: list[ai.UserContent] = [
        ai.BinaryContent(images[image.digest], media_type=image.media_type)
        if image.digest in images
        else f"[The image {image.name} is not available.]"
        for image in prompt.images
    ]
    content = [prompt.text, *pictures] if pictures else prompt.text
    return ai.ModelRequest([ai.UserPromptPart(content)])


def _response(reply: Assistant) -> ai.ModelResponse:
    fields = {name: reply.opaque[name] for name in REPLY_FIELDS if name in reply.opaque}
    return ai.ModelResponse([_response_part(part) for part in reply.parts], **fields)


def _response_part(part: Part) -> ai.ModelResponsePart:
    match part:
        case Text():
            return ai.TextPart(part.text, **part.opaque)
        case Reasoning():
            return ai.ThinkingPart(part.text, **part.opaque)
        case ToolCall():
            return ai.ToolCallPart(part.name, part.arguments, part.id, **part.opaque)


def delta(event: ai.ModelResponseStreamEvent) -> tuple[Literal["text", "reasoning"], str]:
    match event:
        case ai.PartDeltaEvent(delta=ai.TextPartDelta(content_delta=text)):
            return "text", text
        case ai.PartDeltaEvent(delta=ai.ThinkingPartDelta(content_delta=thought)):
            return "reasoning", thought or ""
        case ai.PartStartEvent(part=ai.TextPart(content=text)):
            return "text", text
        case ai.PartStartEvent(part=ai.ThinkingPart(content=text)):
            return "reasoning", text
    return "text", ""


def reply(response: ai.ModelResponse, origin: str, request: Request, squeezed: bool) -> Assistant:
    """`squeezed` says that the output cap was all the room that the provider's window had."""
    finish = _finish(response, squeezed)
    taken_ids = {entry.call_id for entry in request.messages if isinstance(entry, ToolResult)}
    parts = list(_parts(response, taken_ids))
    if finish != "done" and parts and _may_be_cut_off(parts[-1]):
        parts.pop()
    answers = (
        isinstance(p, ToolCall) or p.text.strip() for p in parts if not isinstance(p, Reasoning)
    )
    if finish == "done" and not any(answers):
        parts = []
    opaque = {"origin": origin, **_opaque(response, REPLY_FIELDS)}
    return Assistant(parts=tuple(parts), finish=finish, usage=_usage(response), opaque=opaque)


def _may_be_cut_off(part: Part) -> bool:
    # A call cut off before its arguments began looks like one that takes none.
    return isinstance(part, ToolCall) and (part.arguments == "{}" or not is_whole(part.arguments))


def _finish(response: ai.ModelResponse, squeezed: bool) -> Literal["done", "limit", "window"]:
    if (response.provider_details or {}).get("finish_reason") in WINDOW_FULL:
        return "window"
    if response.finish_reason == "length":
        return "window" if squeezed else "limit"
    return "done"


def _parts(response: ai.ModelResponse, taken_ids: set[str]) -> Iterator[Part]:
    for part in response.parts:
        opaque = _opaque(part, PART_FIELDS)
        match part:
            case ai.TextPart() if part.content:
                yield Text(scrub(part.content), opaque=opaque)
            case ai.ThinkingPart():
                yield Reasoning(scrub(part.content), opaque=opaque)
            case ai.ToolCallPart():
                arguments = part.args if isinstance(part.args, str) else part.args_as_json_str()
                call_id = unused_id(scrub(part.tool_call_id), taken_ids)
                arguments = scrub(arguments.strip() or "{}")
                yield ToolCall(call_id, scrub(part.tool_name), arguments, opaque=opaque)


def _opaque(source: object, fields: tuple[str, ...]) -> dict[str, Any]:
    found = {name: value for name in fields if (value := getattr(source, name, None))}
    plain: dict[str, Any] = msgspec.to_builtins(found, str_keys=True, enc_hook=str)
    return plain


def _usage(response: ai.ModelResponse) -> Usage | None:
    report = response.usage
    if not report.input_tokens:
        return None
    details = report.details
    return Usage(
        input=report.input_tokens,
        output=report.output_tokens,
        cached=report.cache_read_tokens,
        reasoning=details.get("reasoning_tokens") or details.get("thoughts_tokens", 0),
        cost=_cost(response),
    )


def _cost(response: ai.ModelResponse) -> float | None:
    if isinstance(charged := (response.provider_details or {}).get("cost"), float):  # OpenRouter
        return charged
    # By its address alone, since a server of one's own may use any protocol and any model's name.
    with suppress(LookupError, ValueError):
        seller = get_snapshot().find_provider(None, None, response.provider_url)
        return float(replace(response, pricing_provider=seller.id).cost().total_price)
    return None
